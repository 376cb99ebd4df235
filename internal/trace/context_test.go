package trace

import (
	"strings"
	"testing"
)

const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

func TestParse(t *testing.T) {
	if got := Parse(parent, "a=b").Fields(); got["traceparent"] != parent || got["tracestate"] != "a=b" {
		t.Errorf("got %v", got)
	}
	if !Parse("01"+parent[2:]+"-more", "").Sampled {
		t.Error("a later version is not read")
	}
	for _, bad := range []string{"", parent + "-more", "ff" + parent[2:], strings.ToUpper(parent), parent[:53], parent[:36] + "0000000000000000-01"} {
		if Parse(bad, "") != (Context{}) {
			t.Errorf("%q is taken for a span", bad)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(parent, "a=b")
	f.Fuzz(func(t *testing.T, parent, state string) {
		c := Parse(parent, state)
		if fields := c.Fields(); Parse(fields["traceparent"], fields["tracestate"]) != c || strings.ContainsAny(c.State, "\r\n\x00") {
			t.Errorf("%+v does not come back", c)
		}
	})
}

func TestSampler(t *testing.T) {
	for sampler, want := range map[string][2]int{"always_on": {1000, 1000}, "parentbased_always_on": {1000, 0}, "traceidratio": {250, 0}, "always_off": {0, 0}} {
		s, err := readSettings(map[string]string{"OTEL_TRACES_EXPORTER": "otlp", "OTEL_TRACES_SAMPLER": sampler, "OTEL_TRACES_SAMPLER_ARG": "0.25"})
		if err != nil {
			t.Fatal(err)
		}
		for i, parent := range []Context{{}, Parse(parent[:53]+"00", "")} {
			sampled := 0
			for range 1000 {
				if (&Exporter{settings: s}).Begin(parent).Sampled {
					sampled++
				}
			}
			if sampled < want[i]-100 || sampled > want[i]+100 {
				t.Errorf("%s keeps %d of 1000 under %v", sampler, sampled, parent)
			}
		}
	}
}
