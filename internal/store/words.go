package store

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// tokenizer is FTS5's, which stems what words has cut. It is part of stored formats.
const tokenizer = `"porter unicode61 remove_diacritics 2 categories 'L* N* M* So'"`

// maxTerms is how many terms of a query are searched for. The work grows with each, and later ones add little.
const maxTerms = 200

// commonWords match most English or Chinese notes, so they count only in a query that has nothing else.
const commonWords = " a about an and any are as at be by can did do does for from had has have how i in is it me my of on or " +
	"s t that the their this to was we were what when where which who why with you your " +
	"的 了 是 在 我 你 他 她 它 们 吗 呢 什 么 哪 有 和 这 那 "

// words cuts a text into what the index holds. In scripts that put no space between words, each character is one.
// The index in users' files was built with this function, so a change to it needs a migration.
func words(text string) []string {
	var spaced strings.Builder
	alone := false
	for _, r := range norm.NFKC.String(text) {
		switch {
		case unicode.Is(unicode.Variation_Selector, r):
			continue
		case unicode.IsMark(r):
		case unicode.In(r, unicode.Letter, unicode.Number, unicode.So):
			if alone || standsAlone(r) {
				spaced.WriteByte(' ')
			}
			alone = standsAlone(r)
		default:
			r = ' '
		}
		spaced.WriteRune(r)
	}
	return strings.Fields(spaced.String())
}

func standsAlone(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unicode.So, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func startsAlone(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return standsAlone(r)
}

func common(word string) bool { return strings.Contains(commonWords, " "+strings.ToLower(word)+" ") }

// term is words that belong together in a query: a "quoted phrase", e-mail or 北京.
type term struct {
	words  []string
	prefix bool
	quoted bool
}

type query []term

func parseQuery(text string) query {
	var all query
	for i, part := range strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(text), `"`) {
		pieces := []string{part}
		if i%2 == 0 {
			pieces = strings.Fields(part)
		}
		for _, piece := range pieces {
			if found := words(piece); len(found) > 0 {
				all = append(all, term{found[:min(len(found), maxTerms)], strings.HasSuffix(piece, "*"), i%2 == 1})
			}
		}
	}
	uncommon := slices.DeleteFunc(slices.Clone(all), func(t term) bool { return len(t.words) == 1 && !t.prefix && common(t.words[0]) })
	if len(uncommon) > 0 {
		all = uncommon
	}
	return all[:min(len(all), maxTerms)]
}

// matches returns FTS5 expressions, strictest first: for every term, and for any part of any term.
func (q query) matches() []string {
	if len(q) == 0 {
		return nil
	}
	var every, parts []string
	for _, t := range q {
		every = append(every, t.phrase())
	}
	for _, part := range q.parts() {
		parts = append(parts, part.phrase())
	}
	return slices.Compact([]string{strings.Join(every, " AND "), strings.Join(parts, " OR ")})
}

// parts returns the terms, followed by the pieces of them that mean something alone.
func (q query) parts() []term {
	parts := slices.Clone(q)
	for _, t := range q {
		// Half of a two-character word is another word: 南京 is no match for 北京.
		if len(t.words) == 1 || len(t.words) == 2 && startsAlone(t.words[0]) && startsAlone(t.words[1]) {
			continue
		}
		for i, word := range t.words {
			if i > 0 && startsAlone(word) && startsAlone(t.words[i-1]) {
				parts = append(parts, term{words: t.words[i-1 : i+1]})
			}
			first, _ := utf8.DecodeRuneInString(word)
			if !common(word) && (!standsAlone(first) || unicode.In(first, unicode.Han, unicode.So)) {
				parts = append(parts, term{words: []string{word}})
			}
		}
	}
	return parts[:min(len(parts), maxTerms)]
}

// phrase quotes the term, whose words hold no quote, so that nothing in it is FTS5 syntax.
func (t term) phrase() string {
	text := strings.Join(t.words, " ")
	if !t.prefix {
		return `"` + text + `"`
	}
	if len(t.words[len(t.words)-1]) > 3 {
		// The stemmer would turn the prefix deploy into deploi, which does not begin deployment.
		text = strings.TrimSuffix(strings.ToLower(text), "y")
	}
	return `"` + text + `"*`
}

// Excerpt returns text if it has at most size characters, and else that many around the first place that the query names.
func Excerpt(text, search string, size int) string {
	runes := []rune(text)
	if len(runes) <= size {
		return text
	}
	lower, start := strings.Map(unicode.ToLower, text), 0
	for _, part := range parseQuery(search).parts() {
		gap := " "
		if startsAlone(part.words[0]) {
			gap = ""
		}
		if at := strings.Index(lower, strings.ToLower(strings.Join(part.words, gap))); at >= 0 {
			start = min(max(0, utf8.RuneCountInString(lower[:at])-size/4), len(runes)-size)
			break
		}
	}
	excerpt := string(runes[start : start+size])
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if start+size < len(runes) {
		excerpt += "…"
	}
	return excerpt
}
