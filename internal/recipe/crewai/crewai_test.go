package crewai_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"praison/internal/recipe"
)

const (
	crewAgents = "a: {role: A, goal: G, backstory: B}\nb: {role: B, goal: G, backstory: B}\n"
	crewTasks  = "one: {description: 'On {topic}', expected_output: E}\ntwo: {description: D, expected_output: E}\n"
	crewStart  = `import os, yaml
from crewai import *
from crewai import Agent, Task, Crew, LLM, Process
from crewai_tools import SerperDevTool as S, FileReadTool as F, ScrapeWebsiteTool as W
A = yaml.safe_load(open("config/agents.yaml"))
T = yaml.safe_load((HERE / "config" / "tasks.yaml").read_text())
`
	crewEnd = "\nCrew(agents=[a], tasks=[Task(config=T['one'], agent=a)])\n"
)

func loadCrew(files map[string]string) (*recipe.Recipe, error) {
	all := fstest.MapFS{"r/config/agents.yaml": {Data: []byte(crewAgents)}, "r/config/tasks.yaml": {Data: []byte(crewTasks)}}
	for name, text := range files {
		all["r/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return recipe.LoadFS(all, "r")
}

// outline is each task with its agent, tools and context, or the error.
func outline(r *recipe.Recipe, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var steps []string
	for step := range r.Walk {
		if task := step.Task; task != nil {
			steps = append(steps, fmt.Sprintf("%s:%s%v%v", step.Name, task.Agent.Name, plainNames(task.Tools), task.Context))
		} else {
			steps = append(steps, step.Name)
		}
	}
	return strings.Join(steps, " ")
}

func TestCrewToolsAreReadOrAskedFor(t *testing.T) {
	const both, unread = "one:a[SerperDevTool FileReadTool][]", "the tools of a cannot be read"
	const agent = "\na = Agent(config=A['a'], tools=t)"
	for code, want := range map[string]string{
		"t = [S()] + [F()]" + agent:                                                           both,
		"t = [S()]\nt.append(F())" + agent:                                                    both,
		"t = [*[S()]]\nt += (F(),)" + agent:                                                   both,
		"t = [c() for c in (S, None, F) if c is not None]" + agent:                            unread,
		"t = [c() for c in (S, F)]" + agent:                                                   both,
		"m = {'s': S(), 'f': F()}\nt = [m[k] for k in 's f'.split()]" + agent:                 unread,
		"m = {'s': S(), 'f': F()}\nt = list(m.values())" + agent:                              both,
		"def make(*more): return [S(), *more]\nt = make(F())" + agent:                         both,
		"try:\n  t = [S(), F()]\nexcept Exception as e:\n  t = []" + agent:                    both,
		"a = Agent(config=A['a'])\na.tools = [S()]\na.tools.append(F())":                      both,
		"a = Agent(config=A['a'])\na.tools.extend([S(), F()])":                                both,
		"A['a']['tools'] = [S(), F()]\na = Agent(**A['a'])":                                   both,
		"def give(x): x.tools = [S(), F()]\na = Agent(config=A['a'])\ngive(a)":                both,
		"t = []\nif os.getenv('K'): t = [S()]" + agent:                                        unread,
		"if os.getenv('K'): t = [S()]\nelse: t = []" + agent:                                  unread,
		"t = [S()] if os.getenv('K') else []" + agent:                                         unread,
		"t = []\nfor x in plugins(): t.append(x)" + agent:                                     unread,
		"t = []\nwhile more(): t.append(S())" + agent:                                         unread,
		"t = []\nmatch mode():\n  case 1: t.append(S())" + agent:                              unread,
		"t = []\nflag() and t.append(S())" + agent:                                            unread,
		"t = []\nt.append(S()) if flag() else None" + agent:                                   unread,
		"t = []\nt[:] = [S()]" + agent:                                                        unread,
		"t = []\nregistry.fill(t)" + agent:                                                    unread,
		"def make():\n  if off(): return []\n  return [S()]\nt = make()" + agent:              unread,
		"def make():\n  yield S()\nt = list(make())" + agent:                                  unread,
		"a = Agent(config=A['a'])\nif flag(): a.tools = [S()]":                                unread,
		"a = Agent(config=A['a'], **options())":                                               unread,
		"t = [S(country='fr')]" + agent:                                                       "does not take country",
		"t = [F(file_path=input())]" + agent:                                                  "file_path of FileReadTool is computed",
		"t = [W(website_url='https://example.com'), W()]" + agent:                             "one:a[ScrapeWebsiteTool_2 ScrapeWebsiteTool][]",
		"a = Agent(config=A['a'], llm=LLM(model=os.getenv('M', 'x')))":                        "the llm of a cannot be read",
		"a = Agent(config=A['a'], reasoning=True, memory=False)":                              "agents:\n  a:\n    reasoning: false",
		"a = Agent(config=A['a'], tools=[S()]":                                                "could not be read",
		"t = ['x'] \nfor _ in [" + strings.Repeat("0,", 64) + "]: t = t + t" + agent:          "limit of 2000000 steps",
		"t = " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + agent:                  "nested deeper",
		"a = Agent(config=A['a'])\ndef tune(): pass\nt = f'{x!r:>{w}} {d[\"k\"]}' f\"{'n'}\"": "one:a[][]",
	} {
		if got := outline(loadCrew(map[string]string{"crew.py": crewStart + code + crewEnd})); !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", code, got, want)
		}
	}
}

func TestCrewShapes(t *testing.T) {
	const agents = "a, b = Agent(config=A['a'], allow_delegation=True), Agent(config=A['b'])\n"
	const assigned = "one: {description: D, agent: a, async_execution: true}\ntwo: {description: D, agent: b, async_execution: true}\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  string
	}{
		"YAML alone": {map[string]string{"config/tasks.yaml": assigned + "three: {description: D, agent: a, context: [two], tools: [grep]}"},
			"parallel one:a[][] two:b[][] three:a[grep][two]"},
		"no agent": {nil, "tasks:\n  one:\n    agent: AGENT"},
		"order, context and delegation": {map[string]string{"main.py": crewStart + agents +
			"x = Task(config=T['two'], agent=b)\nCrew(agents=[a, b], tasks=[x, Task(config=T['one'], agent=a, context=[x])])"},
			"two:b[][] one:a[delegate_task][two]"},
		"a manager keeps a task's tools": {map[string]string{"main.py": crewStart + agents +
			"Crew(agents=[b], manager_agent=a, process=Process.hierarchical, tasks=[Task(config=T['one'], tools=[S()])])"},
			"one:a[SerperDevTool delegate_task][]"},
		"process in the YAML": {map[string]string{"config/tasks.yaml": "process: hierarchical\n" + crewTasks},
			"one:manager[delegate_task][] two:manager[delegate_task][]"},
		"a caller may pass tools": {map[string]string{"main.py": crewStart + "def build(t=None):\n  a = Agent(config=A['a'], tools=t or [])\n  " + crewEnd[1:]},
			"the tools of a cannot be read"},
		"a notebook": {map[string]string{"config/tasks.yaml": assigned, "L1.ipynb": `"from crewai import Crew", "Crew("`},
			"order: [one, two]\nagents:\n  a:\n    tools: [TOOL]"},
		"a notebook, settled": {map[string]string{"config/tasks.yaml": assigned, "L1.ipynb": `"from crewai import Crew", "Crew("`,
			"config/praison.yaml": "order: [two]\nagents: {b: {tools: [grep]}}"}, "two:b[grep][]"},
		"the YAML does not stand in for code that overrules it": {map[string]string{"config/agents.yaml": "a: {role: A, tools: [grep], llm: old}",
			"main.py": crewStart + "a = Agent(config=A['a'], tools=found(), llm=chosen())" + crewEnd}, "tools: [TOOL]\n    llm: PROVIDER/MODEL"},
		"computed text is not dropped": {map[string]string{"main.py": crewStart + agents +
			"Crew(tasks=[Task(config=T['one'], description=T['one']['description'] + data(), agent=b)])"}, "the description of one cannot be read"},
		"a misspelt setting": {map[string]string{"config/tasks.yaml": assigned, "config/praison.yaml": "agents: {a: {tols: [grep]}, c: {}}"},
			`has no key "tols"`},
		"BOM and CRLF": {map[string]string{"main.py": "\ufeff" + strings.ReplaceAll(crewStart+"a = Agent(config=A['a'], \\\n tools=[S()])"+crewEnd, "\n", "\r\n")},
			"one:a[SerperDevTool][]"},
		"names of methods": {map[string]string{"config/tasks.yaml": "one: {description: D, agent: first, tools: [search]}", "crew.py": `
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task, tool
from .kit import finder
@CrewBase
class C:
	@tool
	def search(self): return finder
	@agent
	def first(self): return Agent(config=self.agents_config['b'])
	@task
	def job(self): return Task(config=self.tasks_config['one'])
	@crew
	def crew(self): return Crew(agents=self.agents, tasks=self.tasks)
`, "kit.py": "import crewai_tools as t\nfinder = t.SerperDevTool()"}, "job:first[SerperDevTool][]"},
	} {
		if got := outline(loadCrew(test.files)); !strings.Contains(got, test.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, test.want)
		}
	}
}

// FuzzCrew holds that no code makes loading panic, or give neither a recipe nor an error.
func FuzzCrew(f *testing.F) {
	f.Add("a = Agent(config=A['a'], tools=[S(n_results=2), *x], llm=LLM('m', api_key=os.environ['K']))")
	f.Add("class K(B):\n  @property\n  def p(self, /, *a, k: int = 1, **o) -> list[int]:\n    return [i for i in a if not i]\na = Agent(role=f'{K().p}', **A['b'])")
	f.Add("with (open(p) as f, g() as h):\n  for k, v in A.items():\n    a = Agent(config={**v}) if k in A else lambda: (yield)\nfrom ..m import (x as y,)")
	f.Add("os.environ['MODEL'] = 'm'\na = Agent(config=A.pop('a'))\nt = Task(agent=a)\nt.context = [t]\nc = Crew(tasks=[t])\nc.kickoff()\ndel t.tools[-1]\nx().tools.append(c)\nclass D(K):\n def f(s):\n  nonlocal a\n  return super().f(D(1))")
	f.Fuzz(func(t *testing.T, code string) {
		if r, err := loadCrew(map[string]string{"crew.py": crewStart + code + crewEnd}); (r == nil) == (err == nil) {
			t.Fatal(r, err)
		}
	})
}

func plainNames(names []recipe.Name) (plain []string) {
	for _, name := range names {
		plain = append(plain, name.Name)
	}
	return plain
}
