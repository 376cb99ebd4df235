package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"praison/internal/guard"
)

const secret = "s3cret-0123456789"

func newRun() *Run {
	return &Run{Guard: guard.New(guard.Policy{}, guard.NewEnv(map[string]string{"SHOP_TOKEN": secret}), nil), Timeout: 20 * time.Millisecond}
}

func toolOf(call func(context.Context) (string, error)) *Tool {
	return Define("t", "", Changes, func(ctx context.Context, _ *Run, _ struct{}) (Result, error) {
		text, err := call(ctx)
		return Result{Text: text}, err
	})
}

func TestArguments(t *testing.T) {
	checker, err := NewChecker([]byte(`{"type":"object","properties":{"n":{"type":"integer"},"text":{"type":"string"},
		"flag":{"type":"boolean"},"list":{"type":"array","items":{"type":"number"}},
		"env":{"type":"object","additionalProperties":{"type":"string"}},"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[string]string{
		``:                           `{}`,
		`"{\"n\": 1}"`:               `{"n":1}`,
		`{"n":"100","flag":"True"}`:  `{"flag":true,"n":100}`,
		`{"n":3.0,"text":7}`:         `{"n":3,"text":"7"}`,
		`{"n":12345678901234567890}`: `{"n":12345678901234567890}`,
		`{"text":"007","n":null}`:    `{"text":"007"}`,
		`{"list":"[1,\"2\"]"}`:       `{"list":[1,2]}`,
		`{"list":5,"maybe":"4"}`:     `{"list":[5],"maybe":4}`,
		`{"env":{"N":30}}`:           `{"env":{"N":"30"}}`,
		`{"n":1.5}`:                  "",
		`{"n":"many"}`:               "",
		`{"txet":"a"}`:               "",
		`{"n":1}{"n":2}`:             "",
		`[1]`:                        "",
	} {
		got, err := checker.Arguments(json.RawMessage(given))
		if string(got) != want || (want == "") != errors.Is(err, ErrArguments) {
			t.Errorf("%s: got %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestPagesJoinIntoTheMaskedWhole(t *testing.T) {
	whole := strings.Repeat("é漢x", 20) + secret + strings.Repeat("y", 50)
	note := regexp.MustCompile(`(?s)\n\[Cut at byte (\d+) .*`)
	for limit := 4; limit < 200; limit++ {
		run, calls := newRun(), 0
		tool := toolOf(func(context.Context) (string, error) { calls++; return whole, nil })
		run.Timeout = time.Minute
		var joined string
		for args := `{}`; args != ""; {
			result, err := run.Show(t.Context(), tool, json.RawMessage(args), limit)
			if err != nil {
				t.Fatal(err)
			}
			joined, args = joined+note.ReplaceAllString(result.Text, ""), ""
			if cut := note.FindStringSubmatch(result.Text); cut != nil {
				args = fmt.Sprintf(`{"_from": %s}`, cut[1])
			}
		}
		if want := strings.Replace(whole, secret, guard.Mask, 1); joined != want || calls != 1 {
			t.Fatalf("limit %d: %d calls gave %q", limit, calls, joined)
		}
	}
}

func TestWhatCountsAsBroken(t *testing.T) {
	for want, c := range map[string]struct {
		call   func(context.Context) (string, error)
		broken bool
	}{
		"no order for " + guard.Mask: {func(context.Context) (string, error) { return "", errors.New("no order for " + secret) }, false},
		"t crashed":                  {func(context.Context) (string, error) { panic("oops") }, true},
		"t timed out":                {func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() }, true},
	} {
		run := newRun()
		if !strings.Contains(want, "timed") {
			run.Timeout = time.Minute
		}
		_, err := run.Call(t.Context(), toolOf(c.call), nil)
		if err == nil || !strings.Contains(err.Error(), want) || Broken(err) != c.broken {
			t.Errorf("want %q, broken %v; got %v", want, c.broken, err)
		}
	}
}
