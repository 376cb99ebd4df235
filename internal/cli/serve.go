package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/serve"
)

const (
	serveKeyVariable = "PRAISON_SERVE_KEY"
	manyRuns         = 256 // the --jobs from which a server collects garbage sooner
)

// collectSooner is for hundreds of runs or chats that mostly wait for a model, where memory is scarcer than the time that
// collecting takes. By default Go lets garbage grow as large as all stacks and live data together.
func (c *cli) collectSooner() {
	if c.home.Environ["GOGC"] == "" {
		debug.SetGCPercent(20)
	}
}

// serveFlags are the flags of recipe serve that are no settings.
type serveFlags struct {
	host              string
	port              uint16
	queue, bodyMB     uint32
	costPerDay, drain string
}

func (c *cli) recipeServe() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve RECIPE...",
		Short: "Offer recipes over HTTP, in PraisonAI's protocol and as MCP tools",
		Long: `Offer recipes over HTTP, in PraisonAI's protocol and as MCP tools at /mcp. Accepted runs outlast a restart.

Callers need the key in ` + serveKeyVariable + `, or else the one that is shown at the start.
--timeout, --max-total-tokens and --max-cost hold for each run. Without --workspace, each run gets an empty folder.`,
		Example:           "  praison recipe serve ./research ./triage --port 8765 --max-cost-per-day 20",
		Args:              between(1, -1),
		ValidArgsFunction: completeRecipe(-1),
		RunE:              func(cmd *cobra.Command, refs []string) error { return c.serveHTTP(cmd, refs, f) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.host, "host", "127.0.0.1", "listen on `ADDRESS`")
	flags.Uint16Var(&f.port, "port", 8765, "listen on port `N`; 0 is any free one")
	flags.String("jobs", "", "do at most `N` runs at once (default 8)")
	flags.Uint32Var(&f.queue, "queue", 1000, "let at most `N` more runs wait for their turn")
	flags.Uint32Var(&f.bodyMB, "max-body-mb", 10, "refuse a request's body past `N` MB")
	flags.StringVar(&f.costPerDay, "max-cost-per-day", "", "spend at most `USD` dollars on all runs of a day, in UTC")
	flags.StringVar(&f.drain, "drain", "25s", "after SIGTERM, go on with accepted runs for `T`")
	modelFlags(cmd)
	reuseFlags(cmd)
	guardFlags(cmd)
	flags.Lookup("workspace").Usage = "the `DIR` that the tools of all runs work in (default: an empty one for each run)"
	c.noiseFlags(cmd)
	return cmd
}

func (c *cli) serviceConfig(cmd *cobra.Command, f serveFlags) (config serve.Config, drain time.Duration, err error) {
	s, err := c.readSettings(cmd, recipe.Folder{})
	if err != nil {
		return config, 0, err
	}
	config = serve.Config{Version: buildInfo().Version, Home: c.home, Key: cmp.Or(strings.TrimSpace(c.home.Environ[serveKeyVariable]), rand.Text()),
		Jobs: s.jobs, Queue: int(f.queue), MaxBody: int64(f.bodyMB) << 20, Ended: c.servedRunEnded, Notify: c.Notify}
	var errs []error
	parse := func(flag, text string, parse func(string) error) {
		if err := parse(text); err != nil {
			errs = append(errs, fault.New(fault.Invalid, "--%s is %q, but must be %w", flag, text, err))
		}
	}
	parse("drain", f.drain, parseDuration(&drain))
	parse("max-body-mb", strconv.Itoa(int(f.bodyMB)), parseCount(func(int) {}))
	if cmd.Flags().Changed("max-cost-per-day") {
		parse("max-cost-per-day", f.costPerDay, parseDollars(&config.CostPerDay))
	}
	if f.host == "" { // as from a variable that is not set, and it would mean every address
		errs = append(errs, fault.New(fault.Invalid, "--host is empty").WithHint("give 0.0.0.0 to listen on every address"))
	}
	return config, drain, errors.Join(errs...)
}

func (c *cli) serveHTTP(cmd *cobra.Command, refs []string, f serveFlags) (err error) {
	c.interactive = false // a question is for the caller
	ctx := cmd.Context()
	config, drain, err := c.serviceConfig(cmd, f)
	if err != nil {
		return err
	}
	if config.Jobs >= manyRuns {
		c.collectSooner()
	}
	service := serve.NewService(config)
	closeApps, err := c.addRecipes(cmd, refs, config.CostPerDay, func(a *app.App, r *recipe.Recipe, _ int) error { return service.Add(ctx, a, r) })
	defer func() { err = errors.Join(err, service.Close(), closeApps()) }()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(f.host, strconv.Itoa(int(f.port))))
	if err != nil {
		return fault.New(fault.Invalid, "%w", err).WithHint("choose another --host or --port")
	}
	defer listener.Close()
	if strings.TrimSpace(c.home.Environ[serveKeyVariable]) == "" {
		c.show(c.line("", "key: ", config.Key)) // past the masking, which knows it by now
		c.note(dim, "serve: ", "that key lasts until the server stops; set "+serveKeyVariable+" to keep one")
	}
	c.say("", "serve: ", plaintext.Count(len(refs), "recipe")+" at http://"+listener.Addr().String())
	c.signals.drain.Store(int64(drain))
	return service.Serve(ctx, listener, c.signals.drainTime)
}

// addRecipes gives a server each recipe, with an app of its own since its .env may hold settings.
// The caller calls closeApps, also after an error.
func (c *cli) addRecipes(cmd *cobra.Command, refs []string, costPerDay float64, add func(a *app.App, r *recipe.Recipe, jobs int) error) (closeApps func() error, err error) {
	var apps []*app.App
	addOne := func(ref string) error {
		r, err := c.load(cmd, ref, true)
		if err != nil {
			return err
		}
		s, err := c.readSettings(cmd, r.Folder)
		if err != nil {
			return err
		}
		s.Limits.MaxCostPerDay = costPerDay
		a := c.newApp(s)
		apps = append(apps, a)
		return add(a, r, s.jobs)
	}
	for _, ref := range refs {
		err = errors.Join(err, addOne(ref))
	}
	return func() (err error) {
		for _, a := range apps {
			err = errors.Join(err, a.Close())
		}
		return err
	}, err
}

func (c *cli) servedRunEnded(result runner.Result) {
	if result.Err != nil {
		c.showError(result.Err)
	}
	c.note(dim, "run "+result.RunID+": ", result.Recipe+", "+result.Status.Words()+" after "+consumed(result.Metrics))
}
