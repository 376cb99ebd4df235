package llmtest

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

func TestTheRulesOfThePromptCache(t *testing.T) {
	const claudeMark, openAIMark = `,"cache_control":{"type":"ephemeral"}`, `,"prompt_cache_breakpoint":{"mode":"explicit"}`
	text := func(tokens int, mark string) string {
		return fmt.Sprintf(`{"type":"text","text":%q%s}`, strings.Repeat("word", tokens), mark)
	}
	prompt := func(head string, parts ...string) *Request {
		return &Request{Model: strings.Split(head, `"`)[0], Body: fmt.Appendf(nil, `{"model":"%s,"messages":[{"role":"user","content":[%s]}]}`, head, strings.Join(parts, ","))}
	}
	const claude, implicit, explicit = `claude"`, `gpt-6"`, `gpt-6","prompt_cache_options":{"mode":"explicit"}`
	marked := prompt(claude, text(2000, claudeMark))
	later := func(blocks int) *Request {
		return prompt(claude, text(2000, ""), strings.Repeat(text(1, "")+",", blocks-1)+text(1, claudeMark))
	}
	for name, test := range map[string]struct {
		first, second   *Request
		overlap         bool
		cached, written int // in all
	}{
		"a breakpoint is read again":    {marked, marked, false, 2000, 2000},
		"but not before its reply":      {marked, marked, true, 0, 4000},
		"nor without a breakpoint":      {marked, prompt(claude, text(2000, "")), false, 0, 2000},
		"nor under the minimum":         {prompt(claude, text(1023, claudeMark)), prompt(claude, text(1023, claudeMark)), false, 0, 0},
		"within the look-back":          {marked, later(19), false, 2000, 2019},
		"beyond the look-back":          {marked, later(20), false, 0, 4020},
		"OpenAI writes the whole":       {prompt(implicit, text(2000, ""), text(1, "")), prompt(implicit, text(2000, ""), text(2, "")), false, 0, 4003},
		"or only up to its breakpoints": {prompt(explicit, text(2000, openAIMark), text(1, "")), prompt(explicit, text(2000, openAIMark), text(2, "")), false, 2000, 2000},
	} {
		l := &ledger{entries: map[digest]time.Time{}, sent: map[uint64]int{}}
		if _, begin := l.charge(test.first, Reply{}, ""); !test.overlap {
			begin()
		}
		l.charge(test.second, Reply{}, "")
		want := float64(l.bill.Input-test.cached-test.written)*2e-6 + float64(test.written)*2.5e-6 + float64(test.cached)*0.2e-6 + 2*10e-6
		if l.bill.Cached != test.cached || l.bill.Written != test.written || math.Abs(l.bill.Dollars-want) > 1e-12 {
			t.Errorf("%s: got %+v", name, l.bill)
		}
	}
}
