package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
)

// provider is a search service. The variable NAME_URL replaces its address.
type provider struct {
	name, address, path               string
	keyVariable, keyHeader, keyPrefix string

	fields func(query) fields
	encode func(context.Context, url.URL, fields) (*http.Request, error)
	// read fails on a reply that is not a list of results, so that a block never passes for an empty list.
	read func(body []byte) ([]hit, error)

	header   http.Header // beyond what encode sets
	refusals []refusal
	blocked  string // what to do about any other failure
}

// refusal is a reply that every later search would get too.
type refusal struct {
	code   int
	text   string // in the body, where the code alone could mean something else
	status fault.Status
	hint   string
}

type fields map[string]any

// providers are in the order of preference.
func providers() []provider {
	badKey := func(code int, text, variable string) refusal {
		return refusal{code, text, fault.MissingDeps, "check " + variable}
	}
	noCredit := func(code int, text string) refusal {
		return refusal{code, text, fault.Failed, "the account is out of credit"}
	}
	return []provider{{
		name: "Tavily", address: "https://api.tavily.com", path: "/search",
		keyVariable: "TAVILY_API_KEY", keyHeader: "Authorization", keyPrefix: "Bearer ",
		fields: func(q query) fields {
			return fields{"query": q.Text, "max_results": q.Count}.since(q, "time_range", "day", "week", "month", "year")
		},
		encode:   postJSON,
		read:     layout{list: "results", url: "url", snippet: "content", date: "published_date"}.read,
		refusals: []refusal{badKey(401, "", "TAVILY_API_KEY"), noCredit(432, ""), noCredit(433, "")},
	}, {
		name: "Brave", address: "https://api.search.brave.com", path: "/res/v1/web/search",
		keyVariable: "BRAVE_API_KEY", keyHeader: "X-Subscription-Token",
		fields: func(q query) fields {
			return fields{"q": q.Text, "count": q.Count, "result_filter": "web", "text_decorations": false}.
				since(q, "freshness", "pd", "pw", "pm", "py")
		},
		encode: get,
		read:   layout{list: "web.results", echo: "query.original", url: "url", snippet: "description", date: "page_age", entities: true}.read,
		refusals: []refusal{badKey(401, "", "BRAVE_API_KEY"), badKey(422, "SUBSCRIPTION_TOKEN_INVALID", "BRAVE_API_KEY"),
			noCredit(402, ""), noCredit(429, "QUOTA_LIMITED")},
	}, {
		name: "Exa", address: "https://api.exa.ai", path: "/search",
		keyVariable: "EXA_API_KEY", keyHeader: "X-Api-Key",
		fields: func(q query) fields {
			ago := func(days int) string { return time.Now().UTC().AddDate(0, 0, -days).Format(time.RFC3339) }
			return fields{"query": q.Text, "numResults": q.Count, "contents": fields{"highlights": true}}.
				since(q, "startPublishedDate", ago(1), ago(7), ago(31), ago(365))
		},
		encode:   postJSON,
		read:     layout{list: "results", url: "url", snippet: "highlights.0", date: "publishedDate"}.read,
		refusals: []refusal{badKey(401, "", "EXA_API_KEY"), noCredit(402, "")},
	}, {
		name: "Serper", address: "https://google.serper.dev", path: "/search",
		keyVariable: "SERPER_API_KEY", keyHeader: "X-Api-Key",
		fields: func(q query) fields {
			// A free account is refused more than a page for a query with quotes or site:.
			return fields{"q": q.Text, "num": min(q.Count, 10)}.since(q, "tbs", "qdr:d", "qdr:w", "qdr:m", "qdr:y")
		},
		encode:   postJSON,
		read:     layout{list: "organic", echo: "searchParameters.q", url: "link", snippet: "snippet", date: "date"}.read,
		refusals: []refusal{badKey(401, "", "SERPER_API_KEY"), badKey(403, "", "SERPER_API_KEY"), noCredit(400, "Not enough credits")},
	}, {
		name: "SearXNG", path: "/search",
		fields: func(q query) fields {
			return fields{"q": quoteCommands(q.Text, "!:<"), "format": "json"}.since(q, "time_range", "day", "week", "month", "year")
		},
		encode: get,
		read:   layout{list: "results", failures: "unresponsive_engines", url: "url", snippet: "content", date: "publishedDate"}.read,
		// Its limiter refuses a client that accepts no HTML or sends no Accept-Language, and then allows four JSON searches an hour.
		header: http.Header{"Accept": {"application/json, text/html;q=0.1"}, "Accept-Language": {"*"}},
		refusals: []refusal{
			{403, "", fault.MissingDeps, "add json to search.formats in its settings.yml"},
			{404, "", fault.MissingDeps, "check SEARXNG_URL"},
			{429, "", fault.Failed, "add this machine's address to pass_ip in its limiter.toml, or turn its limiter off"},
		},
	}, {
		name: "DuckDuckGo", address: "https://html.duckduckgo.com", path: "/html/",
		fields: func(q query) fields {
			return fields{"q": quoteCommands(q.Text, "!"), "b": "", "kl": "wt-wt"}.since(q, "df", "d", "w", "m", "y")
		},
		encode: postForm,
		read:   readDuckDuckGo,
		blocked: "it blocks clients that it takes for robots; try again later, or set TAVILY_API_KEY, " +
			"BRAVE_API_KEY, EXA_API_KEY, SERPER_API_KEY or SEARXNG_URL",
	}}
}

// since adds the query's time range, if it has one, in a provider's spelling.
func (f fields) since(q query, name, day, week, month, year string) fields {
	if q.Since != "" {
		f[name] = map[string]string{"day": day, "week": week, "month": month, "year": year}[q.Since]
	}
	return f
}

// quoteCommands quotes each word that starts with one of the marks, so that it is searched for and not obeyed.
// To SearXNG, !important picks an engine, :has a language and <500 a timeout.
func quoteCommands(text, marks string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if strings.IndexByte(marks, word[0]) >= 0 {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}

func (f fields) addTo(values url.Values) string {
	for name, value := range f {
		values.Set(name, fmt.Sprint(value))
	}
	return values.Encode()
}

func get(ctx context.Context, to url.URL, f fields) (*http.Request, error) {
	to.RawQuery = f.addTo(to.Query())
	return newRequest(ctx, http.MethodGet, to, nil, http.Header{"Accept": {"application/json"}})
}

func postJSON(ctx context.Context, to url.URL, f fields) (*http.Request, error) {
	body, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	return newRequest(ctx, http.MethodPost, to, body, http.Header{"Content-Type": {"application/json"}})
}

func postForm(ctx context.Context, to url.URL, f fields) (*http.Request, error) {
	return newRequest(ctx, http.MethodPost, to, []byte(f.addTo(url.Values{})),
		http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Referer": {to.String()}})
}

func newRequest(ctx context.Context, method string, to url.URL, body []byte, header http.Header) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err == nil {
		req.Header = header
	}
	return req, err
}

// layout holds the paths at which a JSON reply keeps its results.
type layout struct {
	list               string
	echo               string // marks a sound reply from a provider that leaves an empty list out
	failures           string // pairs of an engine and why it gave nothing
	url, snippet, date string // within a result
	entities           bool   // text is escaped as in HTML
}

func (l layout) read(body []byte) ([]hit, error) {
	reply := gjson.ParseBytes(body)
	list := reply.Get(l.list)
	if !gjson.ValidBytes(body) || !list.IsArray() && !reply.Get(l.echo).Exists() {
		return nil, errors.New("the reply is not a list of results")
	}
	var hits []hit
	for _, item := range list.Array() {
		h := hit{Title: item.Get("title").Str, URL: item.Get(l.url).Str, Snippet: item.Get(l.snippet).Str, Date: item.Get(l.date).Str}
		if l.entities {
			h.Title, h.Snippet = html.UnescapeString(h.Title), html.UnescapeString(h.Snippet)
		}
		hits = append(hits, h)
	}
	var failures []string
	for _, pair := range reply.Get(l.failures).Array() {
		failures = append(failures, fmt.Sprintf("%s (%s)", pair.Get("0"), pair.Get("1")))
	}
	if hits == nil && failures != nil {
		return nil, fmt.Errorf("its engines failed: %s", strings.Join(failures, ", "))
	}
	return hits, nil
}
