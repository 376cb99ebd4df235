package cli

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/yamldoc"
)

var update = flag.Bool("update", false, "write the pages of docs/reference anew")

const updateCommand = "go test ./internal/cli -run Reference -update"

// TestReference keeps each page of docs/reference equal to what the code says.
func TestReference(t *testing.T) {
	for name, write := range map[string]func(*testing.T, *page){
		"commands":      commandsPage,
		"settings":      settingsPage,
		"providers":     providersPage,
		"recipe-keys":   recipeKeysPage,
		"ready-recipes": readyRecipesPage,
		"tools":         toolsPage,
		"lua":           luaPage,
		"action":        actionPage,
		"json":          jsonPage,
	} {
		t.Run(name, func(t *testing.T) {
			var p page
			fmt.Fprintf(&p, "*This page is generated from the code, by `%s`.*\n", updateCommand)
			write(t, &p)
			file := filepath.Join("../../docs/reference", name+".md")
			if *update {
				if err := os.WriteFile(file, p.Bytes(), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if have, err := os.ReadFile(file); err != nil || string(have) != p.String() {
				t.Errorf("docs/reference/%s.md is out of date: run %s", name, updateCommand)
			}
		})
	}
}

// page is a Markdown file that is being written.
type page struct{ bytes.Buffer }

// add writes a paragraph or a heading, unless it is empty.
func (p *page) add(markdown string) {
	if markdown != "" {
		p.WriteString("\n" + markdown + "\n")
	}
}

// table writes a table, unless it has no rows.
func (p *page) table(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{"| " + strings.Join(headings, " | ") + " |", strings.Repeat("|---", len(headings)) + "|"}
	for _, row := range rows {
		line := "|"
		for _, cell := range row {
			line += " " + strings.NewReplacer("|", `\|`, "\n", " ").Replace(cell) + " |"
		}
		lines = append(lines, line)
	}
	p.add(strings.Join(lines, "\n"))
}

// prose keeps Markdown from reading a text of the code as markup, except for its code spans.
func prose(text string) string {
	return regexp.MustCompile("`[^`]*`|[*<$\\\\]").ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '`' {
			return found
		}
		return `\` + found
	})
}

func sentence(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return prose(strings.TrimSuffix(text, ".") + ".")
}

// code returns the texts that are not empty as code spans, with commas between them.
func code(texts ...string) string {
	var spans []string
	for _, text := range texts {
		if text != "" {
			spans = append(spans, "`"+text+"`")
		}
	}
	return strings.Join(spans, ", ")
}

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

// newRoot returns the commands as a user with no settings has them.
func newRoot(t *testing.T, stdout *bytes.Buffer) *cobra.Command {
	home := app.FindHome([]string{"PRAISON_HOME=" + t.TempDir()})
	c := &cli{terminal: newTerminal(home.Environ), home: home}
	c.stdout = stdout
	return c.root()
}

// reported returns what a command prints with --json.
func reported(t *testing.T, args ...string) gjson.Result {
	var stdout bytes.Buffer
	root := newRoot(t, &stdout)
	root.SetArgs(append(args, "--json"))
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Fatalf("%s: %v", args, err)
	}
	return gjson.ParseBytes(stdout.Bytes())
}

// leaves returns the commands that do something, without the groups that hold them.
func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	if !cmd.HasAvailableSubCommands() || cmd.Name() == "completion" {
		return []*cobra.Command{cmd}
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, leaves(sub)...)
		}
	}
	return all
}

func commandsPage(t *testing.T, p *page) {
	p.add("# Commands and flags\n\n`praison COMMAND --help` shows the same. [Running a recipe](../commands.md) explains input, output and exit status.")
	commands := leaves(newRoot(t, nil))
	var index [][]string
	for _, cmd := range commands {
		name := strings.TrimPrefix(cmd.CommandPath(), "praison ")
		index = append(index, []string{fmt.Sprintf("[%s](#%s)", name, strings.ReplaceAll(name, " ", "-")), sentence(cmd.Short)})
	}
	p.table([]string{"Command", "What it does"}, index)
	for _, cmd := range commands {
		p.add("## " + strings.TrimPrefix(cmd.CommandPath(), "praison "))
		p.add(code(strings.TrimSuffix(cmd.UseLine(), " [flags]")))
		p.add(sentence(cmp.Or(cmd.Long, cmd.Short)))
		p.add("```sh\n" + regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Example, "") + "\n```")
		var rows [][]string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				rows = append(rows, flagRow(flag))
			}
		})
		p.table([]string{"Flag", "Meaning"}, rows)
	}
}

func flagRow(flag *pflag.Flag) []string {
	value, usage := pflag.UnquoteUsage(flag)
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	switch {
	case value != "" && flag.NoOptDefVal != "":
		name += "[=" + value + "]"
	case value != "":
		name += " " + value
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return []string{code(name), prose(usage)}
}

func settingsPage(t *testing.T, p *page) {
	p.add("# Settings\n\nEach setting is a key of `config.yaml`. In capitals and after `PRAISON_`, it is also a variable, as in `PRAISON_MAX_COST`.\n" +
		"[Settings](../settings.md) says which of them wins, and [providers](providers.md) has the keys `providers` and `prices`.")
	run, _, err := newRoot(t, nil).Find([]string{"recipe", "run"})
	if err != nil {
		t.Fatal(err)
	}
	rows := [][]string{{"`model`", "", "", "the model of agents that name none"}}
	for _, row := range new(settings).table() {
		var name string
		if flag := run.Flags().Lookup(strings.ReplaceAll(row.key, "_", "-")); flag != nil {
			name = "--" + flag.Name
		}
		rows = append(rows, []string{code(row.key), code(name), code(row.preset), prose(row.meaning)})
	}
	p.table([]string{"Key", "Flag", "Default", "Meaning"}, rows)
}

func providersPage(t *testing.T, p *page) {
	p.add("# Providers\n\nA [model](../models.md) is named `provider/name`. Of several variables, the first that is set counts.")
	var rows [][]string
	for _, provider := range llm.BuiltinProviders() {
		key, address := code(provider.Keys...), cmp.Or(code(provider.Address), "none")
		if provider.KeyOptional {
			key += " (optional)"
		}
		if provider.Regional {
			address = "[from the region](../models.md#cloud-providers)"
		}
		if provider.Free {
			address += " (counts as free)"
		}
		rows = append(rows, []string{code(provider.Name, provider.Alias), key, address, code(provider.AddressVariables...)})
	}
	p.table([]string{"Provider", "Key", "Default address", "Variables for the address"}, rows)
	p.add("## An entry of providers\n\nAn entry of `providers` in `config.yaml` adds a provider, or changes the built-in one of its name. The environment comes first.")
	p.table([]string{"Key", "Meaning"}, keysOf(t, "llm.Provider", "mapstructure", nil))
	p.add("## An entry of prices")
	p.table([]string{"Key", "Meaning"}, keysOf(t, "llm.Price", "mapstructure", nil))
}

func recipeKeysPage(t *testing.T, p *page) {
	p.add("# Recipe keys\n\nThese are the keys of `agents.yaml`, as `praison recipe schema` gives them to an editor. Keys in one row mean the same.\n" +
		"[Recipes](../recipes.md) and [flow](../flow.md) have examples.")
	schema := gjson.ParseBytes(recipe.Schema())
	names := slices.DeleteFunc(texts(schema.Get("definitions.@keys")), func(name string) bool {
		return !propertiesOf(schema.Get("definitions." + name)).Exists()
	})
	first := []string{"agent", "step"}
	names = append(first, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(first, name) })...)
	section := func(title string, shape gjson.Result) {
		var meanings []string
		keys := map[string][]string{}
		for key, property := range propertiesOf(shape).ForEach {
			meaning := prose(property.Get("description").Str)
			if values := texts(property.Get("enum")); values != nil {
				meaning += " One of " + code(values...) + "."
			}
			for _, name := range names {
				if strings.Contains(property.Raw, `"#/definitions/`+name+`"`) {
					meaning += fmt.Sprintf(" See [%s](#%[1]s).", name)
				}
			}
			if keys[meaning] = append(keys[meaning], key.Str); len(keys[meaning]) == 1 {
				meanings = append(meanings, meaning)
			}
		}
		var rows [][]string
		var inert string
		for _, meaning := range meanings {
			if meaning == "Accepted, and has no effect." {
				inert = "These keys are accepted and have no effect: " + code(keys[meaning]...) + "."
			} else {
				rows = append(rows, []string{code(keys[meaning]...), meaning})
			}
		}
		p.add("## " + title)
		p.table([]string{"Key", "Meaning"}, rows)
		p.add(inert)
	}
	section("Top level", schema)
	for _, name := range names {
		section(name, schema.Get("definitions."+name))
	}
}

// propertiesOf returns the keys of a shape that is a map, or that has a map as its long form.
func propertiesOf(shape gjson.Result) gjson.Result {
	if own := shape.Get("properties"); own.Exists() {
		return own
	}
	return shape.Get("anyOf.#.properties|0")
}

func readyRecipesPage(t *testing.T, p *page) {
	p.add("# Variables of the ready recipes\n\nGive each with `--var NAME=VALUE` or `--var-file NAME=PATH`. [Ready recipes](../ready-recipes.md) has examples.")
	for _, ready := range reported(t, "recipe", "list").Array() {
		name := ready.Get("name").Str
		p.add("## " + name)
		p.add(sentence(ready.Get("description").Str))
		var rows [][]string
		for _, variable := range reported(t, "recipe", "info", "ready:"+name).Get("variables").Array() {
			meaning, preset := sentence(variable.Get("description").Str), code(variable.Get("default").String())
			if choices := texts(variable.Get("choices")); choices != nil {
				meaning += " One of " + code(choices...) + "."
			}
			if list := gjson.Parse(variable.Get("default").String()); list.IsArray() {
				preset = code(texts(list)...)
			}
			if variable.Get("required").Bool() {
				preset = "required"
			}
			rows = append(rows, []string{code(variable.Get("name").Str), meaning, preset})
		}
		p.table([]string{"Variable", "Meaning", "Default"}, rows)
	}
}

func toolsPage(t *testing.T, p *page) {
	p.add("# Built-in tools\n\nThese are the texts that the model reads. [Tools](../tools.md) says how an agent gets a tool.")
	all := reported(t, "tools", "list")
	for _, tool := range all.Array() {
		if tool.Get("alias_of").Str != "" {
			continue
		}
		name, required := tool.Get("name").Str, texts(tool.Get("parameters.required"))
		p.add("## " + name)
		p.add(prose(tool.Get("description").Str))
		if aliases := texts(all.Get(`#(alias_of=="` + name + `")#.name`)); aliases != nil {
			p.add("Other names: " + code(aliases...) + ".")
		}
		var rows [][]string
		for argument, property := range tool.Get("parameters.properties").ForEach {
			kind := cmp.Or(code(texts(property.Get("enum"))...), strings.Join(texts(property.Get("type")), " or "))
			if slices.Contains(required, argument.Str) {
				kind += ", required"
			}
			rows = append(rows, []string{code(argument.Str), kind, prose(property.Get("description").Str)})
		}
		p.table([]string{"Argument", "Type", "Meaning"}, rows)
	}
}

func actionPage(t *testing.T, p *page) {
	doc, err := yamldoc.Read(os.DirFS("../.."), "action.yml", "action.yml")
	if err != nil {
		t.Fatal(err)
	}
	p.add("# The action's inputs and outputs\n\n[GitHub Actions](../github-actions.md) has an example.")
	action := gjson.ParseBytes(doc.Root().JSON())
	for _, heading := range []string{"Input", "Output"} {
		var rows [][]string
		for name, entry := range action.Get(strings.ToLower(heading) + "s").ForEach {
			meaning := sentence(entry.Get("description").Str)
			if entry.Get("required").Bool() {
				meaning += " Required."
			}
			if preset := entry.Get("default"); preset.Exists() {
				meaning += " Default: " + code(preset.String())
			}
			rows = append(rows, []string{code(name.Str), meaning})
		}
		p.table([]string{heading, "Meaning"}, rows)
	}
}

func jsonPage(t *testing.T, p *page) {
	p.add("# Statuses and JSON formats\n\nThis is what `--json` prints and what [the journal](../journal.md) holds. A key that is marked optional is left out when it is empty or zero.")
	p.add("## Statuses")
	var rows [][]string
	for _, status := range constantsOf(t, "fault.Status") {
		rows = append(rows, []string{fmt.Sprint(fault.Status(status[0]).ExitCode()), code(status[0]), status[1]})
	}
	p.table([]string{"Exit", "Status", "Meaning"}, rows)
	sections := []section{
		{"Result of a run", "runner.Result", "`recipe run --json` prints this."},
		{"Output of a step", "flow.StepResult", ""},
		{"Metrics", "runner.Metrics", ""},
		{"Usage", "llm.Usage", ""},
		{"Changed file", "changes.File", ""},
		{"Waiting", "runner.Waiting", ""},
		{"Question", "flow.Question", ""},
		{"Past run", "report.Summary", "`runs show --json` prints this, and `runs list --json` a list of them without `steps`."},
		{"Step of a past run", "report.Step", ""},
		{"Rows of a past run", "report.Rows", ""},
		{"Event", "journal.Event", "Each line of a journal is an event of one of the [types](#event-types) below."},
		{"Event types", "journal.Type", ""},
		{"Start", "runner.Start", "This is the `data` of `run.start`."},
		{"Input", "runner.Given", "This is the `data` of `run.input`."},
		{"Reply", "llm.Reply", "This is the `data` of `model.reply`."},
		{"Message", "llm.Message", ""},
		{"Call", "wire.Call", ""},
		{"End of a call", "agent.CallEnd", "This is the `data` of `tool.end`."},
		{"Verdicts of a call", "agent.CallStatus", ""},
	}
	for _, s := range sections {
		p.add("## " + s.title)
		p.add(s.intro)
		p.table([]string{"Key", "Meaning"}, keysOf(t, s.typeName, "json", sections))
		values := constantsOf(t, s.typeName)
		for _, row := range values {
			row[0] = code(row[0])
		}
		p.table([]string{"Value", "Meaning"}, values)
	}
}
