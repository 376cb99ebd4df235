package main

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"praison/internal/testenv"
)

// TestReadmePicture holds docs/run.svg to what a terminal shows when the first page's recipe runs.
func TestReadmePicture(t *testing.T) {
	testenv.Need(t, "script") // of util-linux, which gives a command a terminal
	pages := readManual(t)
	start := pages[slices.IndexFunc(pages, func(p page) bool { return p.name == "docs/getting-started.md" })]
	r, checkout := newReader(t, "picture"), &desk{dir: checkoutRoot}
	for name, language := range map[string]string{"support/agents.yaml": "yaml", "support/tools.lua": "lua"} {
		first := slices.IndexFunc(start.blocks, func(block codeBlock) bool { return block.language == language })
		(&desk{dir: r.home}).write(t, name, start.blocks[first].text)
	}
	r.enter(t, `(echo question; seq -f 'Where is order %g?' 200) >tickets.csv`, false)
	var screen string
	for _, command := range []string{
		`praison recipe run ./support --var question="Where is order 7?"`,
		`praison recipe run ./support --each tickets.csv --out answers.csv --jobs 50`,
	} {
		screen += "\x1b[1m$ " + command + "\x1b[0m\n" + r.enter(t, "script -qec '"+command+"' /dev/null", false) + "\n"
	}
	picture := drawTerminal(screen + "\x1b[2mReal output. The model is a stand-in that answers at once.\x1b[0m")
	switch {
	case *updateGuides:
		checkout.write(t, "docs/run.svg", picture)
	case steady(picture) != steady(checkout.read(t, "docs/run.svg")):
		t.Errorf("docs/run.svg is not what the commands print. If this is right, run this test with -update-guides:\n%s", picture)
	}
}

// drawTerminal gives an SVG of what stays on a screen. It knows the codes that praison prints: a style up to its reset,
// and the live line, which is erased before anything else is written.
func drawTerminal(screen string) string {
	const columns, width, lineHeight = 100, 820, 19
	screen = regexp.MustCompile("(?m)\r$|^.*\r\x1b\\[K").ReplaceAllString(screen, "")
	styled := regexp.MustCompile("\x1b\\[(\\d+)m(.*?)\x1b\\[0m")
	var text strings.Builder
	y := 8
	for line := range strings.SplitSeq(screen, "\n") {
		// A long line goes on after one of its commas. That is chosen by their number, since times differ in length.
		rows := []string{line}
		if parts := strings.SplitAfter(line, ", "); len(line) > columns {
			rows = []string{strings.Join(parts[:len(parts)/2], ""), "    " + strings.Join(parts[len(parts)/2:], "")}
		}
		for _, row := range rows {
			y += lineHeight
			fmt.Fprintf(&text, "<text x=\"16\" y=\"%d\">%s</text>\n", y, styled.ReplaceAllString(html.EscapeString(row), `<tspan class="s$1">$2</tspan>`))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" xml:space="preserve" role="img">
<title>Two runs of praison in a terminal, on a stand-in model</title>
<style>text{font:13px ui-monospace,Menlo,Consolas,monospace;fill:#d5dae1;white-space:pre}.s1{fill:#fff;font-weight:bold}.s2{fill:#919aa6}.s32{fill:#6fd588}</style>
<rect width="100%%" height="100%%" rx="8" fill="#161b22"/>
%s</svg>
`, width, y+16, text.String())
}
