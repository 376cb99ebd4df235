package recipe

import (
	"slices"
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// ability is a feature of PraisonAI's or CrewAI's agents, made of built-in tools and the words that have an agent use them.
type ability struct {
	tools        []Name
	instructions string
}

func newAbility(key yamldoc.Node, instructions string, tools ...string) ability {
	made := ability{instructions: instructions}
	for _, tool := range tools {
		made.tools = append(made.tools, Name{tool, key.KeyPos()})
	}
	return made
}

// abilitiesOf reads the keys memory and planning.
func (d *decoder) abilitiesOf(memory, planning yamldoc.Node) (all []ability) {
	if memory.IsMap() && !memory.IsOff() {
		d.warn(memory.KeyPos(), "write memory: true", "the settings of %s have no effect: memories go into praison's store, and belong to this recipe", memory.Key())
	}
	if memory.IsMap() && !memory.IsOff() || !memory.IsMap() && memory.Bool() {
		all = append(all, newAbility(memory, "Search your memory for what earlier runs found, and store what later runs should know.", "search_memory", "store_memory"))
	}
	if planning.Bool() {
		all = append(all, newAbility(planning, "First write your plan as todos, then work through them.", "todo_add", "todo_update"))
	}
	return all
}

// forAll reads memory and planning for every agent that is still to be read.
func (d *decoder) forAll(memory, planning yamldoc.Node) {
	d.abilities = append(d.abilities, d.abilitiesOf(memory, planning)...)
}

// kind reads the key that names one of PraisonAI's agent classes.
func (d *decoder) kind(a *Agent, f *yamldoc.Fields) []ability {
	switch kind := f.Get("agent"); strings.ToLower(kind.Text()) {
	case "", "agent":
	case "visionagent":
		return []ability{newAbility(kind, "Open an image with read_file to look at it.", "read_file")}
	case "codeagent":
		return []ability{newAbility(kind, "Run code with execute_command.", "execute_command")}
	case "ocragent":
		// Its llm names a service that only takes documents.
		d.unused(f.Peek("llm"), "choose the model with --model, or with the recipe's own llm", "an OCRAgent reads with the recipe's chat model, so its llm has no effect")
		a.LLM, a.transcribes = d.model, true
		return []ability{newAbility(kind, "Open a file with read_file, and an address with web_crawl. Read on to its end.", "read_file", "web_crawl")}
	default:
		a.refused = true
		f.Accept("audio", "video", "style")
		_ = kind.Errorf("agent: %s is not supported", kind.Text()).
			WithHint("an agent here is a chat model; write a tool that calls that API, and run it in a tool step")
	}
	return nil
}

// gain gives the agent abilities. Their tools stay with it in a task that lists its own.
func (a *Agent) gain(abilities []ability) {
	for _, each := range abilities {
		if !strings.Contains(a.Instructions.Source, each.instructions) {
			a.Instructions.Source = strings.TrimSpace(a.Instructions.Source + "\n" + each.instructions)
		}
		a.implied = append(a.implied, each.tools...)
	}
	a.Tools = a.withImplied(a.Tools)
}

// withImplied adds to a list of tools those of the agent's abilities, and delegate_task if it has coworkers.
func (a *Agent) withImplied(tools []Name) []Name {
	implied := a.implied
	if len(a.Coworkers) > 0 {
		implied = append(slices.Clip(implied), Name{delegateTool, a.Pos})
	}
	for _, tool := range implied {
		if !slices.Contains(plainNames(tools), tool.Name) {
			tools = append(slices.Clip(tools), tool)
		}
	}
	return tools
}

// transcription reads the step of an OCRAgent, whose action is the name of a method and no prompt.
func (d *decoder) transcription(task *Task, f *yamldoc.Fields) {
	source := d.text(f.Get("source"))
	for _, name := range []string{"source", "url", "document"} {
		if source.Source == "" && d.recipe.declared[name] != nil {
			source = template.Text{Source: "{{" + name + "}}", Pos: task.Action.Pos}
		}
	}
	if source.Source == "" {
		source = task.Action
	}
	source.Source = "Give the whole text of this document as Markdown, and nothing else: " + source.Source
	task.Action, task.Sees, task.ToolChoice = source, SeesNamed, "required"
}
