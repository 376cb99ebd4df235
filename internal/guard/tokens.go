package guard

import (
	"io"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// tokenKind is a credential that its issuer has made easy to recognize.
type tokenKind struct {
	prefix   string
	shortest int    // bytes after the prefix
	others   string // what it may hold besides letters and digits
}

var tokenKinds = [...]tokenKind{
	{"ghp_", 30, ""}, {"gho_", 30, ""}, {"ghu_", 30, ""}, {"ghs_", 30, "_.-"}, {"ghr_", 30, ""}, {"github_pat_", 30, "_"}, // GitHub
	{"glpat-", 20, "_.-"},                                                                                                  // GitLab
	{"xoxb-", 20, "-"}, {"xoxp-", 20, "-"}, {"xoxa-", 20, "-"}, {"xapp-", 20, "-"}, {"hooks.slack.com/services/", 40, "/"}, // Slack
	{"sk-proj-", 20, "_-"}, {"sk-svcacct-", 20, "_-"}, {"sk-admin-", 20, "_-"}, {"sk-", 32, ""}, // OpenAI
	{"sk-ant-", 20, "_-"}, {"sk-or-v1-", 32, ""}, {"gsk_", 40, ""}, {"xai-", 40, ""}, {"hf_", 34, ""}, // Anthropic, OpenRouter, Groq, xAI, Hugging Face
	{"sk_live_", 20, ""}, {"sk_test_", 20, ""}, {"rk_live_", 20, ""}, {"whsec_", 24, ""}, // Stripe
	{"AKIA", 16, ""}, {"ASIA", 16, ""}, // AWS
	{"AIza", 35, "_-"}, {"ya29.", 30, "_.-"}, {"GOCSPX-", 24, "_-"}, // Google
	{"npm_", 36, ""}, {"pypi-AgE", 40, "_-"}, {"dckr_pat_", 24, "_-"}, // npm, PyPI, Docker
	{"SG.", 66, "_.-"}, {"shpat_", 32, ""}, {"dop_v1_", 64, ""}, {"hvs.", 24, "_-"}, // SendGrid, Shopify, DigitalOcean, Vault
}

// MaskTokens replaces with Mask what has the shape of a credential: a well-known token, the password in a URL,
// or the body of a private key. A shape proves nothing, so this is only for what a model or a person reads, and never
// for a value that a run passes on. JSON stays JSON, and lines keep their numbers.
func MaskTokens(text string) string {
	spans := slices.Concat(tokenSpans(text), passwordSpans(text), parameterSpans(text), privateKeySpans(text))
	if len(spans) == 0 {
		return text
	}
	var masked strings.Builder
	at := 0
	for _, span := range merge(spans) {
		masked.WriteString(text[at:span.Start])
		masked.WriteString(Mask)
		at = span.End
	}
	masked.WriteString(text[at:])
	return masked.String()
}

// MaskLines returns a writer that applies MaskTokens to each write, which must therefore be of whole lines.
func MaskLines(w io.Writer) io.Writer { return maskedLines{w} }

type maskedLines struct{ to io.Writer }

func (m maskedLines) Write(lines []byte) (int, error) {
	if _, err := io.WriteString(m.to, MaskTokens(string(lines))); err != nil {
		return 0, err
	}
	return len(lines), nil
}

// kindsByByte has, for each of a prefix's first bytes, one bit for every kind that has that byte there.
// With it one pass over a text finds all kinds.
var kindsByByte = sync.OnceValue(func() *[3][256]uint64 {
	var table [3][256]uint64
	for k, kind := range tokenKinds {
		for i := range table {
			table[i][kind.prefix[i]] |= 1 << k
		}
	}
	return &table
})

func tokenSpans(text string) (spans []Span) {
	table := kindsByByte()
	var passed [len(tokenKinds)]int // how far each kind has been read, so that no text is read twice for one
	for start := 0; start+2 < len(text); start++ {
		for kinds := table[0][text[start]] & table[1][text[start+1]] & table[2][text[start+2]]; kinds != 0; kinds &= kinds - 1 {
			k := bits.TrailingZeros64(kinds)
			kind := tokenKinds[k]
			if start < passed[k] || !strings.HasPrefix(text[start:], kind.prefix) || !startsWord(text, start) {
				continue
			}
			from := start + len(kind.prefix)
			passed[k] = skip(text, from, kind.others)
			if body := strings.TrimRight(text[from:passed[k]], "."); kind.fits(body) {
				spans = append(spans, Span{start, from + len(body)})
			}
		}
	}
	return spans
}

// fits tells a token from a word that begins alike, and from a manual's xxxx.
func (k tokenKind) fits(body string) bool {
	switch {
	case len(body) < k.shortest:
		return false
	case k.prefix == "AKIA" || k.prefix == "ASIA":
		return len(body) == k.shortest && body == strings.ToUpper(body) && (k.prefix == "AKIA" || strings.ContainsAny(body, "234567"))
	case k.prefix == "AIza" && len(body) > k.shortest+5: // a stretch of base64
		return false
	}
	return strings.Trim(body, "xX_-.") != ""
}

// startsWord allows for JSON, where \n or \u003e may come just before a word.
func startsWord(text string, i int) bool {
	return i == 0 || !alphanumeric(text[i-1]) || i >= 2 && text[i-2] == '\\' || i >= 6 && text[i-6:i-4] == `\u`
}

// skip returns the end of the letters, digits and others that start at i.
func skip(text string, i int, others string) int {
	for i < len(text) && (alphanumeric(text[i]) || strings.IndexByte(others, text[i]) >= 0) {
		i++
	}
	return i
}

func alphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// passwordSpans finds the password of each scheme://user:password@host.
func passwordSpans(text string) (spans []Span) {
	const inLogin = "-._~%!$&'()*+,;=:@^"
	for at := 0; ; {
		i := strings.Index(text[at:], "://")
		if i < 0 {
			return spans
		}
		start := at + i + len("://")
		for at = skip(text, start, inLogin); strings.HasPrefix(text[at:], `\u0026`); { // JSON's &
			at = skip(text, at+1, inLogin)
		}
		login := text[start : start+max(0, strings.LastIndexByte(text[start:at], '@'))]
		user, password, _ := strings.Cut(login, ":")
		if tokenAsUser(user) && (password == "" || password == "x-oauth-basic") {
			spans = append(spans, Span{start, start + len(user)})
		} else if !placeholder(password) && !portInList(password) {
			spans = append(spans, Span{start + len(user) + 1, start + len(login)})
		}
		at = max(start, at-1) // the colon of the next URL in a list
	}
}

// tokenAsUser reports whether a URL's user is too long and too random to be a name. Package indexes and Git hosts take a token there.
func tokenAsUser(user string) bool {
	return len(user) >= 20 && skip(user, 0, "_-") == len(user) && strings.ContainsAny(user, "0123456789")
}

// parameterSpans finds the password in a URL's query, where JDBC has it.
func parameterSpans(text string) (spans []Span) {
	const parameter = "password="
	for at := 0; ; {
		i := strings.Index(text[at:], parameter)
		if i < 0 {
			return spans
		}
		before, start := text[:at+i], at+i+len(parameter)
		at = skip(text, start, "-._~%!$*+@^")
		inQuery := strings.HasSuffix(before, "?") || strings.HasSuffix(before, "&") || strings.HasSuffix(before, `\u0026`)
		if inQuery && !placeholder(text[start:at]) {
			spans = append(spans, Span{start, at})
		}
	}
}

// placeholder reports whether a URL's password only marks the place of one.
func placeholder(password string) bool {
	switch strings.ToLower(password) {
	case "password", "pass", "passwd", "%s", "%v":
		return true
	}
	return strings.Trim(password, "*xX.") == "" || password[0] == '$' && strings.Trim(password[1:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
}

// portInList recognizes the "8080,ann" of a table's row such as http://host:8080,ann@example.com.
func portInList(password string) bool {
	rest := strings.TrimLeft(password, "0123456789")
	return rest != password && strings.IndexAny(rest, ",;'") == 0
}

// privateKeySpans finds the lines of base64 that follow the first line of a PEM private key.
func privateKeySpans(text string) (spans []Span) {
	const heading, shortestLine = "PRIVATE KEY-----", 16
	for at := 0; ; {
		i := strings.Index(text[at:], heading)
		if i < 0 {
			return spans
		}
		opens := !strings.Contains(text[max(0, at+i-len("END ENCRYPTED ")):at+i], "END")
		at += i + len(heading)
		for first := true; opens; first = false {
			start := skipBreaks(text, at)
			end := skip(text, start, "+/=")
			last := !first && end > start && strings.HasPrefix(text[skipBreaks(text, end):], "-----END")
			if end-start < shortestLine && !last {
				break
			}
			spans, at = append(spans, Span{start, end}), end
		}
	}
}

// skipBreaks passes over white space, also as JSON writes it once or twice over.
func skipBreaks(text string, i int) int {
	for {
		rest := strings.TrimLeft(text[i:], " \t\r\n")
		escaped := strings.TrimLeft(rest, `\`)
		if escaped == rest || !strings.HasPrefix(escaped, "n") && !strings.HasPrefix(escaped, "r") {
			return len(text) - len(rest)
		}
		i = len(text) - len(escaped) + 1
	}
}
