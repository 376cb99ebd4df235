package web

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
	"praison/internal/tools/retry"
	"praison/internal/yamldoc"
)

const (
	defaultResults = 5
	maxResults     = 20   // the most that Tavily and Brave give
	maxQuery       = 400  // characters: the most that Tavily and Brave take
	maxSnippet     = 1200 // bytes

	providerVariable = "WEB_SEARCH_PROVIDER"
)

type query struct {
	Text  string `json:"query" jsonschema:"What to search for"`
	Count int    `json:"max_results,omitempty" jsonschema:"How many results, at most 20. Default 5"`
	Since string `json:"time_range,omitempty" enum:"day,week,month,year" jsonschema:"Only pages from the past day, week, month or year"`
}

type hit struct {
	Title   string `json:"title"`
	URL     string `json:"url"`
	Snippet string `json:"snippet"`
	Date    string `json:"date,omitempty"`
}

// searcher serves every run of the process, so that the rows of a batch wait for a provider together.
type searcher struct {
	queues sync.Map // a provider's address to its *retry.Queue
}

func (s *searcher) search(ctx context.Context, run *tools.Run, q query) (tools.Result, error) {
	q.Text = strings.TrimSpace(q.Text)
	if q.Text == "" || utf8.RuneCountInString(q.Text) > maxQuery {
		return tools.Result{}, fmt.Errorf("%w: query must have 1 to %d characters", tools.ErrArguments, maxQuery)
	}
	if q.Count <= 0 {
		q.Count = defaultResults
	}
	q.Count = min(q.Count, maxResults)
	p, err := choose(run.Guard.Env)
	if err != nil {
		return tools.Result{}, err
	}
	hits, err := s.ask(ctx, run.Guard, p, q)
	if err != nil {
		return tools.Result{}, err
	}
	result := tools.Result{JSON: true}
	kept := []hit{}
	for _, h := range hits {
		if len(kept) < q.Count && h.URL != "" && !slices.Contains(result.Links, h.URL) {
			h.Title, h.Snippet = plaintext.OneLine(h.Title), tools.Clip(plaintext.OneLine(h.Snippet), maxSnippet)
			kept, result.Links = append(kept, h), append(result.Links, h.URL)
		}
	}
	result.Text = yamldoc.Encode(kept)
	return result, nil
}

// SearchProvider names the provider that search_web would use, or says what is wrong with its settings.
func SearchProvider(env *guard.Env) (string, error) {
	p, err := choose(env)
	if err != nil {
		return "", err
	}
	_, err = p.endpoint(env)
	return p.name, err
}

// choose returns the provider that the user named, or else the first that is set up.
func choose(env *guard.Env) (provider, error) {
	wanted := strings.TrimSpace(env.Get(providerVariable))
	var names []string
	for _, p := range providers() {
		ready := p.needs() == "" || strings.TrimSpace(env.Get(p.needs())) != ""
		named := strings.EqualFold(wanted, p.name)
		if ready && (named || wanted == "") {
			return p, nil
		}
		if named {
			return p, fault.New(fault.MissingDeps, "%s is %s, but %s is not set", providerVariable, wanted, p.needs())
		}
		names = append(names, strings.ToLower(p.name))
	}
	return provider{}, fault.New(fault.MissingDeps, "%s is %q, which is no search provider", providerVariable, wanted).
		WithHint("use one of %s", strings.Join(names, ", "))
}

func (p provider) urlVariable() string { return strings.ToUpper(p.name) + "_URL" }

// needs names the variable without which the provider cannot be used, if there is one.
func (p provider) needs() string {
	if p.address == "" {
		return p.urlVariable()
	}
	return p.keyVariable
}

// endpoint is where searches go. The setting may include the path or leave it out.
func (p provider) endpoint(env *guard.Env) (*url.URL, error) {
	u, ok := guard.WebAddress(cmp.Or(strings.TrimSpace(env.Get(p.urlVariable())), p.address))
	if !ok {
		return nil, fault.New(fault.MissingDeps, "%s is not an http or https URL", p.urlVariable()).
			WithHint("write it like http://localhost:8080")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), strings.TrimRight(p.path, "/")) + p.path
	return u, nil
}

func (s *searcher) ask(ctx context.Context, g *guard.Guard, p provider, q query) ([]hit, error) {
	endpoint, err := p.endpoint(g.Env)
	if err != nil {
		return nil, err
	}
	req, err := p.encode(ctx, *endpoint, p.fields(q))
	if err != nil {
		return nil, err
	}
	if p.keyVariable != "" {
		req.Header.Set(p.keyHeader, p.keyPrefix+strings.TrimSpace(g.Env.Get(p.keyVariable)))
	}
	maps.Copy(req.Header, p.header)
	queue, _ := s.queues.LoadOrStore(endpoint.String(), retry.NewQueue(retry.MaxWait))
	resp, err := send(g.ServiceHTTP(endpoint), req, queue.(*retry.Queue), func(r reply) bool {
		busy := r.busy() && p.lasting(r) == nil
		if busy {
			g.User.Notify(fmt.Sprintf("%s is busy (%s), which slows searches down", p.name, r.Status))
		}
		return busy
	})
	if err != nil {
		return nil, fault.New(fault.Failed, "%s: %w", p.name, err)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, p.explain(resp)
	}
	hits, err := p.read(resp.body)
	if err != nil {
		return nil, fault.New(fault.Failed, "%s: %w", p.name, err).WithHint("%s", p.blocked)
	}
	return hits, nil
}

// explain words a status, in the provider's own words too if it gave any.
func (p provider) explain(resp reply) error {
	text := fmt.Sprintf("%s answered %s", p.name, resp.Status)
	for _, said := range gjson.GetManyBytes(resp.body, "detail.error", "error.detail", "error", "message") {
		if said.Type == gjson.String && gjson.ValidBytes(resp.body) {
			text += ": " + tools.Clip(plaintext.OneLine(said.Str), maxSnippet)
			break
		}
	}
	if known := p.lasting(resp); known != nil {
		return fault.New(known.status, "%w", fatal(text)).WithHint("%s", known.hint)
	}
	if resp.StatusCode == http.StatusTooManyRequests { // the queue has waited in vain, so other rows would too
		return fault.New(fault.Failed, "%w", fatal(text)).WithHint("%s", cmp.Or(p.blocked, "this is its rate limit, so try again later"))
	}
	return fault.New(fault.Failed, "%s", text).WithHint("%s", p.blocked)
}

// fatal is fault.ErrFatal in other words.
func fatal(text string) error {
	return fault.Reword(fault.ErrFatal, func(string) string { return text })
}

// lasting returns the refusal that a reply is, if it is one that no wait and no other query gets past.
func (p provider) lasting(resp reply) *refusal {
	for _, known := range p.refusals {
		if resp.StatusCode == known.code && bytes.Contains(resp.body, []byte(known.text)) {
			return &known
		}
	}
	return nil
}
