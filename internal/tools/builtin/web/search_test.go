package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools/builtin/web/webtest"
	"praison/internal/tools/retry"
)

type args = webtest.Args

func TestMain(m *testing.M) {
	webtest.WithoutDNS(m)
}

// searching returns a run whose provider is at a server that handler answers.
func searching(t *testing.T, name, key string, handler http.HandlerFunc) *webtest.Run {
	prefix := strings.ToUpper(name)
	return webtest.NewRun(t, Tools(), map[string]string{prefix + "_URL": webtest.Serve(t, handler).URL, prefix + "_API_KEY": key})
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestProviders(t *testing.T) {
	const first = `{"title":"Q&A","url":"https://a.test/?x=1&y=2","snippet":"It's first"}`
	q := args{"query": "go"}
	for _, p := range providers() {
		name := strings.ToLower(p.name)
		service := standIns()[name]
		t.Run(name, func(t *testing.T) {
			r := searching(t, name, testKey+"\n", service.ServeHTTP)
			got := r.Want("search_web", args{"query": `"a&b" 你好 !important :has <500`, "max_results": 500}, "["+first+",")
			if !got.JSON || !slices.Equal(got.Links, []string{"https://a.test/?x=1&y=2", "https://b.test/"}) {
				t.Errorf("got %+v", got)
			}
			r.Want("search_web", args{"query": "lately", "time_range": "week", "max_results": 1}, "["+first+"]")
			r.Want("search_web", args{"query": "nothing"}, "[]")
			r.WantError("search_web", args{"query": " "}, "", "1 to 400")

			if service.key != "" {
				searching(t, name, "wrong", service.ServeHTTP).WantError("search_web", q, fault.MissingDeps, "The key is invalid.", p.keyVariable)
			}
			searching(t, name, testKey, answer(429, "", "Retry-After", "3600")).WantError("search_web", q, fault.Failed, "429")
			for _, body := range []string{"", "{}", "<h1>Sign in to the Wi-Fi</h1>", service.results[:20]} {
				searching(t, name, testKey, answer(200, body)).WantError("search_web", q, fault.Failed, p.name, "not a")
			}
			searching(t, name, testKey, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).
				WantError("search_web", q, fault.Failed, "cannot reach")
		})
	}
}

func TestBlocksAreErrors(t *testing.T) {
	for _, c := range []struct {
		name       string
		status     int
		body, want string
	}{
		{"duckduckgo", 202, `<form id="challenge-form"></form>`, "TAVILY_API_KEY"},
		{"duckduckgo", 200, `<form id="challenge-form"></form>`, "CAPTCHA"},
		{"searxng", 200, `{"results":[],"unresponsive_engines":[["google","Suspended: CAPTCHA"]]}`, "google (Suspended: CAPTCHA)"},
		{"tavily", 432, `{"detail":{"error":"Over the limit for ` + testKey + `"}}`, "for " + guard.Mask + "; the account is out of credit"},
	} {
		searching(t, c.name, testKey, answer(c.status, c.body)).WantError("search_web", args{"query": "go"}, fault.Failed, c.want)
	}
}

func TestWhatStopsABatch(t *testing.T) {
	for _, c := range []struct {
		name       string
		status     int
		body, want string
		fatal      bool
	}{
		{"tavily", 401, `{"detail":{"error":"Unauthorized"}}`, "check TAVILY_API_KEY", true},
		{"tavily", 433, `{}`, "out of credit", true},
		{"tavily", 400, `{"detail":{"error":"Query is too long"}}`, "too long", false},
		{"brave", 429, `{"error":{"code":"QUOTA_LIMITED"}}`, "out of credit", true},
		{"brave", 422, `{"error":{"code":"VALIDATION","detail":"Unable to validate"}}`, "Unable to validate", false},
		{"exa", 402, `{}`, "out of credit", true},
		{"serper", 400, `{"message":"Not enough credits","statusCode":400}`, "out of credit", true},
		{"serper", 400, `{"message":"Query not allowed","statusCode":400}`, "not allowed", false},
		{"searxng", 403, "Forbidden", "search.formats", true},
		{"searxng", 429, "Too Many Requests", "pass_ip", true},
	} {
		_, err := searching(t, c.name, testKey, answer(c.status, c.body)).Try("search_web", args{"query": "go"})
		if err == nil || errors.Is(err, fault.ErrFatal) != c.fatal || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBusyProviderIsAskedAgain(t *testing.T) {
	for name, header := range map[string][]string{"tavily": {"Retry-After", "0"}, "brave": {"X-RateLimit-Reset", "0, 1419704"}} {
		var tries atomic.Int32
		r := searching(t, name, testKey, func(w http.ResponseWriter, r *http.Request) {
			if tries.Add(1) == 5 {
				standIns()[name].ServeHTTP(w, r)
			} else {
				answer(429, "", header...)(w, r)
			}
		})
		r.Want("search_web", args{"query": "go"}, "a.test")
		r.WantError("search_web", args{"query": "go"}, fault.Failed, "rate limit")
		if tries.Load() != 5+retry.MaxTries {
			t.Errorf("%s was asked %d times", name, tries.Load())
		}
	}
}

func TestKeyFollowsNoRedirect(t *testing.T) {
	other := webtest.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the key went to another server") })
	searching(t, "exa", testKey, answer(307, "", "Location", other.URL)).WantError("search_web", args{"query": "go"}, fault.Failed, "redirects")
}

func TestChoiceOfProvider(t *testing.T) {
	for settings, want := range map[string]string{
		"":                                             "DuckDuckGo",
		"TAVILY_API_KEY= EXA_API_KEY=k":                "Exa",
		"SERPER_API_KEY=k BRAVE_API_KEY=k":             "Brave",
		"SEARXNG_URL=http://localhost:1":               "SearXNG",
		"SEARXNG_URL=localhost:1":                      "SEARXNG_URL is not an http or https URL",
		"WEB_SEARCH_PROVIDER=brave":                    "BRAVE_API_KEY is not set",
		"WEB_SEARCH_PROVIDER=bing":                     "use one of tavily, brave",
		"WEB_SEARCH_PROVIDER=DuckDuckGo EXA_API_KEY=k": "DuckDuckGo",
	} {
		vars := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			vars[name] = value
		}
		got, err := SearchProvider(guard.NewEnv(vars))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func TestAddressMayHoldThePath(t *testing.T) {
	server := webtest.Serve(t, http.StripPrefix("/sub", standIns()["searxng"]).ServeHTTP)
	for _, path := range []string{"/sub", "/sub/", "/sub/search", "/sub/search/"} {
		webtest.NewRun(t, Tools(), map[string]string{"SEARXNG_URL": server.URL + path}).Want("search_web", args{"query": "go"}, "a.test")
	}
}
