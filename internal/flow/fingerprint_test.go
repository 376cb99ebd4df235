package flow

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"praison/internal/recipe"
	"praison/internal/tools"
)

const fingerprinted = `
variables: {base: warm, tone: "very {{base}}", wide: 1}
agents:
  a: {role: Writer, max_iter: 3, llm: {model: m, temperature: 0, max_tokens: 100}, tools: [read_file]}
  b: {role: Judge}
steps:
  - {name: draft, agent: a, action: "Write, {{tone}}", max_retries: 1}
  - {name: twice, agent: b, action: Edit, repeat: {max_iterations: 2}}
  - {name: look, tool: own, args: {limit: 3}}
  - {name: inner, include: {recipe: ../s, variables: {size: small}}}
  - {name: rate, agent: b, action: Rate, output_json: {type: object, properties: {stars: {type: integer}}}}
#end
`

// edited loads the recipe with one text replaced, in its files or in its tools.
func edited(t *testing.T, old, new string) *Program {
	t.Helper()
	edit := func(text string) string { return strings.ReplaceAll(text, old, new) }
	r, err := recipe.LoadFS(fstest.MapFS{
		"r/agents.yaml": {Data: []byte(edit(fingerprinted))},
		"r/tools.py":    {Data: []byte(edit("# a helper"))},
		"s/agents.yaml": {Data: []byte(edit("agents: {c: }\nsteps: [{name: one, agent: c, action: 'Cut {{size}}'}, {name: two, agent: c, action: 'Publish {{wide}}'}]"))},
	}, "r")
	if err != nil {
		t.Fatal(err)
	}
	programs := map[*recipe.Recipe]*Program{}
	for _, member := range r.WithIncluded() {
		programs[member] = &Program{Recipe: member, Included: programs, Tools: map[string][]*tools.Tool{
			"read_file": {{Name: "read_file", Source: tools.FromBuiltin, Description: edit("Our words."), Schema: tools.Fixed(nil)}},
			"own":       {{Name: "own", Source: tools.FromRecipe, Description: edit("Their words."), Schema: tools.Fixed(nil)}},
		}}
	}
	return programs[r]
}

func TestWhichStepAnEditReaches(t *testing.T) {
	before := edited(t, "#end", "")
	for _, c := range []struct {
		old, new, first string
		sameResult      bool
	}{
		{"\nsteps:", "\n\n# moved down\nsteps:", "", true},
		{"Our words.", "Other words.", "", true},
		{"max_iter: 3", "max_iter: 9", "", true},
		{"max_tokens: 100", "max_tokens: 900", "", true},
		{"max_retries: 1", "max_retries: 5", "", true},
		{"#end", "fail_if: rate_output.stars < 2", "", false},
		{"#end", "  - {name: last, agent: b, action: 'Say {{rate_output.stars}}'}", "", false},
		{"base: warm", "base: cold", "draft", false},
		{"wide: 1", "wide: 2", "inner/two", false},
		{"wide: 1", "wide: 1, unread: 2", "", false},
		{"max_iterations: 2", "max_iterations: 3", "look", false},
		{"Writer", "Poet", "draft", false},
		{"temperature: 0, ", "", "draft", false},
		{"[read_file]", "[]", "draft", false},
		{"max_retries: 1", "max_retries: 1, allow_failure: true", "twice", false},
		{"max_retries: 1", "max_retries: 1, skip_on_failure: true", "twice", false},
		{"limit: 3", "limit: 4", "look", false},
		{"Their words.", "Other words.", "look", false},
		{"# a helper", "# another", "look", false},
		{"size: small", "size: large", "inner", false},
		{"Publish", "Print", "inner/two", false},
		{"integer", "number", "rate", false},
	} {
		now := edited(t, c.old, c.new)
		first, _, err := Stale(before.Marks(), now.Marks(), "", false)
		if same := now.Fingerprint() == before.Fingerprint(); err != nil || first != c.first || same != c.sameResult {
			t.Errorf("%q to %q: runs again from %q, and the fingerprint is the same: %v (%v)", c.old, c.new, first, same, err)
		}
	}
}

// Users' journals hold these. If this test fails, leave the new key out when it is not set, or raise markVersion.
func TestMarksOfThisVersionStayTheSame(t *testing.T) {
	var got []string
	for _, mark := range edited(t, "#end", "").Marks() {
		got = append(got, mark.Hash[:6])
	}
	if want := []string{"ce13fb", "fcbd27", "d0c959", "8e6259", "1123fc", "bc5c60", "fc8379", "24c0c5"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDigestCoversLimitsAndCode(t *testing.T) {
	digest := func(old, new string) string {
		digest, err := Digest(edited(t, old, new).Recipe)
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	same := digest("#end", "# a comment")
	for old, new := range map[string]string{"#end": "", "max_iter: 3": "max_iter: 4", "# a helper": "# another", "Publish": "Print", "Judge": "Critic",
		"\nsteps:\n": "\npermissions: {git: true}\nsteps:\n"} {
		if changed := digest(old, new) != same; changed != (new != "") {
			t.Errorf("%q to %q: changed is %v", old, new, changed)
		}
	}
}
