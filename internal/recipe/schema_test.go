package recipe

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"praison/internal/tools"
	"praison/internal/yamldoc"
	"praison/recipes"
)

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	taken := map[string][]string{}
	l := &loader{onKeys: func(what string, keys []string) {
		name := what[strings.LastIndex(what, " ")+1:]
		taken[name] = append(taken[name], keys...)
	}}
	if _, err := l.load(location{path: "testdata/everything"}); err != nil {
		t.Fatal(err)
	}
	// The forms whose keys stand beside another form's.
	l.embedded = files("r/agents.yaml", "agents: {a: {knowledge: {sources: a}, embedding: {model: m}}}\nsteps: [a, {if: output, then: a}, {run: ls}, {ask: why}, {agent: a, check: {run: ls}}]")
	if _, err := l.load(location{path: "r"}); err != nil {
		t.Fatal(err)
	}
	taken["metadata"] = slices.DeleteFunc(taken["metadata"], func(key string) bool { return key == "author" })

	schema := gjson.ParseBytes(Schema())
	described := map[string][]string{"recipe": keysOf(schema.Get("properties"))}
	for name, definition := range schema.Get("definitions").ForEach {
		for _, form := range append(definition.Get("anyOf").Array(), definition) {
			if keys := keysOf(form.Get("properties")); keys != nil {
				described[name.Str] = keys
			}
		}
	}
	equalTo(t, slices.Sorted(maps.Keys(described)), slices.Sorted(maps.Keys(taken)))
	for name, keys := range taken {
		slices.Sort(keys)
		equalTo(t, append(described[name], name), append(slices.Compact(keys), name))
	}
}

func schemaVerdict(t *testing.T, text string) error {
	t.Helper()
	checker, err := tools.NewChecker(Schema())
	if err != nil {
		t.Fatal(err)
	}
	doc, err := yamldoc.Parse("agents.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return checker.Check(doc.Root().JSON())
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	everything, _ := os.ReadFile("testdata/everything/agents.yaml")
	if err := schemaVerdict(t, string(everything)); err != nil {
		t.Error(err)
	}
	for _, bad := range []string{
		"agents: {a: {gaol: x}}", "agents: {a: {max_iter: 0}}", "agents: {a: }\nsteps: [{agent: a, loop: {ovr: x}}]",
		"agents: {a: }\nprocess: random", "agents: {a: {llm: {temperature: 7}}}",
	} {
		if _, err := loadText(bad); err == nil || schemaVerdict(t, bad) == nil {
			t.Errorf("both must refuse %q; the loader says %v", bad, err)
		}
	}
}

// A YAML block in the docs that has agents or roles is a whole recipe, and one that has only steps gets agents here.
func TestExamplesInTheDocsLoad(t *testing.T) {
	for _, page := range []string{"recipes.md", "flow.md", "placeholders.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
			example := block[1]
			if !regexp.MustCompile(`(?m)^(agents|roles):`).MatchString(example) {
				example += "agents: {writer: , reviewer: , researcher: , classifier: , engineer: , accountant: }\n"
			}
			var find Finder = func(ref string) (fs.FS, string, error) {
				if name, ready := strings.CutPrefix(ref, ReadyPrefix); ready {
					return recipes.FS(), name, nil
				}
				return nil, "", nil
			}
			_, err := find.Load(files("r/agents.yaml", example, "publish/agents.yaml", "agents: {a: }"), "r")
			if err != nil || schemaVerdict(t, example) != nil {
				t.Errorf("%s:\n%s\nloader: %v\nschema: %v", page, example, err, schemaVerdict(t, example))
			}
		}
	}
}

func TestRequireFieldsFollowsReferences(t *testing.T) {
	schema := `{"$defs":{"T":{"type":"object","properties":{"z":{},"a":{}}}},"type":"object",` +
		`"properties":{"topics":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/T"}},{"type":"null"}]}}}`
	got, err := RequireFields(json.RawMessage(schema), [][]string{{"*", "a"}, {"topics", "0", "z"}})
	if err != nil {
		t.Fatal(err)
	}
	equalTo(t, gjson.GetBytes(got, `\$defs.T`).Raw, `{"type":"object","properties":{"z":{},"a":{}},"required":["a","z"]}`)
	equalTo(t, gjson.GetBytes(got, "required").Raw, `["topics"]`)
	_, err = RequireFields(got, [][]string{{"topic"}})
	wantError(t, err, `no field "topic"`, `did you mean "topics"`)
}
