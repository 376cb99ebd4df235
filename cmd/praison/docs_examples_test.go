package main

import (
	"encoding/csv"
	"fmt"
	"go/parser"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"gopkg.in/yaml.v3"

	"praison/internal/testenv"
)

// TestDocsExamples follows each page from top to bottom, at a desk of its own.
func TestDocsExamples(t *testing.T) {
	help := readHelp(t)
	for _, p := range readManual(t) {
		if len(p.blocks) == 0 || strings.HasPrefix(p.name, "docs/reference/") { // TestDocsHelp checks those examples
			continue
		}
		t.Run(path.Base(p.name), func(t *testing.T) {
			t.Parallel()
			if isGuide(p) {
				followGuide(t, p)
				return
			}
			d := newDesk(t, help)
			for _, block := range p.blocks {
				t.Run("line"+strconv.Itoa(block.line), func(t *testing.T) { d.try(t, block) })
			}
		})
	}
}

func (d *desk) try(t *testing.T, block codeBlock) {
	// A block that starts with a path under my-recipe is that file, for the blocks after it.
	if name := regexp.MustCompile(`^(?:#|--) (my-recipe/\S+)\n`).FindStringSubmatch(block.text); name != nil {
		d.write(t, name[1], block.text)
	}
	folder := path.Base(t.Name())
	switch block.language {
	case "sh":
		d.tryScript(t, block.text)
	case "console":
		for _, command := range regexp.MustCompile(`(?m)^\$ (.*)`).FindAllStringSubmatch(block.text, -1) {
			d.tryScript(t, command[1])
		}
	case "yaml":
		d.tryYAML(t, folder, block.text)
	case "lua":
		d.tryLua(t, folder, block.text)
	case "python":
		d.tryPython(t, folder, block.text)
	case "markdown":
		d.write(t, folder+"/skills/example/SKILL.md", block.text)
		d.write(t, folder+"/agents.yaml", "steps: [{tool: skills_list}]")
		_, description, _ := strings.Cut(block.text, "description: ")
		mustHave(t, d.run(t, "praison recipe run ./"+folder), strings.Split(description, "\n")[0])
	case "json":
		d.tryJSON(t, block.text)
	case "csv":
		if _, err := csv.NewReader(strings.NewReader(block.text)).ReadAll(); err != nil {
			t.Error(err)
		}
	case "go":
		if _, err := parser.ParseExpr("func() {\n" + block.text + "}"); err != nil {
			t.Error(err)
		}
	case "text": // a sample of output
		if regexp.MustCompile(`(?m)^(\$ )?praison `).MatchString(block.text) {
			t.Error("a command belongs in an sh or console block, where it is run")
		}
	default:
		t.Errorf("there is no check for a block marked %q", block.language)
	}
}

func (d *desk) tryScript(t *testing.T, script string) {
	if regexp.MustCompile(`git |release-notes|ask-db`).MatchString(script) {
		d.run(t, d.read(t, "project.sh"))
	}
	d.run(t, script)
}

func (d *desk) tryJSON(t *testing.T, text string) {
	documents := []string{text}
	if !gjson.Valid(text) {
		documents = slices.Collect(strings.Lines(text))
	}
	for _, document := range documents {
		if !gjson.Valid(document) {
			t.Errorf("not JSON: %s", document)
		}
	}
	if args := gjson.Get(text, "mcpServers.praison.args"); args.Exists() {
		d.help.check(t, texts(args))
	}
}

// tryYAML tells by its keys what kind of file a block is, or is a part of.
func (d *desk) tryYAML(t *testing.T, folder, text string) {
	if strings.HasPrefix(text, "- ") {
		d.tryWorkflow(t, folder, text)
		return
	}
	keys := decodeYAML(t, text)
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return keys[name] != nil })
	}
	switch {
	case has("display_information"): // Slack's manifest
		commands := d.run(t, "echo /help | praison bot chat")
		for _, command := range regexp.MustCompile(`command: (/\w+)`).FindAllStringSubmatch(text, -1) {
			mustHave(t, commands, command[1]+" ")
		}
	case has("channels"):
		d.write(t, "bot.yaml", text)
		mustHave(t, d.run(t, "echo Hello | praison bot chat --channel telegram"), "approved")
	case has("providers"):
		d.write(t, folder+"/config.yaml", text)
		mustHave(t, d.run(t, "PRAISON_HOME=$PWD/"+folder+" praison doctor --offline"), fmt.Sprint(keys["model"]))
	case has("cases"):
		d.run(t, "praison recipe init "+folder)
		d.write(t, folder+"/tests/example.yaml", text)
		d.run(t, "praison recipe test ./"+folder+" 'example/*'")
	case has("replies", "expect", "files", "stubs"):
		if !has("replies") {
			text += d.rest(t, "parts/case.yaml", keys)
		}
		d.write(t, "support/tests/"+folder+".yaml", text)
		d.run(t, "praison recipe test ./support "+folder)
	default: // a recipe, which refuses any key that it does not know
		if !has("roles") {
			text += d.rest(t, "parts/agents.yaml", keys)
		}
		d.tryRecipe(t, folder, text)
	}
}

// rest returns those keys of a file of the desk that an example leaves out.
func (d *desk) rest(t *testing.T, file string, example map[string]any) string {
	rest := decodeYAML(t, d.read(t, file))
	maps.DeleteFunc(rest, func(key string, _ any) bool { return example[key] != nil })
	if len(rest) == 0 {
		return ""
	}
	text, err := yaml.Marshal(rest)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (d *desk) tryRecipe(t *testing.T, folder, text string) {
	d.write(t, folder+"/agents.yaml", text)
	d.write(t, folder+"/tools.lua", d.read(t, "support/tools.lua"))
	if needsNetwork(text) {
		d.run(t, "praison recipe validate ./"+folder)
		return
	}
	command := "praison recipe run ./" + folder + " --var task=3"
	for _, name := range texts(gjson.Get(d.run(t, "praison recipe info --json ./"+folder), "variables.#(required==true)#.name")) {
		command += " --var " + name + "=3"
	}
	if strings.Contains(text, "git ") {
		d.run(t, d.read(t, "project.sh"))
	}
	if strings.Contains(text, "ask:") {
		d.run(t, command+" || test $? = 8")
		command += " --resume last --answer yes"
	}
	mustHave(t, d.run(t, command+" --json"), `"status":"success"`)
}

func (d *desk) tryWorkflow(t *testing.T, folder, text string) {
	var steps []struct{ Run string }
	if err := yaml.Unmarshal([]byte(text), &steps); err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		d.run(t, step.Run)
	}
	testenv.Need(t, "actionlint")
	d.write(t, "tools/praison/action.yml", (&desk{dir: checkoutRoot}).read(t, "action.yml"))
	file := ".github/workflows/" + folder + ".yml"
	d.write(t, file, "on: issues\njobs:\n  example:\n    runs-on: ubuntu-24.04\n    steps:\n    "+strings.ReplaceAll(text, "\n", "\n    "))
	d.run(t, "git init -q; actionlint -shellcheck= "+file)
}

// tryLua calls each tool that a block declares, or else runs the block as a tool's body.
func (d *desk) tryLua(t *testing.T, folder, text string) {
	if !regexp.MustCompile(`(?m)^(function|tool) `).MatchString(text) {
		text = strings.Replace(d.read(t, "parts/body.lua"), "BODY", text, 1)
	}
	d.write(t, folder+"/tools.lua", text)
	d.callTools(t, folder)
}

// tryPython does the same, unless comments in the block name the keys of a step that uses it.
func (d *desk) tryPython(t *testing.T, folder, text string) {
	testenv.Need(t, "python3")
	d.write(t, folder+"/tools.py", text)
	var keys []string
	for _, comment := range regexp.MustCompile(`# (\w+: \w+)\n`).FindAllStringSubmatch(text, -1) {
		keys = append(keys, comment[1])
	}
	if keys == nil {
		d.callTools(t, folder)
		return
	}
	d.tryRecipe(t, folder, "agents: {writer: {}}\nsteps: [{action: Write., "+strings.Join(keys, ", ")+"}]")
}

// callTools calls a folder's own tools through test cases, in which stubs answer http.
func (d *desk) callTools(t *testing.T, folder string) {
	arguments := d.read(t, "parts/arguments.json")
	for _, tool := range gjson.Get(d.run(t, "praison tools list --json ./"+folder), `#(source=="recipe")#`).Array() {
		name, required := tool.Get("name").Str, texts(tool.Get("parameters.required"))
		args := gjson.Get(arguments, "{"+strings.Join(required, ",")+"}").Raw
		d.write(t, folder+"/tests/"+name+".yaml", fmt.Sprintf("tool: %s\nargs: %s\n%s", name, args, d.read(t, "parts/call.yaml")))
	}
	d.run(t, "praison recipe test ./"+folder)
}

func decodeYAML(t *testing.T, text string) (keys map[string]any) {
	if err := yaml.Unmarshal([]byte(text), &keys); err != nil {
		t.Fatal(err)
	}
	return keys
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}
