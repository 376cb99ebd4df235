package flow

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestGuardrailVerdicts(t *testing.T) {
	for result, want := range map[string]string{
		`true`:                               "answer",
		`null`:                               "answer",
		`{"ok":true,"error":null}`:           "answer",
		`[true,"better"]`:                    "better",
		`[true,{"n":1}]`:                     `{"n":1}`,
		`false`:                              "no: check said no",
		`[false,"short"]`:                    "no: short",
		`{"error":"short"}`:                  "no: short",
		`{"approved":false,"reason":"rude"}`: "no: rude",
		`{"ok":true,"valid":false}`:          `no: {"ok":true,"valid":false}`,
	} {
		got, err := verdictOf(gjson.Parse(result), "check", "answer")
		if err != nil {
			got = "no: " + err.Error()
		}
		if got != want {
			t.Errorf("%s gave %q, want %q", result, got, want)
		}
	}
}
