package yamldoc

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestAColonIsToldFromAPlaceholder(t *testing.T) {
	for source, hint := range map[string]string{
		"action: Summarise this: {{topic}}":                "a colon inside a text",
		"- action: Summarise: it":                          "a colon inside a text",
		"action: Summarise this:":                          "a colon inside a text",
		"action: Read {{page}}, then say: {{what}}":        "a colon inside a text",
		"action: Read it.\n  Then say: {{what}}":           "a colon inside a text",
		"- Summarise this: {{topic}} in a line":            "a colon inside a text",
		"- {agent: a, action: Summarise this: {{topic}}}":  "a colon inside a text",
		"action: {{topic}} in a line":                      "starts with a placeholder",
		"- {agent: a, action: {{topic}} in a line, x: y}":  "starts with a placeholder",
		"steps:\n  - agent: a\n      action: Summarise it": "indentation",
	} {
		_, err := Read(fstest.MapFS{"a.yaml": {Data: []byte(source + "\n")}}, "a.yaml", "a.yaml")
		if err == nil || !strings.Contains(err.Error(), hint) {
			t.Errorf("%q gives %v", source, err)
		}
	}
}
