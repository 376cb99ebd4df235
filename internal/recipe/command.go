package recipe

import (
	"maps"
	"slices"
	"strings"
	"time"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Command is a line for the shell that the recipe's author wrote. Values reach it only as variables and as its input.
type Command struct {
	Line       string
	Env        map[string]template.Text
	Cwd, Stdin template.Text
	Timeout    time.Duration // 0 is the recipe's tool_timeout
}

func (c *Command) texts() []template.Text {
	texts := []template.Text{c.Cwd, c.Stdin}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		texts = append(texts, c.Env[name])
	}
	return texts
}

// RunsCommands reports whether one of the recipe's own steps has a Command.
func (r *Recipe) RunsCommands() bool {
	return !walk(r.Steps, func(step *Step) bool { return step.Run == nil && (step.Task == nil || step.Task.Checks == nil) })
}

// command reads run and the keys beside it.
func (d *decoder) command(f *yamldoc.Fields) *Command {
	return &Command{Line: d.commandLine(f.Need("run")), Env: d.commandEnv(f.Get("env")),
		Cwd: d.text(f.Get("cwd")), Stdin: d.text(f.Get("stdin")), Timeout: f.Get("timeout").Duration()}
}

// checks reads a step's check: a command or a list of them, each a line or a map with run. The step's env is for them all.
func (d *decoder) checks(f *yamldoc.Fields) (checks []*Command) {
	list, env := f.Get("check"), f.Get("env")
	shared := d.commandEnv(env)
	for _, item := range list.List() {
		check := &Command{Env: maps.Clone(shared)}
		if item.IsMap() {
			own := item.Fields()
			read := d.command(own)
			maps.Copy(check.Env, read.Env)
			read.Env, check = check.Env, read
			d.done(own, "a check")
		} else {
			check.Line = d.commandLine(item)
		}
		checks = append(checks, check)
	}
	if checks == nil && list.Present() {
		_ = list.Errorf("check has no command")
	} else if checks == nil && env.Exists() {
		_ = env.Errorf("env is for the commands of run and check, and this step has neither")
	}
	return checks
}

func (d *decoder) commandLine(n yamldoc.Node) string {
	line := d.shellCommand(n, "the step").Preview(template.None)
	if strings.TrimSpace(line) == "" && n.Present() && !n.IsList() && !n.IsMap() {
		_ = n.Errorf("the command is empty")
	}
	return line
}

func (d *decoder) commandEnv(n yamldoc.Node) map[string]template.Text {
	env := map[string]template.Text{}
	for _, entry := range n.Entries() {
		env[entry.Key()] = d.text(entry)
	}
	return env
}

// shellCommand reads a text that a shell will run. No value may land in it, for the shell would run that too.
func (d *decoder) shellCommand(n yamldoc.Node, envOwner string) template.Text {
	text := template.Text{Source: n.Text()}
	for _, ref := range text.Refs() {
		isVariable := d.isVariable(ref.Name) || ref.Name == "item"
		if ref.Optional && (!isVariable || strings.HasSuffix(text.Source[:ref.Offset], "$") && ref.Raw[1] != '{') {
			continue
		}
		env := strings.ToUpper(strings.ReplaceAll(strings.Join(append([]string{ref.Name}, ref.Path...), "_"), "-", "_"))
		_ = d.errorAt(d.find(n.Pos(), ref.Raw), "%s cannot stand in a command, where the shell would run its value", ref.Raw).
			WithHint(`add env: {ARG_%s: "%s"} to %s, and write "$ARG_%[1]s" in the command`, env, ref.Raw, envOwner)
	}
	return template.Literal(text.Preview(template.None))
}
