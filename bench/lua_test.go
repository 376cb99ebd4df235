package bench

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"praison/internal/guard"
	"praison/internal/tools"
	"praison/internal/tools/lua"
)

func luaSource(count int) *lua.Source {
	var code strings.Builder
	for i := range count {
		fmt.Fprintf(&code, "--- Add %d.\n---@param a integer A number\n---@param how? \"up\"|\"down\"\nfunction add%d(a, how) return { sum = a + %d } end\n\n", i, i, i)
	}
	return lua.New(fstest.MapFS{lua.File: {Data: []byte(code.String())}}, ".", tools.FromRecipe)
}

// BenchmarkLuaLoad compares the cost of a tool in a file of 500 with that in a file of 50. Linear is a ratio of 1.
func BenchmarkLuaLoad(b *testing.B) {
	const total = 500
	load := func(count int) func() {
		return func() {
			for range total / count {
				listing, err := luaSource(count).List(b.Context())
				if err != nil || len(listing.Tools) != count {
					b.Fatalf("%d tools, %v", len(listing.Tools), err)
				}
			}
		}
	}
	ms := race(b, 31, load(50), load(total))
	b.ReportMetric(ms[1], "ms-for-500")
	b.ReportMetric(ms[1]/ms[0], "x-linear")
}

// BenchmarkLuaEmptyTable compares the cost of a key in a table of 100,000 with that in one of 10,000. Linear is a ratio of 1.
func BenchmarkLuaEmptyTable(b *testing.B) {
	const byNext = "local k = next(t) while k do t[k] = nil; k = next(t) end"
	for name, code := range map[string]string{
		"names": `for i = 1, n do t["k" .. i] = i end ` + byNext,
		"list":  "for i = 1, n do t[i] = i end " + byNext,
		"stack": "for i = 1, n do t[i] = i end while #t > 0 do t[#t] = nil end",
	} {
		b.Run(name, func(b *testing.B) {
			source := lua.New(fstest.MapFS{lua.File: {Data: []byte("function f(n) local t = {} " + code + " return next(t) end")}}, ".", tools.FromRecipe)
			list, err := source.Open(b.Context(), nil)
			if err != nil {
				b.Fatal(err)
			}
			run := &tools.Run{Guard: guard.New(guard.Policy{}, guard.NewEnv(nil), nil)}
			empty := func(size int) func() {
				return func() {
					for range 100_000 / size {
						if result, err := list[0].Call(b.Context(), run, fmt.Appendf(nil, `{"n":%d}`, size)); err != nil || result.Text != "null" {
							b.Fatalf("%q, %v", result.Text, err)
						}
					}
				}
			}
			ms := race(b, 5, empty(10_000), empty(100_000))
			b.ReportMetric(ms[1], "ms-for-100k")
			b.ReportMetric(ms[1]/ms[0], "x-linear")
		})
	}
}

// BenchmarkLuaState compares a run's first call, which builds its Lua state, with a later one.
func BenchmarkLuaState(b *testing.B) {
	const calls = 1000
	list, err := luaSource(3).Open(b.Context(), nil)
	if err != nil {
		b.Fatal(err)
	}
	repeat := func(freshRun bool) func() {
		return func() {
			var run *tools.Run
			for range calls {
				if run == nil || freshRun {
					run = &tools.Run{Guard: guard.New(guard.Policy{}, guard.NewEnv(nil), nil)}
				}
				if result, err := list[1].Call(b.Context(), run, []byte(`{"a":1}`)); err != nil || result.Text != `{"sum":2}` {
					b.Fatalf("%q, %v", result.Text, err)
				}
			}
		}
	}
	ms := race(b, 9, repeat(true), repeat(false))
	b.ReportMetric(ms[0]*1000/calls, "us-first-call")
	b.ReportMetric(ms[1]*1000/calls, "us-later-call")
	b.ReportMetric(ms[0]/ms[1], "x-later-call")
}
