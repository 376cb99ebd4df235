package guard

import (
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// urlState keeps a page from talking the model into sending private data away inside a URL.
type urlState struct {
	private atomic.Bool

	mu        sync.Mutex
	vouched   []string   // whole texts, searched only when a URL is in doubt
	inherited [][]string // other guards' texts, as VouchTo found them. A list only grows, so they need no copy.
}

func (s *urlState) texts() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(slices.Clip(s.inherited), s.vouched)
}

// SawPrivate records that the model has seen files, memory, command output or the result of a custom tool.
func (g *Guard) SawPrivate() { g.urls.private.Store(true) }

// Private reports whether SawPrivate was called.
func (g *Guard) Private() bool { return g.urls.private.Load() }

// Vouch records the URLs in a text from the user, the recipe or a web result, which stay open to the model after SawPrivate.
// It keeps the text and does not read it.
func (g *Guard) Vouch(text string) {
	g.urls.mu.Lock()
	defer g.urls.mu.Unlock()
	g.urls.vouched = append(g.urls.vouched, text)
}

// VouchTo gives another guard all that this one was vouched for.
func (g *Guard) VouchTo(other *Guard) {
	texts := g.urls.texts()
	other.urls.mu.Lock()
	defer other.urls.mu.Unlock()
	other.urls.inherited = append(other.urls.inherited, texts...)
}

// Links returns the words of a text that may be URLs, which is all of it that Vouch needs.
func Links(text string) (links []string) {
	const longest = 4096
	for word := range strings.FieldsSeq(text) {
		if (strings.Contains(strings.TrimRight(word, "."), ".") || strings.Contains(word, "://")) && len(word) <= longest {
			links = append(links, word)
		}
	}
	return links
}

// CheckURL refuses a URL from the model that could carry private data away: after SawPrivate,
// one that nobody vouched for, on a host that was not allowed by name. Its address is checked on connection.
func (g *Guard) CheckURL(link string) error {
	target, err := url.Parse(link)
	if err != nil {
		return err
	}
	if err := checkScheme(target); err != nil {
		return err
	}
	if g.mayReceive(target) || g.Vouched(link) {
		return nil
	}
	return endpointOf(target).refuse("this run has read private data, so it opens only URLs that the user, the recipe "+
		"or a web result gave, exactly as given, and this URL on %s is not one of them", target.Host)
}

// MayCarry reports whether a URL from the model could hold private data. The page behind it may repeat that data
// inside a link to anywhere, so its links must not be vouched for.
func (g *Guard) MayCarry(link string) bool { return g.Private() && !g.Vouched(link) }

// CheckSend refuses to let the model's own text go to a page after SawPrivate, unless its host was allowed by name.
func (g *Guard) CheckSend(page *url.URL) error {
	if g.mayReceive(page) {
		return nil
	}
	return endpointOf(page).refuse("this run has read private data, so it may not send text to %s", page.Host)
}

func (g *Guard) mayReceive(target *url.URL) bool {
	rules := &g.Policy.Net.rules
	return !g.Private() || rules.anyPublic || rules.names(endpointOf(target))
}

// Vouched reports whether a URL stands whole in a text given to Vouch. Since people write example.com
// for https://example.com/, the scheme and the slash of an empty path may differ.
func (g *Guard) Vouched(link string) bool {
	rest, ok := strings.CutPrefix(link, "https://")
	if !ok {
		rest, ok = strings.CutPrefix(link, "http://")
	}
	host, path, _ := strings.Cut(rest, "/")
	if !ok || host == "" {
		return false
	}
	holds := func(text string) bool {
		if path == "" {
			return holdsURL(text, host) || holdsURL(text, host+"/")
		}
		return holdsURL(text, rest)
	}
	return slices.ContainsFunc(g.urls.texts(), func(texts []string) bool { return slices.ContainsFunc(texts, holds) })
}

// holdsURL reports whether text has link as a whole URL, less its scheme, and not as a piece of a longer one.
func holdsURL(text, link string) bool {
	for from := 0; ; {
		i := strings.Index(text[from:], link)
		if i < 0 {
			return false
		}
		i += from
		if startsURL(text[:i]) && endsURL(text[i+len(link):]) {
			return true
		}
		from = i + 1
	}
}

func startsURL(before string) bool {
	if before == "" || strings.HasSuffix(before, "://") {
		return true
	}
	last := before[len(before)-1]
	return outsideURL(last) || strings.IndexByte("([{'*,;:", last) >= 0
}

// endsURL allows for the punctuation of prose, Markdown and lists, and for a fragment that the model left off.
func endsURL(after string) bool {
	rest := strings.TrimLeft(after, ".,;:!?)]}'*_")
	if rest == "" || outsideURL(rest[0]) || after[0] == '#' {
		return true
	}
	return rest != after && (rest[0] == '(' || strings.HasPrefix(rest, "http"))
}

// outsideURL counts what is not ASCII too, because Chinese and Japanese put no space around a URL.
func outsideURL(c byte) bool {
	return c <= ' ' || c >= utf8.RuneSelf || strings.IndexByte("\"<>`|\\", c) >= 0
}
