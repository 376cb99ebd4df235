package recipe

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/template"
)

// fold makes texts equal that differ only in letter case. Going through capitals joins the two small sigmas.
func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }

// trimMarks removes the punctuation and Markdown around a text.
func trimMarks(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// withoutMarkup returns a line in small letters, with single spaces and without tags, emphasis, quotes and brackets.
func withoutMarkup(line string) string {
	if strings.Contains(line, "</") {
		line = regexp.MustCompile(`</?\w+>`).ReplaceAllString(line, " ")
	}
	if strings.Contains(line, "~~") { // what is struck out is not said
		line = regexp.MustCompile(`~~.*?~~`).ReplaceAllString(line, " ")
	}
	return plaintext.OneLine(strings.Map(func(r rune) rune {
		switch {
		case r == '_':
			return ' '
		case strings.ContainsRune("*`\"'“”‘’[]", r):
			return -1
		}
		return r
	}, fold(line)))
}

// hasVerdict reports whether an answer gives a word as its verdict: as a JSON field, or at the start of its first or
// last line. A mention anywhere else does not count, since only a reader could tell "approved" from "to be approved".
func hasVerdict(answer template.Value, word string) bool {
	text := answer.Text
	if data, ok := answer.Data(); ok {
		if holdsVerdict(data, word) {
			return true
		}
		text = strings.Replace(text, data.Raw, "", 1)
	}
	word = withoutMarkup(word)
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return trimMarks(withoutMarkup(line)) == "" && !strings.Contains(line, word)
	})
	return len(lines) > 0 && (opensWith(lines[0], word) || opensWith(lines[len(lines)-1], word))
}

// holdsVerdict is hasVerdict for JSON. The items of a list, such as the answers of parallel reviewers, must all agree.
func holdsVerdict(data gjson.Result, word string) bool {
	if data.IsArray() {
		items := data.Array()
		return len(items) > 0 && !slices.ContainsFunc(items, func(item gjson.Result) bool {
			return !hasVerdict(template.Value{Text: item.String()}, word)
		})
	}
	word = withoutMarkup(word)
	for name, field := range data.ForEach {
		if strings.TrimRight(withoutMarkup(field.String()), ".!") == word || field.Type == gjson.True && withoutMarkup(name.Str) == word {
			return true
		}
	}
	return false
}

// overruled reports whether an object has a field for its verdict that does not give the word. Other fields may be about its parts.
func overruled(answer template.Value, word string) bool {
	data, _ := answer.Data()
	for name, field := range data.ForEach {
		key := withoutMarkup(name.Str)
		if key == withoutMarkup(word) && field.Type == gjson.False || key == "verdict" && field.Type == gjson.String && !opensWith(field.Str, withoutMarkup(word)) {
			return true
		}
	}
	return false
}

// opensWith reports whether a line starts with a word as a clause of its own.
// A colon or a question mark ends no clause: what follows them, as in "Approved: no", is the verdict.
func opensWith(line, word string) bool {
	line = withoutMarkup(line)
	if label, rest, ok := strings.Cut(line, ":"); ok && strings.TrimPrefix(trimMarks(label), "final ") == "verdict" {
		line = rest
	}
	before, after, found := strings.Cut(line, word)
	if !found || word == "" || trimMarks(before) != "" {
		return false
	}
	if trimMarks(after) == "" {
		return !strings.ContainsAny(after, "?？")
	}
	return slices.ContainsFunc([]string{". ", ", ", "; ", "! ", "- ", "—", "–", "。", "，", "；", "！"}, func(end string) bool {
		return strings.HasPrefix(strings.TrimPrefix(after, " "), end)
	})
}

// Choose returns the branch whose key is an output's verdict, else the default one.
// It fails if there is neither, or if the output gives two verdicts.
func (r *Route) Choose(output template.Value) (*Branch, error) {
	var fallback *Branch
	var keys []string
	var named []*Branch
	for i, branch := range r.Branches {
		keys = append(keys, branch.Key)
		if withoutMarkup(branch.Key) == "default" {
			fallback = &r.Branches[i]
		} else if hasVerdict(output, branch.Key) {
			named = append(named, &r.Branches[i])
		}
	}
	// "Yes, but" also opens with "yes", and "C++" with "C".
	slices.SortStableFunc(named, func(a, b *Branch) int { return len(b.Key) - len(a.Key) })
	for _, other := range named {
		if !strings.HasPrefix(trimMarks(withoutMarkup(named[0].Key)), trimMarks(withoutMarkup(other.Key))) {
			return nil, fault.New(fault.Failed, "the output %s names both the routes %s and %s", output.Excerpt(), named[0].Key, other.Key).
				At(r.Pos).WithHint("ask the step before for one of those words alone")
		}
	}
	if named != nil {
		return named[0], nil
	}
	if fallback == nil {
		return nil, fault.New(fault.Failed, "the output %s names none of the routes %s", output.Excerpt(), strings.Join(keys, ", ")).
			At(r.Pos).WithHint("add a default route, or ask the step before for one of those words alone; allow_failure: true on the route goes on without one")
	}
	return fallback, nil
}
