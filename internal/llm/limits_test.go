package llm

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/llmtest"
)

func TestUsageAndCost(t *testing.T) {
	const counts = `"prompt_tokens":1000,"completion_tokens":100`
	for _, test := range []struct {
		model, usage string
		want         Usage
	}{
		{"gpt-4o-mini-2024-07-18", counts + `,"prompt_tokens_details":{"cached_tokens":400}`, Usage{Input: 1000, Output: 100, Cached: 400, Cost: 0.00018, Saved: 0.00003}},
		{"gpt-6-luna", `"prompt_tokens":1000000,"completion_tokens":1000000`, Usage{Input: 1e6, Output: 1e6, Cost: 0.95}},
		{"gpt-6-sol", counts + `,"prompt_tokens_details":{"cache_write_tokens":1000}`, Usage{Input: 1000, Output: 100, CacheWrites: 1000, Cost: 0.0035, Saved: -0.0005}},
		{"gpt-6-sol", counts + `},"service_tier":"flex","x":{`, Usage{Input: 1000, Output: 100, Cost: 0.0015}},
		{"deepseek/x", counts + `,"prompt_cache_hit_tokens":5`, Usage{Input: 1000, Output: 100, Cached: 5, Unpriced: true}},
		{"openrouter/x", counts + `,"cost":0.5`, Usage{Input: 1000, Output: 100, Cost: 0.5}},
		{"xai/x", counts + `,"total_tokens":1300,"cost_in_usd_ticks":20000000`, Usage{Input: 1000, Output: 300, Cost: 0.002}},
		{"ollama/x", counts, Usage{Input: 1000, Output: 100}},
		{"ollama/gpt-oss:120b-cloud", counts, Usage{Input: 1000, Output: 100, Unpriced: true}},
		{"groq/Mine-1.5", counts, Usage{Input: 1000, Output: 100, Cost: 0.003}},
	} {
		r := replying(t, llmtest.Reply{Body: events(delta(`{"content":"ok"}`), finish("stop"), `{"choices":[],"usage":{`+test.usage+`}}`)})
		r.pool.config.Prices = []Price{{Model: "groq/Mine-1.5", Input: new(2.0), Output: new(10.0)}}
		got := r.answer(test.model).Usage
		if got.Cost, got.Saved = math.Round(got.Cost*1e9)/1e9, math.Round(got.Saved*1e9)/1e9; got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.model, got, test.want)
		}
	}
}

func TestBudgetsStopTheNextRequest(t *testing.T) {
	usage := &llmtest.Usage{Input: 400, Output: 100}
	for flag, limits := range map[string]Limits{"--max-total-tokens": {MaxTokens: 1000}, "--max-cost": {MaxCost: 0.004}} {
		r := newRig(t, llmtest.InOrder(llmtest.Reply{Usage: usage}, llmtest.Reply{Text: "ok", Usage: usage}), limits, nil)
		shared := WithBudget(t.Context(), NewBudget(limits))
		reply, err := r.open(Spec{Model: "gpt-4o"}).Complete(WithBudget(shared, NewBudget(limits)), r.request())
		if err != nil || reply.Usage.Input != 800 {
			t.Errorf("the empty answer is not counted in %+v, %v", reply, err)
		}
		_, err = r.open(Spec{Model: "gpt-4o", Fallback: []Spec{{Model: "gpt-4o-mini"}}}).Complete(WithBudget(shared, NewBudget(limits)), r.request())
		wantError(t, err, fault.Timeout, flag)
		if !errors.Is(err, ErrFatal) {
			t.Error("a batch would go on")
		}
	}
	r, ctx := newRig(t, nil, Limits{}, nil), WithBudget(t.Context(), NewBudget(Limits{MaxTokens: 1000}))
	Spend(ctx, Usage{Input: 500})
	_, err := r.open(Spec{Model: "m"}).Complete(ctx, r.request(Message{Role: User, Text: strings.Repeat("word ", 500)}))
	wantError(t, err, fault.Timeout, "500 are used")
}

func TestAReplyThatCannotBeUsedIsStillCounted(t *testing.T) {
	r := newRig(t, llmtest.Always(llmtest.Reply{Text: "ha", Finish: "length", Usage: &llmtest.Usage{Input: 5}}), Limits{}, nil)
	for _, fallback := range [][]Spec{nil, {{Model: "n"}}} {
		var wasted Usage
		request := r.request()
		request.OnWaste = wasted.Add
		if _, err := r.open(Spec{Model: "m", Fallback: fallback}).Complete(t.Context(), request); err == nil || wasted.Input != 5+5*len(fallback) {
			t.Errorf("got %v, with %+v", err, wasted)
		}
	}
}

func TestACostLimitNeedsAPrice(t *testing.T) {
	r := newRig(t, llmtest.Always(llmtest.Reply{Text: "ok"}), Limits{MaxCost: 1}, nil)
	_, err := r.pool.Open(Spec{Model: "gpt-4o", Fallback: []Spec{{Model: "mystery"}}}, guard.NewEnv(r.vars))
	wantError(t, err, fault.Invalid, "mystery has no known price")
	_, err = r.ask("openrouter/silent-about-cost")
	wantError(t, err, fault.Invalid, "no known price")
	wantError(t, Config{Prices: []Price{{Model: "m", Input: new(1.0)}}}.Validate(), fault.Invalid, "entry 1")
}

func TestABatchFindsTheServersLimit(t *testing.T) {
	const jobs, rows, limit = 40, 400, 5
	var busy, refused atomic.Int64
	r := newRig(t, func(*llmtest.Request) llmtest.Reply {
		defer busy.Add(-1)
		if busy.Add(1) > limit {
			refused.Add(1)
			return llmtest.Reply{Status: 429, Headers: vars{"Retry-After-Ms": "20"}}
		}
		time.Sleep(3 * time.Millisecond)
		return llmtest.Reply{Text: "ok"}
	}, Limits{}, nil)
	var group sync.WaitGroup
	for range jobs {
		model := r.open(Spec{Model: "m"})
		group.Go(func() {
			for range rows / jobs {
				if _, err := model.Complete(t.Context(), r.request()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if stats := r.server.Stats(); refused.Load() > rows/2 || stats.Connections > 2*jobs {
		t.Errorf("%d requests were refused, with %+v", refused.Load(), stats)
	}
}

func TestABatchThatOnlyGets429sIsStopped(t *testing.T) {
	const jobs = 30
	r := newRig(t, llmtest.Always(llmtest.Reply{Status: 429, Headers: vars{"Retry-After-Ms": "20"}}), Limits{}, nil)
	model := r.open(Spec{Model: "m"})
	ctx, stop := context.WithCancelCause(t.Context())
	defer stop(nil)
	var group sync.WaitGroup
	for range jobs {
		group.Go(func() {
			_, err := model.Complete(ctx, r.request())
			stop(err)
		})
	}
	group.Wait()
	if err, sent := context.Cause(ctx), r.server.Stats().Requests; !errors.Is(err, ErrFatal) || sent > 3*jobs {
		t.Errorf("got %v after %d requests", err, sent)
	}
}

func TestTheGatePausesEveryoneThenOpensAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := &gate{}, time.Now()
		_ = g.enter(t.Context(), perMinute(0))
		for range thickExcess + 1 {
			g.throttle(func(int) time.Duration { return time.Second })
		}
		g.leave()
		ctx, cancel := context.WithCancel(t.Context())
		var inside atomic.Int64
		var group sync.WaitGroup
		for range 50 {
			group.Go(func() {
				for g.enter(ctx, perMinute(0)) == nil {
					inside.Add(1)
					time.Sleep(100 * time.Millisecond)
					inside.Add(-1)
					g.accept()
					g.leave()
				}
			})
		}
		for _, moment := range [][2]int64{{950, 0}, {1050, 1}, {5950, 1}, {7550, 50}} {
			time.Sleep(time.Until(start.Add(time.Duration(moment[0]) * time.Millisecond)))
			if got := inside.Load(); got != moment[1] {
				t.Errorf("%d are inside after %d ms, not %d", got, moment[0], moment[1])
			}
		}
		cancel()
		group.Wait()
		if g.inside != 0 {
			t.Errorf("%d places were lost", g.inside)
		}
	})
}

type instant struct{}

func (instant) Complete(context.Context, *Request) (*Reply, error) { return &Reply{}, nil }

func TestRequestsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, pace, notices := Paced(instant{}, 30), perMinute(30), 0
		for name, send := range map[string]func(){
			"max_rpm": func() { _, _ = model.Complete(t.Context(), &Request{OnNotice: func(string) { notices++ }}) },
			"--rpm":   func() { _ = new(gate).enter(t.Context(), pace) },
		} {
			start := time.Now()
			for range 31 {
				send()
			}
			if took := time.Since(start).Round(time.Second); took != time.Minute {
				t.Errorf("%s: 31 requests took %s", name, took)
			}
		}
		if notices != 30 {
			t.Errorf("%d waits were shown", notices)
		}
	})
}

func TestCheckNeedsNoKey(t *testing.T) {
	pool, env := NewPool(Config{}, Limits{MaxCost: 1}), guard.NewEnv(nil)
	if err := pool.Check(Spec{Fallback: []Spec{{Model: "openrouter/m"}}}, env); err != nil {
		t.Error(err)
	}
	wantError(t, pool.Check(Spec{Fallback: []Spec{{Model: "azure/m"}}}, env), fault.Invalid, "azure/m has no known price")
	wantError(t, pool.Check(Spec{Model: "groq/"}, env), fault.Invalid, "no model")
	wantError(t, pool.Check(Spec{BaseURL: "localhost:1"}, env), fault.Invalid, "not an http")
}
