package serve

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/app"
	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools/mcp"
)

const (
	headerTimeout = 10 * time.Second
	// transferTimeout is how long a client may take to send its request, or to take a response or an event.
	transferTimeout = time.Minute
	maxHeaderBytes  = 64 << 10
	// lastWords is how long responses get at least, once the runs have ended.
	lastWords = 300 * time.Millisecond
)

// Config is what holds for a whole Service.
type Config struct {
	Version    string
	Home       app.Home
	Key        string
	Jobs       int // runs at once
	Queue      int // runs that wait for their turn
	MaxBody    int64
	CostPerDay float64 // 0 is no limit

	Ended  func(runner.Result) // is told of each run that ends or waits, from any goroutine
	Notify func(string)
}

// Service offers the recipes that were added to it over HTTP.
type Service struct {
	toolServer
	Config
	served []*served
	runs   journal.Runs // with links resolved, as a workspace in it must be
	daily  *llm.Budget  // nil without CostPerDay

	work context.Context // of all runs
	// stored is locked to act on what is on disk, such as an idempotency key or a waiting run, and read-locked to look a run up.
	stored sync.RWMutex

	mu       sync.Mutex
	jobs     map[string]*job // the runs that are queued or running, by id
	queue    []*job
	workers  int
	draining bool
	unended  sync.WaitGroup // counts jobs
}

// served is a recipe of a Service.
type served struct {
	*runner.Opened
	*state
	name    string
	scratch bool // each run gets a workspace of its own
}

// NewService returns a service with no recipes. The caller closes it.
func NewService(config Config) *Service {
	return &Service{toolServer: newToolServer(config.Version), Config: config, jobs: map[string]*job{}}
}

// Add opens a recipe, and claims the runs that an earlier server accepted for it.
func (s *Service) Add(ctx context.Context, a *app.App, r *recipe.Recipe) (err error) {
	added := &served{name: mcp.ToolName(r.Name), scratch: a.Settings.Workspace == ""}
	added.Opened, err = s.add(ctx, a, r, runner.Models{Secrets: []string{s.Key}}, func(ctx context.Context, call toolCall) runner.Result {
		return s.callTool(ctx, added, call)
	})
	if err != nil {
		return err
	}
	if added.state, err = claimState(filepath.Join(s.Home.State, "serve"), toolbox.Identity(r)); err != nil {
		return err
	}
	s.served = append(s.served, added)
	if err := os.MkdirAll(string(s.Home.Runs()), 0o700); err != nil {
		return err
	}
	runs, err := dirtree.Real(string(s.Home.Runs()))
	s.runs = journal.Runs(runs)
	if err != nil {
		return err
	}
	var owner toolbox.Owner
	if added.scratch { // any folder of praison's own stands for those that the runs will get
		if owner.Workspace, err = dirtree.Real(added.dir); err != nil {
			return err
		}
	}
	return added.Allowed(owner)
}

// Close stops what the recipes started, and lets another server have them.
func (s *Service) Close() error {
	err := s.toolServer.Close()
	for _, each := range s.served {
		err = errors.Join(err, each.release())
	}
	return err
}

func (s *Service) recipeNamed(name string) (*served, error) {
	if i := slices.IndexFunc(s.served, func(each *served) bool { return each.name == name }); i >= 0 {
		return s.served[i], nil
	}
	return nil, refuse(http.StatusNotFound, "not_found", "no recipe of that name is served; there are: %s", strings.Join(s.names(), ", "))
}

func (s *Service) names() (names []string) {
	for _, each := range s.served {
		names = append(names, each.name)
	}
	return names
}

// Serve answers requests until ctx ends. Then it accepts no more runs, and gives those that it has the time that drain returns.
// The error is fault.Interrupted if some are left for the next start.
func (s *Service) Serve(ctx context.Context, listener net.Listener, drain func() time.Duration) error {
	work, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	s.work = work
	handler, err := s.routes()
	if err == nil {
		err = s.restore()
	}
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout, ReadTimeout: transferTimeout, IdleTimeout: 2 * transferTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: log.New(notices(s.Notify), "", 0)}
	var background sync.WaitGroup
	defer background.Wait()
	defer server.Close()
	broken := make(chan error, 1)
	background.Go(func() { broken <- server.Serve(listener) })
	background.Go(func() { s.sweepKeys(work) })
	select {
	case err = <-broken:
	case <-ctx.Done():
	}

	s.mu.Lock()
	s.draining = true
	if unended := len(s.jobs); unended > 0 && drain() > 0 {
		s.Notify("stopping after " + plaintext.Count(unended, "run") + ", or in " + drain().String())
	}
	s.mu.Unlock()
	began := time.Now()
	defer time.AfterFunc(drain(), func() { stop(errStopped) }).Stop()
	s.unended.Wait()
	stop(errStopped)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(drain()-time.Since(began), lastWords))
	defer cancel()
	_ = server.Shutdown(closing) // a client that is too slow can fetch its result after the next start
	if left := len(s.jobs); left > 0 {
		err = errors.Join(err, fault.New(fault.Interrupted, "stopped with %s unfinished", plaintext.Count(left, "run")).WithHint("the next start goes on from there"))
	}
	return err
}

// restore takes over from earlier servers: what they spent today, and the runs that they did not end.
func (s *Service) restore() error {
	var spent float64
	var unended []*job
	for _, each := range s.served {
		spent += each.spentToday()
		ids, err := each.requestIDs()
		if err != nil {
			return err
		}
		for _, id := range ids {
			_, ended, err := s.storedOutcome(id)
			switch {
			case err != nil:
			case ended == nil:
				unended = append(unended, &job{id: id, recipe: each})
			case ended.status() != fault.Waiting:
				err = each.dropRequest(id)
			}
			if err != nil {
				return err
			}
		}
	}
	if s.CostPerDay > 0 {
		s.daily = llm.NewDailyBudget(s.CostPerDay, spent, today)
		s.work = llm.WithBudget(s.work, s.daily)
	}
	if len(unended) > 0 {
		s.Notify("going on with " + plaintext.Count(len(unended), "run") + " from before the last stop")
	}
	slices.SortFunc(unended, func(a, b *job) int { return strings.Compare(a.id, b.id) })
	for _, j := range unended {
		j.again = true
		if err := s.register(j, false); err != nil {
			return err
		}
		s.schedule(j)
	}
	return nil
}

// notices passes on what package http would log.
type notices func(string)

func (notify notices) Write(line []byte) (int, error) {
	notify(strings.TrimSpace(string(line)))
	return len(line), nil
}
