package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

const testKey = "key-0123456789abcdef"

// standIn answers as a provider does, and refuses a request that the provider's reference does not allow.
type standIn struct {
	method, path, contentType string
	header, key               string
	badKey                    int
	badKeyCode                string            // takes the place of CODE in errorBody
	limiter                   bool              // checks headers as SearXNG's limiter does
	errorBody                 string            // with %q for the message
	required                  string            // the query's parameter
	parameters                map[string]string // each one's pattern, against its JSON or form text
	week                      string            // the parameter of a time range
	results, empty            string
}

const upTo20 = `[1-9]|1\d|20`

func standIns() map[string]standIn {
	return map[string]standIn{
		"tavily": {
			method: "POST", path: "/search", contentType: "application/json",
			header: "Authorization", key: "Bearer " + testKey, badKey: 401, errorBody: `{"detail":{"error":%q}}`,
			required: "query", week: "time_range",
			parameters: map[string]string{"query": `".{1,400}"`, "max_results": upTo20, "time_range": `"(day|week|month|year)"`},
			results: `{"query":"q","results":[{"title":"Q&A","url":"https://a.test/?x=1&y=2","content":"It's\n first","score":0.9},
				{"title":"B","url":"https://b.test/","content":"","score":0.1}],"response_time":1.2}`,
			empty: `{"query":"q","results":[]}`,
		},
		"brave": {
			method: "GET", path: "/res/v1/web/search",
			header: "X-Subscription-Token", key: testKey, badKey: 422, errorBody: `{"type":"ErrorResponse","error":{"code":"CODE","detail":%q}}`, badKeyCode: "SUBSCRIPTION_TOKEN_INVALID",
			required: "q", week: "freshness",
			parameters: map[string]string{"q": `.{1,400}`, "count": upTo20, "freshness": "p[dwmy]", "result_filter": "web", "text_decorations": "true|false"},
			results: `{"type":"search","query":{"original":"q"},"web":{"results":[
				{"title":"Q&amp;A","url":"https://a.test/?x=1&y=2","description":"It&#x27;s first"},{"title":"B","url":"https://b.test/"}]}}`,
			empty: `{"type":"search","query":{"original":"q"}}`,
		},
		"exa": {
			method: "POST", path: "/search", contentType: "application/json",
			header: "x-api-key", key: testKey, badKey: 401, errorBody: `{"requestId":"1","error":%q}`,
			required: "query", week: "startPublishedDate",
			parameters: map[string]string{"query": `".+"`, "numResults": `[1-9]\d?|100`, "contents": `\{"highlights":true\}`,
				"startPublishedDate": `"\d{4}-\d\d-\d\dT[\d:.]+Z"`},
			results: `{"requestId":"1","results":[{"title":"Q&A","url":"https://a.test/?x=1&y=2","highlights":["It's first"]},
				{"title":null,"url":"https://b.test/","publishedDate":null}]}`,
			empty: `{"requestId":"1","results":[]}`,
		},
		"serper": {
			method: "POST", path: "/search", contentType: "application/json",
			header: "X-API-KEY", key: testKey, badKey: 403, errorBody: `{"message":%q,"statusCode":403}`,
			required: "q", week: "tbs",
			parameters: map[string]string{"q": `".+"`, "num": `[1-9]|10`, "tbs": `"qdr:[hdwmy]"`},
			results: `{"searchParameters":{"q":"q"},"organic":[{"title":"Q&A","link":"https://a.test/?x=1&y=2","snippet":"It's first","position":1},
				{"title":"B","link":"https://b.test/","position":2}]}`,
			empty: `{"searchParameters":{"q":"q"},"organic":[]}`,
		},
		"searxng": {
			method: "GET", path: "/search", errorBody: `{"error":%q}`, required: "q", week: "time_range", limiter: true,
			parameters: map[string]string{"q": noCommand, "format": "json", "time_range": "day|week|month|year"},
			results: `{"query":"q","results":[{"title":"Q&A","url":"https://a.test/?x=1&y=2","content":"It's first","publishedDate":null},
				{"title":"No link","url":null},{"title":"B","url":"https://b.test/"}],"unresponsive_engines":[["bing","timeout"]]}`,
			empty: `{"query":"q","results":[],"unresponsive_engines":[]}`,
		},
		"duckduckgo": {
			method: "POST", path: "/html/", contentType: "application/x-www-form-urlencoded", errorBody: "%q", required: "q", week: "df",
			parameters: map[string]string{"q": noBang, "b": "", "kl": `\w\w-\w\w`, "df": "[dwmy]"},
			results: `<div id="links"><div class="result result--ad"><h2><a class="result__a" href="https://ad.test/">Ad</a></h2></div>
				<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2F%3Fx%3D1%26y%3D2&amp;rut=9">Q&amp;A</a></h2>
				<a class="result__snippet">It&#x27;s <b>first</b></a></div>
				<div class="result web-result"><h2><a class="result__a" href="https://b.test/">B</a></h2></div></div>`,
			empty: `<div id="links"><div class="result web-result result--no-result"><span class="no-results">No results.</span></div></div>`,
		},
	}
}

// noBang matches words of which none would redirect the search.
const noBang = `[^! ]\S*( [^! ]\S*)*`

// noCommand matches words of which SearXNG would take none for an engine, a language or a timeout.
const noCommand = `[^!:< ]\S*( [^!:< ]\S*)*`

func (s standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, why string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, s.errorBody, why)
	}
	given, err := parameters(r)
	switch {
	case r.Method != s.method || r.URL.Path != s.path:
		refuse(404, "no such route")
	case s.limiter && (!strings.Contains(r.Header.Get("Accept"), "text/html") || r.Header.Get("Accept-Language") == "" ||
		!strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") || strings.HasPrefix(r.UserAgent(), "Go-http-client")):
		refuse(429, "Too Many Requests")
	case r.Header.Get(s.header) != s.key:
		s.errorBody = strings.Replace(s.errorBody, "CODE", s.badKeyCode, 1)
		refuse(s.badKey, "The key is invalid.")
	case err != nil || r.Header.Get("Content-Type") != s.contentType || given[s.required] == "":
		refuse(400, "malformed request")
	case strings.Contains(given[s.required], "lately") && given[s.week] == "":
		refuse(400, "the time range was lost")
	default:
		for name, value := range given {
			if pattern, ok := s.parameters[name]; !ok || !regexp.MustCompile("^("+pattern+")$").MatchString(value) {
				refuse(400, "bad "+name)
				return
			}
		}
		if strings.Contains(given[s.required], "nothing") {
			fmt.Fprint(w, s.empty)
		} else {
			fmt.Fprint(w, s.results)
		}
	}
}

func parameters(r *http.Request) (map[string]string, error) {
	given := map[string]string{}
	err := r.ParseForm()
	for name := range r.Form {
		given[name] = r.Form.Get(name)
	}
	if r.Header.Get("Content-Type") == "application/json" {
		var raw map[string]json.RawMessage
		err = json.NewDecoder(r.Body).Decode(&raw)
		for name, value := range raw {
			given[name] = string(value)
		}
	}
	return given, err
}
