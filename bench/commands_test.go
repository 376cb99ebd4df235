package bench

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

type tree = map[string]string

// numbered repeats a text n times, with # standing for the count.
func numbered(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return all.String()
}

// numberedFiles adds n files to a tree, with # standing for the count.
func numberedFiles(files tree, n int, name, text string) tree {
	for i := range n {
		files[strings.ReplaceAll(name, "#", fmt.Sprint(i))] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return files
}

// chore is a command at some size.
type chore struct {
	files  tree
	before []string // a command that prepares praison's home
	args   []string
}

func call(tool, args string, more ...string) []string {
	return append([]string{"tools", "call", tool, "--args", args}, more...)
}

// chores returns each command and tool family, for a scale of 1 or 10. A name gives the size at a scale of 1.
func chores(scale int, site, self string) map[string]chore {
	steps := tree{"r/agents.yaml": "agents: {a: {instructions: Work.}}\nsteps:\n" + numbered(10*scale, "  - {name: s#, agent: a, action: 'Part # of {{today}}'}\n")}
	run := []string{"recipe", "run", "./r"}
	text := tree{"a.txt": numbered(10000*scale, "line # of a text that goes on for a while\n")}
	many := numberedFiles(tree{}, 200*scale, "src/f#.go", "package f# // TODO\n")
	each := func(step string) tree {
		return tree{"r/agents.yaml": "steps:\n  - loop: {from_file: items.txt}\n    steps: [" + step + "]\n", "items.txt": numbered(20*scale, "note # on tides\n")}
	}
	sql := each(`{tool: count, args: {n: "{{loop_index}}"}}`)
	sql["r/tools.lua"] = "local db = sql.open('a.db')\nfunction count(n) return db:query('select ? as n', {n}) end\n"
	sql["a.db"] = ""
	served := each(`{tool: inner}`)
	served["r/agents.yaml"] += fmt.Sprintf("mcp: {servers: {own: {command: %q, args: [mcp, serve, ../inner], env: {PRAISON_HOME: '${PRAISON_HOME}'}}}}\n", self)
	served["inner/agents.yaml"] = "steps: [{tool: ls}]\n"
	return map[string]chore{
		"version":                 {args: []string{"version"}},
		"recipe_list":             {args: []string{"recipe", "list"}},
		"doctor":                  {args: []string{"doctor"}},
		"validate_10_steps":       {files: steps, args: []string{"recipe", "validate", "./r"}},
		"dry_run_10_steps":        {files: steps, args: append(run, "--dry-run")},
		"run_10_steps":            {files: steps, args: run},
		"resume_10_steps":         {files: steps, before: run, args: append(run, "--resume", "last", "--from", "s1")},
		"replay_10_steps":         {files: steps, before: append(run, "--record", "r.jsonl"), args: append(run, "--replay", "r.jsonl")},
		"runs_show_10_steps":      {files: steps, before: run, args: []string{"runs", "show", "last", "--html", "run.html"}},
		"var_file_400_KB":         {files: tree{"r/agents.yaml": "agents: {a: {instructions: '{{text}}'}}\n", "a.txt": text["a.txt"]}, args: append(run, "Go", "--var-file", "text=a.txt")},
		"recipe_test_10_cases":    {files: numberedFiles(tree{"r/agents.yaml": "agents: {a: {instructions: Work.}}\nsteps: [{action: Go}]\n"}, 10*scale, "r/tests/c#.yaml", "replies: [a#]\nexpect: {output: {equals: a#}}\n"), args: []string{"recipe", "test", "./r"}},
		"tools_list_20_Lua":       {files: tree{"r/tools.lua": numbered(20*scale, "--- Tool #.\n---@param a string\nfunction t#(a) return a end\n")}, args: []string{"tools", "list", "./r"}},
		"tools_list_20_Python":    {files: tree{"r/tools.py": numbered(20*scale, "def t#(a: str) -> str:\n    'Tool #.'\n    return a\n")}, args: []string{"tools", "list", "./r"}},
		"read_file_400_KB":        {files: text, args: call("read_file", `{"path": "a.txt", "start_line": -20}`)},
		"edit_file_400_KB":        {files: text, args: call("edit_file", `{"path": "a.txt", "old_string": "line 7 ", "new_string": "line 7  "}`)},
		"grep_200_files":          {files: many, args: call("grep", `{"pattern": "f7 "}`)},
		"execute_command_400_KB":  {files: text, args: call("execute_command", `{"command": "cat a.txt"}`)},
		"web_crawl_100_KB":        {args: call("web_crawl", fmt.Sprintf(`{"urls": ["%s/%d"]}`, site, scale), "--allow-host", "127.0.0.1")},
		"browser_100_KB":          {args: call("browser", fmt.Sprintf(`{"action": "open", "url": "%s/%d"}`, site, scale), "--allow-host", "127.0.0.1")},
		"store_memory_20_calls":   {files: each(`{tool: store_memory, args: {content: "{{item}}"}}`), args: run},
		"todo_add_20_calls":       {files: each(`{tool: todo_add, args: {task: "{{item}}"}}`), args: run},
		"skills_list_10_skills":   {files: numberedFiles(tree{"r/agents.yaml": "steps: [{tool: skills_list}]\n"}, 10*scale, "r/skills/s#/SKILL.md", "---\ndescription: Skill #.\n---\nDo it.\n"), args: run},
		"Lua_sql_20_calls":        {files: sql, args: run},
		"MCP_both_sides_20_calls": {files: served, args: run},
	}
}

// BenchmarkCommands times each command and tool family through the binary, at a usual size and at ten times that.
// x-tenfold is the second time over the first: above 10, the command grows faster than its job.
func BenchmarkCommands(b *testing.B) {
	model := llmtest.Start(b, llmtest.Always(llmtest.Reply{Text: "done"}))
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paragraphs := map[string]int{"/1": 1000, "/10": 10000}[r.URL.Path]
		fmt.Fprint(w, "<!DOCTYPE html><title>Tides</title><main>", numbered(paragraphs, `<p>Paragraph # says a few more words on the tides, and has <a href="/page/#">a link</a> in it.</p>`))
	}))
	defer site.Close()
	usual, tenfold := chores(1, site.URL, binary(b)), chores(10, site.URL, binary(b))
	for _, name := range slices.Sorted(maps.Keys(usual)) {
		b.Run(name, func(b *testing.B) {
			rounds := 11
			if strings.HasPrefix(name, "browser") {
				testenv.Need(b, "chromium")
				rounds = 3
			}
			prepare := func(c chore) func() {
				p := praison(b, folder(b, c.files), model.URL, c.before...)
				if c.before != nil {
					p.output(b)
				}
				p.argv = append(p.argv[:1:1], c.args...)
				return p.runner(b)
			}
			ms := race(b, rounds, prepare(usual[name]), prepare(tenfold[name]))
			b.ReportMetric(ms[0], "ms")
			b.ReportMetric(ms[1], "ms-tenfold")
			b.ReportMetric(ms[1]/ms[0], "x-tenfold")
		})
	}
}
