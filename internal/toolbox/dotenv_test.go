package toolbox

import (
	"strings"
	"testing"
)

func TestDotEnvValues(t *testing.T) {
	for text, want := range map[string]string{
		"X=abc$DEF9":                  "abc$DEF9",
		"X=a#b":                       "a#b",
		"X=#b":                        "#b",
		"X=a #b #c":                   "a",
		"X= # none yet":               "",
		"X=\nY=1":                     "",
		"# a\r\n export X = a b \r\n": "a b",
		`X=C:\new`:                    `C:\new`,
		`X="a\n\"b\"" # c`:            "a\n\"b\"",
		"X='one\n${Y} two'":           "one\n${Y} two",
		`X={"a": "it's"}`:             `{"a": "it's"}`,
		"Y_1=1\nX=${Y_1}${Y_2:-2}":    "12",
	} {
		vars, err := parseDotEnv(text, ".env")
		if got, set := vars["X"]; err != nil || !set || got != want {
			t.Errorf("%q gave %q, %v", text, vars, err)
		}
	}
	for _, text := range []string{"A=1\nhunter2", "A=1\nX=\"hunter2\nB=2", "A=1\nX='a'hunter2"} {
		if _, err := parseDotEnv(text, ".env"); err == nil || !strings.Contains(err.Error(), ".env:2") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

func FuzzDotEnv(f *testing.F) {
	f.Add("pa$WORD #1")
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = parseDotEnv(value, ".env") // it must end, and not panic
		if strings.ContainsAny(value, "'\r") {
			return
		}
		if vars, err := parseDotEnv("X='"+value+"'", ".env"); err != nil || vars["X"] != value {
			t.Errorf("%q came back as %q, %v", value, vars["X"], err)
		}
	})
}
