package crewai_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"praison/internal/recipe"
)

// plan is what each task gets: its agent, model, tools and the outputs that it sees. Or it is the error.
func plan(r *recipe.Recipe, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var steps []string
	for step := range r.Walk {
		if task := step.Task; task != nil {
			sees, model := map[recipe.Sees]string{recipe.SeesAll: "all", recipe.SeesNamed: fmt.Sprint(task.Context)}[task.Sees], task.Agent.LLM
			steps = append(steps, strings.Join(strings.Fields(fmt.Sprintln(task.Action.Source+":", task.Agent.Role.Source, cmp.Or(model.Model, "default"),
				model.BaseURL, model.APIKey, plainNames(task.Tools), sees, step.OutputFile.Source)), " "))
		}
	}
	return strings.NewReplacer("SerperDevTool", "S", "FileReadTool", "F").Replace(strings.Join(steps, "; "))
}

// checkPlan wants the whole plan or, after "error: ", a part of the error.
func checkPlan(t *testing.T, files map[string]string, want string) {
	t.Helper()
	files["config/tasks.yaml"] = cmp.Or(files["config/tasks.yaml"], "one: {description: one}\ntwo: {description: two}")
	got := plan(loadCrew(files))
	if part, fails := strings.CutPrefix(want, "error: "); got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("%s\ngot  %s\nwant %s", strings.TrimPrefix(files["main.py"], crewStart), got, want)
	}
}

func TestAScriptIsReadAsPythonAndCrewAIRunIt(t *testing.T) {
	const (
		a, b  = "a = Agent(config=A['a'])\n", "b = Agent(config=A['b'])\n"
		armed = "a = Agent(config=A['a'], tools=[S()])\n"
		one   = "ts = [Task(config=T['one'], agent=a)]\n"
		two   = "ts = [Task(config=T[k], agent=a) for k in T]\n"
		start = "Crew(agents=[a], tasks=ts).kickoff()\n"
		first = "one: A default [] all; "
		data  = "from dataclasses import dataclass\n@dataclass\nclass O:\n  model: str = 'old'\n"
	)
	with := func(args string) string { return "a = Agent(config=A['a'], " + args + ")\n" + one }
	for _, test := range [][2]string{
		// context
		{a + one + "ts.append(Task(config=T['two'], agent=a, context=T['two'].get('context')))\n", first + "two: A default [] []"},
		{a + two + "ts[1].async_execution = True\n", first + "two: A default [] []"},
		{a + two + "ts[-1].context = [ts[0]]\n", first + "two: A default [] [one]"},
		{a + two + "for t in ts[1:]: t.context = []\n", "error: the context of two cannot be read"},
		{a + b + two + "for t, x in zip(ts, [b, a]): t.agent = x\n", "error: the agent of one cannot be read"},
		{a + "ts = [Task(config=T['one'], agent=a, tools=[], **more())]\n", "error: the context of one cannot be read"},

		// tools
		{"t = [S()]\n" + with("tools=t") + "t.append(F())\n", "one: A default [S] all"},
		{"t = [S()]\n" + with("tools=t") + "Agent(config=A['b'], tools=t).tools.append(F())\n", "one: A default [S] all"},
		{armed + one + "ts[0].tools.append(F())\n", "one: A default [S F] all"},
		{armed + one + "a.tools = [F()]\n", "one: A default [S] all"},
		{a + one + "a.tools = [F()]\n", "one: A default [F] all"},
		{armed + b + one + "ts[0].agent = b\n", "one: B default [S] all"},
		{a + one + "next(iter([a])).tools.append(F())\n", "error: the tools of a cannot be read"},
		{"t = []\nregistry.fill(into=t)\n" + with("tools=t"), "error: the tools of a cannot be read"},
		{"t = [S(), F()]\ndel t[0]\n" + with("tools=t"), "error: the tools of a cannot be read"},
		{"def m():\n  t = []\n  def more():\n    nonlocal t\n    t = [F()]\n  more()\n  return t\n" + with("tools=m()"), "one: A default [F] all"},
		{a + "def m():\n  if off(): return\n  a.tools.append(F())\nm()\n" + one, "error: the tools of a cannot be read"},
		{a + "def unused(): a.tools.append(F())\n" + one, "one: A default [] all"},
		{"class B:\n  t = []\n  def __init__(self): self.t = [S()]\nclass D(B):\n  def __init__(self): super().__init__()\n" + with("tools=D().t"), "one: A default [S] all"},
		{b + "a = Agent(config=A['a'], allow_delegation=True)\n" + two + "ts[1].agent = b\n", first + "two: B default [] all"},

		// models
		{"def m():\n  if local(): return LLM('x')\n" + with("llm=m()"), "error: the llm of a cannot be read"},
		{data + with("llm=O(model='new').model"), "one: A new [] all"},
		{data + with("llm=O('new').model"), "error: the llm of a cannot be read"},
		{"from pydantic_settings import BaseSettings\nclass O(BaseSettings):\n  model: str = 'old'\n" + with("llm=O().model"), "error: the llm of a cannot be read"},
		{with("tools=[], **more()"), "error: the llm of a cannot be read"},
		{a + "for k, v in more(): setattr(a, k, v)\n" + one, "error: the llm of a cannot be read"},
		{"os.environ['OPENAI_MODEL_NAME'] = 'x'\n" + a + one, "one: A x [] all"},
		{a + "os.environ['OPENAI_MODEL_NAME'] = 'x'\n" + one, "one: A default [] all"},
		{"if local(): os.environ['MODEL'] = 'x'\n" + a + one, "error: the llm of a cannot be read"},
		{"os.environ.setdefault('MODEL', 'x')\n" + a + one, "error: the llm of a cannot be read"},
		{"os.environ['MODEL'] = os.getenv('MODEL')\nos.environ['OPENAI_API_KEY'] = key()\n" + a + one, "one: A default [] all"},
		{"os.environ.update(OPENAI_API_BASE='http://lab', OPENAI_API_KEY='k')\n" + with("llm='x'"), "one: A x http://lab k [] all"},
		{"os.environ['OPENAI_API_BASE'] = 'http://lab'\n" + with("llm='groq/x'"), "one: A groq/x [] all"},
		{with("llm=LLM('x', base_url=os.getenv('B', 'http://lab'), api_key=os.getenv('K', 'k'))"), "one: A x ${B:-http://lab} ${K:-k} [] all"},

		// the rest
		{a + "c = dict(T['one'])\nts = [Task(config=c, agent=a)]\nc['description'] = 'later'\n", "one: A default [] all"},
		{"c = {**A['a'], 'llm': 'x', 'kit': [S()]}\nc.pop('llm', None)\na = Agent(tools=c.pop('kit'), **c)\n" + one, "one: A default [S] all"},
		{a + "ts = [Task(agent=a, **more())]\n", "error: description: DESCRIPTION"},
		{a + one + "ts[0].output_file = '/out/a.md'\n", "one: A default [] all out/a.md"},
		{"from crewai.hooks import before_tool_call\n@before_tool_call\ndef veto(c): return False\n" + a + one, "error: hooks is not supported"},
		{a + one + "c = Crew(tasks=ts)\nc.after_kickoff_callbacks.append(save)\nc.kickoff()\nraise SystemExit\n", "error: after_kickoff_callbacks is not supported"},
	} {
		checkPlan(t, map[string]string{"main.py": crewStart + test[0] + start}, test[1])
	}
	for _, test := range [][2]string{
		{a + one + start + "a.tools = [S()]\nlog(ts)\n", "one: A default [] all"},
		{"def main():\n  if no_key(): return\n  t = []\n  t.append(S())\n  a = Agent(config=A['a'], tools=t)\n  " + one + "  " + start, "one: A default [S] all"},
		{a + "def x():\n  " + one + "  " + start + "def y():\n  " + two + "  " + start, "error: the code builds 2 crews"},
		{"def build(t):\n  a = Agent(config=A['a'], tools=t)\n  " + one + "  " + start + "def go(topic): build([F()])", "one: A default [F] all"},
	} {
		checkPlan(t, map[string]string{"main.py": crewStart + test[0]}, test[1])
	}
	checkPlan(t, map[string]string{"main.py": crewStart + a + two + start, "config/tasks.yaml": "one: {description: one}\ntwo: {description: two, context: }"},
		first+"two: A default [] []")
	checkPlan(t, map[string]string{"main.py": crewStart + with("tools=[S()] * 0 if A['a']['n'] else [S()] if A['a']['off'] else [F()] if A['a']['text'] else []") + start,
		"config/agents.yaml": "a: {role: A, n: 0, off: no, text: 'false'}"}, "one: A default [F] all")
	checkPlan(t, map[string]string{"main.py": crewStart + "os.environ['MODEL'] = ask()\n" + armed + one + start,
		"config/praison.yaml": "llm: mine\nagents: {a: {tools: [grep]}}"}, "one: A mine [grep] all")
}

func TestAnAgentsMaxTokensIsNotSent(t *testing.T) {
	r, err := loadCrew(map[string]string{"main.py": crewStart + "a = Agent(config=A['a'], max_tokens=5)" + crewEnd})
	if err != nil || r.Agents[0].LLM.MaxTokens != 0 || len(r.Warnings) != 1 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestACrewIsReadAsItsCallersMakeIt(t *testing.T) {
	const class = `
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task
class Base:
	@task
	def inherited(self): return Task(config=self.tasks_config['two'], agent=self.worker())
@CrewBase
class C(Base):
	def __init__(self, model='old', topic=None): self.model, self.topic = model, topic
	@agent
	def worker(self, key='a'): return Agent(config=self.agents_config[key], llm=self.model)
	@task
	def one(self):
		topic, _ = self.topic, self.worker('b')
		return Task(config=self.tasks_config['one'], description=f'on {topic}', agent=self.worker())
	@crew
	def crew(self): return Crew(agents=self.agents, tasks=self.tasks)
`
	const start = "import os\nfrom crew import C\n"
	for _, test := range []struct{ more, main, app, want string }{
		{want: "on {topic}: A old [] all"},
		{main: "C('new', 'tea').crew().kickoff()", want: "on {topic}: A new [] all"},
		{more: "def run(): C('new').crew().kickoff()", want: "on {topic}: A new [] all"},
		{main: "def train(): C().crew().train()\ndef run():\n  os.environ['MODEL'] = 'new'\n  C(None).crew().kickoff()", want: "on {topic}: A new [] all"},
		{main: "c = C().crew()\nc.tasks[0].output_file = 'f'\nc.kickoff()", want: "on {topic}: A old [] all f"},
		{main: "def clean(x): return [clean(v) for v in x] if x.many else clean(x.one)\nclean(C().crew().kickoff())", want: "on {topic}: A old [] all"},
		{main: "@app.post('/')\ndef ask(request): C('new').crew().kickoff()", want: "on {topic}: A new [] all"},
		{main: "C(input()).crew().kickoff()", want: "error: the llm of worker cannot be read"},
		{main: "C().crew().kickoff()", app: "def page(): C().crew().kickoff()", want: "on {topic}: A old [] all"},
		{main: "C().crew().kickoff()", app: "C('new').crew().kickoff()", want: "error: 2 crews from these files: C@app.py, C@main.py"},
		{main: "class F(Flow):\n  def go(self):\n    self.state.context = C().crew().kickoff()\n  def then(self):\n    self.state.tasks = []", want: "on {topic}: A old [] all"},
	} {
		checkPlan(t, map[string]string{"crew.py": class + test.more, "main.py": start + test.main, "app.py": start + test.app}, test.want)
	}
}

func TestKeysThatARecipeLacksAreTranslated(t *testing.T) {
	r, err := loadCrew(map[string]string{
		"config/agents.yaml":  "a: {role: A, inject_date: true}\nb: {role: B, max_rpm: 2}",
		"config/tasks.yaml":   "one: {agent: a, description: D, markdown: true, output_file: /out.md, async_execution: true}\ntwo: {agent: b, description: D}",
		"config/praison.yaml": "max_rpm: 9",
	})
	if err != nil {
		t.Fatal(err)
	}
	one := r.Steps[0]
	got := fmt.Sprintf("%q %q %s %v %d %d", one.Task.Action.Source, one.Task.ExpectedOutput.Source, one.OutputFile.Source,
		one.Task.Sees == recipe.SeesNamed, r.Agents[0].MaxRPM, r.Agents[1].MaxRPM)
	if want := `"D\n\nThe date is {{date}}." "Write it in Markdown." out.md true 9 2`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
