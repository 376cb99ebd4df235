package guard

import (
	"encoding/json"
	"strings"
	"testing"
)

// The tokens are put together here, so that no scanner takes this file for a leak.
var (
	githubToken = "ghp_" + strings.Repeat("a1B2", 9)
	keyLine     = strings.Repeat("MIIEvQ+/", 8)
)

func TestMaskTokens(t *testing.T) {
	const begin, end = "-----BEGIN RSA PRIVATE " + "KEY-----", "-----END RSA PRIVATE " + "KEY-----"
	for text, want := range map[string]string{
		"token:\n" + githubToken + ".":                                                    "token:\n#.",
		"<b>" + githubToken + "</b>":                                                      "<b>#</b>",
		"id = AKIA" + "IOSFODNN7EXAMPLE":                                                  "id = #",
		"sk-ant-" + strings.Repeat("api03-Zz", 5) + " next":                               "# next",
		"postgres://app:hunter2@db/x redis://:p@s&s@cache:1":                              "postgres://app:#@db/x redis://:#@cache:1",
		"jdbc:mysql://h/db?user=a&password=hunter2&ssl=1":                                 "jdbc:mysql://h/db?user=a&password=#&ssl=1",
		"https://" + strings.Repeat("a1B2", 6) + "@index/simple":                          "https://#@index/simple",
		"https://" + strings.Repeat("f0", 20) + ":x-oauth-basic@h":                        "https://#:x-oauth-basic@h",
		"amqp://a:one@h,amqp://b:two@h":                                                   "amqp://a:#@h,amqp://b:#@h",
		"https://x:" + githubToken + "@github.com/a":                                      "https://x:#@github.com/a",
		"key: |\n  " + begin + "\n  " + keyLine + "\n  Zm9v==\n  " + end + "\n" + keyLine: "key: |\n  " + begin + "\n  #\n  #\n  " + end + "\n" + keyLine,
	} {
		want = strings.ReplaceAll(want, "#", Mask)
		if got := MaskTokens(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(MaskTokens(string(encoded))), &decoded); err != nil || decoded != want {
			t.Errorf("as JSON, %q became %q, want %q (%v)", text, decoded, want, err)
		}
	}
}

func TestMaskTokensLeavesOrdinaryText(t *testing.T) {
	for _, text := range []string{
		"task-" + strings.Repeat("a1", 20), "sk-learn-is-a-library-with-a-very-long-name-indeed", "ASIAPACIFICREGIONSUMS",
		"ghp_" + strings.Repeat("x", 36), "npm_config_registry", "https://example.com:8443/a@b", "ssh://git@host/x",
		"https://a-company-with-a-long-name@dev.example.com/x",
		"postgres://user:password@localhost", "mysql://u:${DB_PASS}@h mysql://u:$DB_PASS@h", `"%s://%s:%s@%s"`,
		`connect(password=secret), "?password=" + p`,
		"http://host:8080,ann@example.com", "postgres://app:" + Mask + "@db",
	} {
		if got := MaskTokens(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestMaskTokensFindsEveryKind(t *testing.T) {
	for _, kind := range tokenKinds {
		if token := kind.prefix + strings.Repeat("A2", kind.shortest)[:kind.shortest]; MaskTokens(token) != Mask {
			t.Errorf("%s is not masked", token)
		}
	}
}

func BenchmarkMaskTokens(b *testing.B) {
	text := strings.Repeat("Ask the shop whether https://example.com/orders?page=2 still passes the gateway's checks.\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		MaskTokens(text)
	}
}

func FuzzMaskTokens(f *testing.F) {
	f.Add("a://b:c@d\n" + githubToken + " PRIVATE KEY-----\n" + keyLine)
	f.Fuzz(func(t *testing.T, text string) {
		if masked := MaskTokens(text); strings.Count(masked, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q became %q", text, masked)
		}
		if encoded, _ := json.Marshal(text); !json.Valid([]byte(MaskTokens(string(encoded)))) {
			t.Errorf("%s is no longer JSON", encoded)
		}
	})
}
