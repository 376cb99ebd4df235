package recipe

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/template"
)

// files takes names and texts in turn.
func files(pairs ...string) fstest.MapFS {
	all := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		all[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return all
}

func loadText(text string, others ...string) (*Recipe, error) {
	return LoadFS(files(append(others, "r/agents.yaml", text)...), "r")
}

func mustLoad(t *testing.T, text string, others ...string) *Recipe {
	t.Helper()
	r, err := loadText(text, others...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func equalTo[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func stepNames(r *Recipe) string {
	var names []string
	for step := range r.Walk {
		names = append(names, step.Name)
	}
	return strings.Join(names, " ")
}

func TestEveryConstruct(t *testing.T) {
	r, err := Load("testdata/everything")
	if err != nil {
		t.Fatal(err)
	}
	equalTo(t, stepNames(r), "plan loop writer parallel lead writer_2 route writer_3 lead_2 if glob repeat writer_4 sibling lead_3")
	equalTo(t, r.Warnings, nil)
	equalTo(t, r.ToolTimeout, 2*time.Minute)
	equalTo(t, r.Permissions, Permissions{Hosts: []string{"localhost"}, Network: true, Env: []string{"SERVICE_TOKEN"}})
	equalTo(t, r.MCP[0].Args, []string{"--port", "80"})
	equalTo(t, r.Compaction, Compaction{MaxToolTokens: 500, ToolTokens: map[string]int{"web_crawl": 100}})
	equalTo(t, plainNames(r.Requires.Packages), []string{"requests>=2,<3"})

	lead, writer := r.Agents[0], r.Agents[1]
	equalTo(t, plainNames(lead.Tools), []string{"read_file", "search_knowledge", "delegate_task"})
	equalTo(t, plainNames(writer.Tools), []string{"search_knowledge", "delegate_task"})
	equalTo(t, fmt.Sprint(writer.LLM.Model, *writer.LLM.Temperature, writer.LLM.MaxTokens, " ", writer.LLM.Fallback[0].Model), "gpt-4o-mini0 200 ollama/qwen3")
	equalTo(t, lead.MaxExecutionTime, 90*time.Second)

	schema := gjson.ParseBytes(r.Steps[0].Task.Schema)
	equalTo(t, schema.Get("required").Raw, `["parts","title"]`)
	equalTo(t, schema.Get("properties.parts.items.required").Raw, `["name"]`)
	equalTo(t, r.Steps[5].Repeat.Steps[0].Task.Context, []string{"plan"})
	equalTo(t, r.Steps[6].Include.Exports, []string{"link"})
	equalTo(t, len(r.WithIncluded()), 2)
}

func TestRolesRunInFileOrderAndSeeEarlierOutputs(t *testing.T) {
	r := mustLoad(t, `
shared: &shared {llm: small, tools: [a, "", ~, b, a]}
roles:
  z:
    <<: *shared
    llm: large
    backstory: Old hand.
    instructions: Be brief.
    tasks:
      write: {description: One}
      check: Two
  y:
    tasks:
      - {name: write, description: Three, context: [check]}
      - {description: Four, context: []}
`)
	equalTo(t, stepNames(r), "write check write_2 y")
	first := r.Steps[0].Task
	equalTo(t, first.Agent.LLM.Model, "large")
	equalTo(t, plainNames(first.Tools), []string{"a", "b"})
	equalTo(t, first.Agent.Instructions.Source, "Old hand.\n\nBe brief.")
	equalTo(t, r.Steps[0].Sets, []string{"z_output", "write_output"})
	var sees []Sees
	for _, step := range r.Steps {
		sees = append(sees, step.Task.Sees)
	}
	equalTo(t, sees, []Sees{SeesAll, SeesAll, SeesNamed, SeesNamed})
}

func TestForms(t *testing.T) {
	for text, want := range map[string]string{
		"agents: [{name: b}, {role: Writer}]":                                         "b Writer",
		"roles: {a: {tasks: {t: x}}}\nsteps: [{agent: a, action: y}]":                 "a",
		"agents: {a: }\ntasks: {one: {description: x}, two: {agent: a}}":              "one two",
		"agents: {a: }\nsteps: [a, {name: a, action: x}, {name: 'b/c', action: y}]":   "a_2 a b_c",
		"agents: {a: }\nsteps: [{loop: {over: xs, agent: a}}, {repeat: 2, agent: a}]": "loop a repeat a_2",
		"agents: {a: }\nsteps: [{loop: [1, 2], repeat: {until: ok}, agent: a}]":       "loop repeat a",
		"agents: {a: }\nsteps: [{loop: {over: xs}, include: other}]":                  "loop other",
		"agents: {a: {planning: false, function_calling_llm: {model: ''}}}":           "a",
		"roles: {a: {tasks: {t: x}}}\nincludes: [other, ./sub/x.yaml]":                "t other x",
		`roles: {a: {tasks: {p: {async_execution: true}, q: {async_execution: true},
          r: {async_execution: true, context: [p]}, s: }}}`: "parallel p q r s",
	} {
		equalTo(t, stepNames(mustLoad(t, text, "other/agents.yaml", "agents: {b: }", "r/sub/x.yaml", "agents: {b: }")), want)
	}
}

func TestWhatNamesTheItemBelongsToTheRound(t *testing.T) {
	r := mustLoad(t, `
agents: {a: }
steps:
  - {agent: a, loop: {over: xs}, output_file: "{{item}}.md", condition: go}`)
	loop, round := r.Steps[0], r.Steps[0].Loop.Steps[0]
	equalTo(t, []string{loop.When.Source, loop.OutputFile.Source, round.OutputFile.Source, round.Task.Action.Source},
		[]string{"go", "", "{{item}}.md", "{{item}}"})
}

func TestManagerHandsOnEachTask(t *testing.T) {
	r := mustLoad(t, "process: hierarchical\nmanager_llm: big\nroles: {a: {tasks: {t: {tools: [grep]}}}, b: }")
	task := r.Steps[0].Task
	equalTo(t, task.Agent.LLM.Model, "big")
	equalTo(t, plainNames(task.Tools), []string{"delegate_task"})
	equalTo(t, len(task.Agent.Coworkers), 1)
	equalTo(t, plainNames(task.Agent.Coworkers[0].Tools), []string{"grep"})
}

func TestMistakes(t *testing.T) {
	const a = "agents: {writer: , critic: }\nsteps:\n"
	const object = "{type: object, properties: {title: {type: string}}}"
	for text, want := range map[string]string{
		"":                                 "nothing to run",
		"- a":                              "the file must be a map",
		"agents: {a: {gaol: x}}":           `an agent has no key "gaol"; did you mean "goal"?`,
		"agents: {a: {agent: AudioAgent}}": "agent: AudioAgent is not supported",
		"agents: {a: {llm: '{{model}}'}}":  "llm cannot hold a placeholder",
		"agents: [{name: a}, {name: a}]":   `two agents named "a"`,
		"agents: {a: }\nmetadata: {requirse: {}}":                                                      `did you mean "requires"`,
		"agents: {a: }\nmcp: {servers: {s: {args: [x]}}}":                                              "needs either command or url",
		"agents: {a: }\nvariables: {n: {type: integer, default: x}}":                                   "the default of n must be a whole number",
		"agents: {a: }\nvariables: {n: {type: strng}}":                                                 `did you mean "string"`,
		"agents: {a: }\nvariables: {n: {defalt: 1}}":                                                   `did you mean "default"`,
		a + "- {agent: writter}":                                                                       `:3: there is no agent "writter"; did you mean "writer"?`,
		a + "- {action: x}":                                                                            "does not say who does it",
		a + "- agent: writer\n  action: {{topic}}":                                                     "put quotes around",
		a + "- {agent: writer, tool: x}":                                                               "both agent and tool",
		a + "- {tool: x, guardrail: y}":                                                                "it is for a step with an agent",
		a + "- {agent: writer, tool_choice: required}":                                                 "the step has no tools",
		a + "- {agent: writer, context: [b]}\n- {agent: critic, name: b}":                              "the step on line 4 runs later",
		a + "- {agent: writer, name: draft}\n- {agent: critic, context: [drafts]}":                     `did you mean "draft"`,
		a + "- writer\n- agent: critic\n  action: |\n    one\n    {{writter_output}}":                  `:7: no earlier step sets writter_output; did you mean "writer_output"`,
		a + "- writer\n- {agent: critic, action: '{{previous_outpt}}'}":                                `did you mean "previous_output"`,
		a + "- parallel: [writer, {agent: critic, action: '{{writer_output}}'}]":                       "at the same time",
		a + "- {loop: {over: x}, steps: [writer]}\n- {agent: critic, action: '{{writer_output}}'}":     "inside a loop",
		a + "- {loop: {}, agent: writer}":                                                              "a loop needs one of over",
		a + "- {loop: {over: x}, agent: writer, steps: [critic]}":                                      "both nested steps and work",
		a + "- {repeat: {}, agent: writer}":                                                            "repeat needs until",
		a + "- {agent: writer, condition: 'a >'}":                                                      "not a valid condition",
		a + "- {agent: writer, condition: 'exec(a)'}":                                                  "there is no function exec",
		a + "- {agent: writer, condition: 'a matches \"(\"'}":                                          "not a valid condition",
		a + "- {agent: writer, output_json: {type: object, propertes: {}}}":                            `did you mean "properties"`,
		a + "- {agent: writer, output_json: {type: array, items: {type: str}}}":                        `did you mean "string"`,
		a + "- {agent: writer, output_json: {type: string, pattern: '('}}":                             "not a valid JSON Schema",
		a + "- {agent: writer, output_json: {$ref: 'https://example.com/s'}}":                          "not a valid JSON Schema",
		a + "- {agent: writer, output_json: '{\"type\": '}":                                            "not a valid JSON Schema",
		a + "- {agent: writer, output_json: " + object + "}\nfail_if: output.titel == 'x'":             `no field "titel"; did you mean "title"`,
		a + "- {agent: writer, output_json: " + object + "}\n- {agent: critic, loop: previous_output}": "0 lists",
		a + "- {tool: shell_tool, args: {command: 'git log {{since}}'}}":                               `env: {ARG_SINCE: "{{since}}"}`,
		a + "- {tool: execute_command, args: {command: 'echo {topic}'}}":                               "cannot stand in a command",
		a + "- include: publsh":                                                                        `:3: there is no recipe "publsh"; did you mean "publish"?`,
		a + "- include: ../.env":                                                                       "there is no recipe",
		a + "- include: loopy":                                                                         "cycle: r -> loopy -> r",
	} {
		_, err := loadText(text, "publish/agents.yaml", "agents: {a: }", "loopy/agents.yaml", "includes: [r]", ".env", "KEY=secret")
		wantError(t, err, want)
		if got := fault.Split(err); len(got) != 1 || fault.StatusOf(err) != fault.Invalid {
			t.Errorf("%q: want one validation error, got %v", text, got)
		}
	}
}

func TestMistakesComeAllAtOnceWithTheirLines(t *testing.T) {
	_, err := loadText("agents:\n  a:\n    gaol: x\nsteps:\n  - agent: b\n    max_retries: many\n")
	var lines []string
	for _, each := range fault.Split(err) {
		lines = append(lines, each.(*fault.Error).Pos.Text) //nolint:errorlint // each is one
	}
	equalTo(t, lines, []string{"    gaol: x", "  - agent: b", "    max_retries: many"})
}

func TestNoRecipeIsNotFound(t *testing.T) {
	for _, path := range []string{"testdata/nothing", "testdata", "testdata/sibling/agents.yaml/x"} {
		_, err := Load(path)
		equalTo(t, fault.StatusOf(err), fault.NotFound)
	}
}

func TestFileBesideTheRecipeIsOnlyMetadata(t *testing.T) {
	r, err := LoadFS(files("r/agents.yaml", "agents: {a: }", "r/recipe.yaml", "description: Hi\nrequires: {env: [X]}\nworkflow: 1"), "r/recipe.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equalTo(t, []any{r.Name, r.Description, r.Requires}, []any{"r", "Hi", Requires{}})
}

func TestShellCommandIsNeverFilled(t *testing.T) {
	r := mustLoad(t, `steps: [{tool: shell_tool, args: {command: "echo ${topic} | awk '{print}' {date}", env: {T: "{{topic}}"}, timeout: 5}}]`)
	args, err := r.Steps[0].Tool.Args.Render(func(string) (template.Value, bool, error) { return template.Value{Text: `"; rm <x>`}, true, nil })
	equalTo(t, err, nil)
	equalTo(t, string(args), `{"command":"echo ${topic} | awk '{print}' {date}","env":{"T":"\"; rm <x>"},"timeout":5}`)
}

func TestFieldsThatAreReadBecomeRequired(t *testing.T) {
	const list = "{type: array, items: {type: object, properties: {z: {}, a: {}}}}"
	for rest, want := range map[string]string{
		"- {agent: a, loop: previous_output, action: '{{item.z}}'}": `["z"]`,
		"fail_if: any(output, .a > 1)":                              `["a"]`,
		"fail_if: output[0]?.a":                                     ``,
		"- {agent: a, condition: skip}\n- {agent: a, action: '{{previous_output.0.a}} {{previous_output.0.other}}'}": `["a"]`,
	} {
		r := mustLoad(t, "agents: {a: }\nsteps:\n- {agent: a, output_json: "+list+"}\n"+rest)
		equalTo(t, gjson.GetBytes(r.Steps[0].Task.Schema, "items.required").Raw, want)
	}
	r := mustLoad(t, `
agents: {a: }
steps:
  - {agent: a, loop: xs, output_pydantic: Row, output_variable: rows}
  - {agent: a, loop: rows, action: "{{item.id}}", output_json: {n: int}}`)
	equalTo(t, r.Steps[0].Loop.Steps[0].Task.Reads, [][]string{{"id"}})
	equalTo(t, string(r.Steps[1].Loop.Steps[0].Task.Schema), `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)
}

func TestAMisspeltVariableOfAnIncludeIsRefused(t *testing.T) {
	_, err := loadText("includes: [{recipe: other, variables: {chanel: news, unrelated: x}}]",
		"other/agents.yaml", "variables: {channel: all}\nagents: {a: {goal: '{{channel}}'}}")
	equalTo(t, len(fault.Split(err)), 1)
	wantError(t, err, `other has no variable "chanel"`, `did you mean "channel"`)
}

func TestIncludesThatMultiplyAreRefused(t *testing.T) {
	all := []string{"n0/agents.yaml", "agents: {a: }"}
	for i := 1; i <= 10; i++ {
		all = append(all, fmt.Sprintf("n%d/agents.yaml", i), "includes: ["+strings.Repeat(fmt.Sprintf("n%d,", i-1), 10)+"]")
	}
	_, err := loadText("includes: [n10]", all...)
	wantError(t, err, "over the limit of 100000 steps")
}

func FuzzLoad(f *testing.F) {
	everything, _ := os.ReadFile("testdata/everything/agents.yaml")
	f.Add(string(everything))
	f.Add("agents: {a: }\nsteps: [{loop: x, steps: [a]}, {if: '{{a}} == b c', then: [a]}, {route: {a: }}, {repeat: 1, tool: t}]")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := loadText(text, "sibling/agents.yaml", "agents: {a: }")
		if err != nil {
			return
		}
		r.Inputs()
		for step := range r.Walk {
			if step.Tool != nil && !json.Valid([]byte(step.Tool.Args.Source())) {
				t.Fatalf("the arguments are %s", step.Tool.Args.Source())
			}
		}
	})
}

func TestARoleWithoutTasksWorksUnlessAnotherGivesItWork(t *testing.T) {
	for text, want := range map[string]string{
		"roles: {a: , b: {tasks: {t: x}}, c: }":                    "a t c",
		"roles: {a: {allow_delegation: true, tasks: {t: x}}, b: }": "t",
		"roles: {a: {tasks: {t: {agent: b}}}, b: }":                "t",
		"roles: {a: {allow_delegation: true}, b: }":                "a b",
	} {
		equalTo(t, stepNames(mustLoad(t, text)), want)
	}
}

func TestDependenciesOrderTheTasks(t *testing.T) {
	const roles = "roles: {a: {tasks: {p: x}}, b: {tasks: {q: {async_execution: true}, r: {async_execution: true}}}}\ndependencies: "
	for list, want := range map[string]string{
		"[]": "p parallel q r", "[requests, pandas]": "p parallel q r", "[{task: p, depends_on: q}]": "q p r",
		"[{p: [r, q]}]": "parallel r q p", "[b, a]": "parallel q r p", "{r: q}": "p q r",
	} {
		equalTo(t, stepNames(mustLoad(t, roles+list)), want)
	}
	for list, want := range map[string]string{
		"{p: q, q: p}": "q and p depend on each other", "[{task: p, depends_on: qq}]": `:2: dependencies names "qq"`,
	} {
		_, err := loadText(roles + list)
		wantError(t, err, want)
	}
}

func TestWhatCouldBeReadInTwoWaysIsRefused(t *testing.T) {
	const start = "variables: {output: out.md, limit: 3}\nagents: {a: }\nsteps:\n- "
	for step, want := range map[string]string{
		`action: "{{ diff | truncate(5) }}"`:        ":4: {{ diff | truncate(5) }} has the filter truncate(5)",
		`condition: "{{ x | length }} > 1"`:         "has the filter length",
		`action: "{{ topic.strip() }}"`:             "{{ topic.strip() }} is template code",
		`action: "{% if limit %}x{% endif %}"`:      "{% if limit %} is template code",
		`action: "{{- topic -}}"`:                   "{{- topic -}} is template code",
		"action: x\n- action: '{{ a_output[:3] }}'": ":5: {{ a_output[:3] }} is template code",
		`condition: output contains "x"`:            "output could be the latest output or the variable",
		`condition: "{{n}} == limit"`:               "limit could be a word or the variable",
	} {
		_, err := loadText(start + step)
		wantError(t, err, want)
	}
	mustLoad(t, start+`{condition: "{{output}}", action: '{{"{"}}{ topic | e }} {{"{"}}% if limit %} ${{ topic[0] }} {{ other() }}'}`)
}

func TestTemplateCodeOnAGivenVariableIsRefused(t *testing.T) {
	r := mustLoad(t, "agents: {a: }\nsteps:\n- action: 'Review {{ diff.strip() }}'")
	none := func(string) (template.Value, bool, error) { return template.Value{}, false, nil }
	if _, err := r.Bind(nil, none); err != nil {
		t.Error(err)
	}
	_, err := r.Bind(map[string]template.Value{"diff": {Text: "x"}}, none)
	wantError(t, err, ":3: {{ diff.strip() }} is template code")
}
