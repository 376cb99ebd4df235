package markup_test

import (
	"flag"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"praison/internal/bot/bottest"
	"praison/internal/bot/markup"
)

func TestTelegram(t *testing.T) {
	for markdown, want := range map[string]string{
		"**a *b* c** ~~d~~":                       "<b>a</b> <i><b>b</b></i> <b>c</b> <s>d</s>",
		"1999. a\n2005. b\n\n42.":                 "1999. a\n2005. b\n\n42.",
		"- a\n  b\n\n  c\n> d":                    "• a\n  b\n\n  c\n  &gt; d",
		"这是**粗体。**后 ~5 to 10~ **a_b: c**":         "这是<b>粗体。</b>后 ~5 to 10~ <b>a_b: c</b>",
		"[1]: https://a.example/\n\n<div>\nx":     "[1]: https://a.example/\n\n&lt;div&gt;\nx",
		"[https://a.example](https://a.example)":  `<a href="https://a.example">https://a.example</a>`,
		"| a |\n|-|\n| b | extra |":               "<pre>| a |\n| b | extra |</pre>",
		"| a | b |\n|-|-|\n| `x\\|y` | z |":       "<pre>a    b\nx|y  z</pre>",
		"+\n\n#":                                  "+\n\n#",
		`\\host\dir\` + "\nnext":                  `\\host\dir\` + "\nnext",
		"**a *b***":                               "<b>a</b> <i><b>b</b></i>",
		"snake_case_name, 2*3*4, __init__, a * b": "snake_case_name, 2*3*4, __init__, a * b",
		"**open `open [open](":                    "**open `open [open](",
		`\*kept\* C:\dir`:                         `*kept* C:\dir`,
		"## Title\n- one\n  * two\n---":           "<b>Title</b>\n• one\n  • two\n──────────",
		"`` a`b `` List<T> &amp;":                 "<code>a`b</code> List&lt;T&gt; &amp;amp;",
		"see https://a.example/_x_/(y), *now*":    "see https://a.example/_x_/(y), <i>now</i>",
		`[a **b**](https://a.example/(x) "t")`:    `<a href="https://a.example/%28x%29">a</a> <b><a href="https://a.example/%28x%29">b</a></b>`,
		"[me](tg://user?id=1) [x](javascript:y)":  "[me](tg://user?id=1) [x](javascript:y)",
		"  ```go\n  a\n    *b*\n  ```\nc":         "<pre><code class=\"language-go\">a\n  *b*</code></pre>\nc",
		"````\"><b>\n```\nnever closed":           "<pre>```\nnever closed</pre>",
		"```total: 5\nleft: 2\n```":               "<pre>total: 5\nleft: 2</pre>",
		"| a | **bb** |\n|---|:-:|\n| ccc | d |":  "<pre>a    bb\nccc  d</pre>",
	} {
		if got := markup.Render(markdown, 4096, markup.Telegram); len(got) != 1 || got[0] != want {
			t.Errorf("%q gives %q, want %q", markdown, got, want)
		}
	}
}

func TestSplitsBetweenLines(t *testing.T) {
	line := strings.Repeat("word ", 150) + "end"
	for _, part := range markup.Render(strings.Repeat(line+"\n", 20), 2000, markup.Discord) {
		if part != line+"\n"+line {
			t.Fatalf("a part is %q", part)
		}
	}
}

// check holds every dialect to its platform's rules, and to keeping each letter that no markup uses.
func check(t interface{ Fatalf(string, ...any) }, markdown string) {
	const limit, letter = 2000, "é"
	for name, dialect := range map[string]markup.Dialect{"telegram": markup.Telegram, "slack": markup.Slack, "discord": markup.Discord} {
		parts := markup.Render(markdown, limit, dialect)
		for _, part := range parts {
			if markup.Units(part) > limit || strings.TrimSpace(part) == "" || !utf8.ValidString(part) || name == "slack" && strings.Contains(part, "<!") {
				t.Fatalf("%s would refuse %q, or ping", name, part)
			}
			if _, err := bottest.TelegramText(part); name == "telegram" && err != nil {
				t.Fatalf("%v in %q", err, part)
			}
		}
		// A link's title is dropped, and its address is repeated for each piece of its text.
		if !strings.Contains(markdown, "](") && strings.Count(strings.Join(parts, ""), letter) != strings.Count(markdown, letter) {
			t.Fatalf("%s lost text: %q", name, parts)
		}
	}
}

func TestAnyTextIsAccepted(t *testing.T) {
	if err := flag.Set("rapid.seed", "9"); err != nil {
		t.Fatal(err)
	}
	pieces := rapid.SampledFrom([]string{"*", "**", "_", "~~", "`", "```", "\n", "\n\n", " ", "é", "😀", "<!here>", "&", "# ", "- ", "|", "|-|\n", `\`,
		"1. ", "\t", "[", "](https://a.example/?a&b)", "https://a.example/", strings.Repeat("é<", 400), strings.Repeat("a ", 500), strings.Repeat(" ", 2100)})
	rapid.Check(t, func(t *rapid.T) { check(t, strings.Join(rapid.SliceOfN(pieces, 0, 80).Draw(t, "pieces"), "")) })
}

func FuzzRender(f *testing.F) {
	f.Add("# **a** _b_ `c` [d](https://e.example) é\n```go\nf\n```\n| g |\n|-|\n| h |")
	f.Fuzz(func(t *testing.T, markdown string) { check(t, markdown) })
}
