package llm

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"praison/internal/llm/llmtest"
)

// rubric is 2,000 tokens long.
var rubric = strings.Repeat("Be fair.", 1000)

// eachCache runs a test for each way to a model that has breakpoints, with a stand-in that bills.
func eachCache(t *testing.T, script llmtest.Func, test func(r *rig, model Model)) {
	for _, name := range []string{sonnet, "openrouter/anthropic/claude-sonnet-5", "resp/gpt-6-sol", "azure/gpt-6-sol"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script, Limits{}, nil)
			r.pool.config.Prices = []Price{{Model: name, Input: new(2.0), Cached: 0.2, Output: new(10.0)}}
			r.server.StartBilling()
			test(r, r.open(Spec{Model: name}))
		})
	}
}

func graded(row any, shared ...string) *Request {
	request := &Request{Messages: []Message{{Role: User, Text: fmt.Sprint(rubric, "\n", row)}}}
	for _, text := range shared {
		request.Shared = append(request.Shared, Prefix{User, text})
	}
	return request
}

func TestAOneShotPromptPaysNoSurcharge(t *testing.T) {
	eachCache(t, llmtest.Always(llmtest.Reply{Text: "ok"}), func(r *rig, model Model) {
		for _, request := range []*Request{graded(1), graded(2, "Be fair."), graded(3, "Another"+rubric)} {
			if usage := r.complete(model, request).Usage; usage.CacheWrites != 0 || usage.Saved != 0 {
				r.t.Errorf("got %+v", usage)
			}
		}
	})
}

func TestEachRoundReadsAllOfTheOneBefore(t *testing.T) {
	eachCache(t, llmtest.Rounds(3, 30, "", ""), func(r *rig, model Model) { // more calls than Claude looks back over
		request := graded(1)
		request.Tools = oneTool
		var total, before Usage
		for range 4 {
			reply := r.complete(model, request)
			if reply.Usage.Cached != before.Input {
				r.t.Errorf("%d of %d tokens were read from the cache", reply.Usage.Cached, before.Input)
			}
			request.Messages, before = append(request.Messages, answered(t, reply)...), reply.Usage
			total.Add(reply.Usage)
		}
		uncached := float64(total.Input*2+total.Output*10) / 1e6
		if bill := r.server.Bill().Dollars; math.Abs(total.Cost-bill)+math.Abs(total.Saved-(uncached-bill)) > 1e-9 {
			r.t.Errorf("got %+v for a bill of $%f", total, bill)
		}
	})
}

func TestOneRequestWarmsASharedPrefix(t *testing.T) {
	const rows = 20
	eachCache(t, llmtest.Always(llmtest.Reply{Text: "ok", Delay: 20 * time.Millisecond}), func(r *rig, model Model) {
		var group sync.WaitGroup
		for row := range rows {
			group.Go(func() { // two loops within a batch
				loop := strings.Repeat(fmt.Sprint("loop", row%2), 80)[:399]
				if _, err := model.Complete(t.Context(), graded(fmt.Sprint(loop, " item ", row), rubric+"\n", rubric+"\n"+loop)); err != nil {
					r.t.Error(err)
				}
			})
		}
		group.Wait()
		if bill := r.server.Bill(); bill.Written != 2000+2*100 || bill.Cached != rows*2100-bill.Written {
			r.t.Errorf("got %+v", bill)
		}
	})
}

func TestAnotherRequestWarmsWhatTheFirstCouldNot(t *testing.T) {
	var requests, failures atomic.Int32
	r := newRig(t, func(*llmtest.Request) llmtest.Reply {
		if requests.Add(1) == 1 {
			return llmtest.Reply{Status: 400, Delay: 20 * time.Millisecond}
		}
		return llmtest.Reply{Text: "ok", Delay: 20 * time.Millisecond}
	}, Limits{}, nil)
	r.server.StartBilling()
	model := r.open(Spec{Model: sonnet})
	var group sync.WaitGroup
	for row := range 10 {
		group.Go(func() {
			if _, err := model.Complete(t.Context(), graded(row, rubric)); err != nil {
				failures.Add(1)
			}
		})
	}
	group.Wait()
	if bill := r.server.Bill(); failures.Load() != 1 || bill.Written != 2000 {
		t.Errorf("got %+v after %d failures", bill, failures.Load())
	}
}

func TestBreakpointsGoOnlyWhereTheyAreTaken(t *testing.T) {
	r := newRig(t, llmtest.Always(llmtest.Reply{Text: "ok"}), Limits{}, nil)
	for _, model := range []string{"resp/gpt-5.5", "resp/gpt-4.1", "azure/gpt-35-turbo", "gpt-6-sol", "openrouter/qwen/qwen3", "ollama/claude-like"} {
		r.complete(r.open(Spec{Model: model}), graded(1, rubric))
		if body := string(r.requests[len(r.requests)-1].Body); strings.Contains(body, "cache") {
			t.Errorf("%s got %.200s", model, body)
		}
	}
	r = replying(t, llmtest.Reply{Status: 400, Text: "prompt_cache_breakpoint is not supported on this deployment"}, llmtest.Reply{Text: "ok"})
	r.complete(r.open(Spec{Model: "azure/gpt-6-sol"}), graded(1, rubric))
	r.sent("prompt_cache_options", "", "messages.0.content.0", "")
}
