package main

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
)

// TestDefer runs testdata/defer, where the model is Claude. Its scripts have these commands too:
//
//	claude FILE	Like model, for a stand-in that bills.
//	service [RULE...]	Set the rules of its Message Batches: held, max=N, fail=STATUS (for the next POST),
//		lose (the receipts), or hang (write the file "created" in place of a receipt).
//	submitted SIZES LIVE	The batches so far had these sizes, such as 3,3, and so many other requests came.
//	billed FILE...	The costs in these results add up to the bill.
//	age	Make every wave of the run $RUN two minutes older.
func TestDefer(t *testing.T) {
	type standIn struct{ *llmtest.Server }
	server := func(ts *testscript.TestScript) *standIn { return ts.Value(standIn{}).(*standIn) }
	runScripts(t, "defer", testscript.Params{
		Setup: func(env *testscript.Env) error {
			env.Values[standIn{}] = &standIn{}
			env.Setenv("ANTHROPIC_API_KEY", "stand-in")
			env.Setenv("PRAISON_MODEL", "anthropic/claude-sonnet-5")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"claude": scriptCommand(1, "claude FILE", func(ts *testscript.TestScript, args []string) {
				script, err := llmtest.Script([]byte(ts.ReadFile(args[0])))
				ts.Check(err)
				server(ts).Server = llmtest.Start(stateOf(ts).t, script)
				server(ts).StartBilling()
				ts.Setenv("ANTHROPIC_BASE_URL", server(ts).URL)
			}),
			"service": scriptCommand(0, "service [RULE...]", func(ts *testscript.TestScript, args []string) {
				server(ts).SetBatchRules(batchRules(ts, args))
			}),
			"submitted": scriptCommand(2, "submitted SIZES LIVE", func(ts *testscript.TestScript, args []string) {
				sizes, live := server(ts).Batches(), server(ts).Stats().Requests
				for _, size := range sizes {
					live -= size
				}
				if got := strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", ","); got != args[0] || strconv.Itoa(live) != args[1] {
					ts.Fatalf("the batches have %q requests, and %d came live", got, live)
				}
			}),
			"billed": scriptCommand(1, "billed FILE...", func(ts *testscript.TestScript, args []string) {
				reported := 0.0
				for _, file := range args {
					reported += gjson.Get(ts.ReadFile(file), "metrics.cost_usd").Num
				}
				if bill := server(ts).Bill().Dollars; bill == 0 || math.Abs(reported-bill) > 1e-9 {
					ts.Fatalf("praison reports $%g, and the bill is $%g", reported, bill)
				}
			}),
			"age": scriptCommand(0, "age", ageWaves),
		},
	})
}

func batchRules(ts *testscript.TestScript, args []string) (rules llmtest.BatchRules) {
	for _, rule := range args {
		name, value, _ := strings.Cut(rule, "=")
		number, _ := strconv.Atoi(value)
		switch name {
		case "held":
			rules.Held = true
		case "max":
			rules.MaxItems = number
		case "fail":
			var failed atomic.Bool
			rules.Status = func(r *http.Request) int {
				if r.Method == http.MethodPost && !failed.Swap(true) {
					return number
				}
				return 0
			}
		case "lose":
			rules.Receipt = func() bool { return false }
		case "hang":
			created, ended := ts.MkAbs("created"), stateOf(ts).t.Context().Done()
			rules.Receipt = func() bool {
				_ = os.WriteFile(created, nil, 0o600) // the script waits for it
				<-ended
				return false
			}
		default:
			ts.Fatalf("there is no rule %s", rule)
		}
	}
	return rules
}

func ageWaves(ts *testscript.TestScript, _ []string) {
	path := filepath.Join(ts.Getenv("PRAISON_HOME"), "runs", ts.Getenv("RUN"), "deferred.jsonl")
	earlier := `"sent":"` + time.Now().Add(-2*time.Minute).UTC().Format(time.RFC3339) + `"`
	ts.Check(os.WriteFile(path, []byte(regexp.MustCompile(`"sent":"[^"]+"`).ReplaceAllString(ts.ReadFile(path), earlier)), 0o600))
}
