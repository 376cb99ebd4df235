package flow

import (
	"strings"
	"testing"

	"praison/internal/fault"
)

func TestGuardrailVerdicts(t *testing.T) {
	for result, want := range map[string]string{
		`true`:                               "answer",
		`{"ok":true,"error":null}`:           "answer",
		`[true,"better"]`:                    "better",
		`[true,{"n":1}]`:                     `{"n":1}`,
		`false`:                              "no: check said no",
		`[false,"short"]`:                    "no: short",
		`{"error":"short"}`:                  "no: short",
		`{"approved":false,"reason":"rude"}`: "no: rude",
		`{"ok":true,"valid":false}`:          `no: {"ok":true,"valid":false}`,
		`[true,false]`:                       "no: check said no",
		`{"error":{"code":1}}`:               `no: {"code":1}`,
	} {
		got, err := verdictOf(result, "check", "answer")
		if err != nil {
			got = "no: " + err.Error()
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", result, got, want)
		}
	}
}

func TestAGuardrailResultOfUnknownShapeIsAnError(t *testing.T) {
	for _, result := range []string{
		``, `null`, `REJECTED`, `"REJECTED"`, `true enough`, `0`, `1`, `[]`, `{}`, `{"verdict":"reject"}`, `{"ok":"no"}`,
		`{"ok":true,"valid":0}`, `{"error":null}`, `["too long","rude"]`, `[null,"why"]`,
	} {
		if got, err := verdictOf(result, "check", "answer"); fault.StatusOf(err) != fault.Failed || !strings.Contains(err.Error(), "neither a yes nor a no") {
			t.Errorf("%s gave %q, %v", result, got, err)
		}
	}
}
