package bench

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"praison/internal/document/documenttest"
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
	env    []string
	once   bool // it would have less to do a second time, so each round has a folder and a home of its own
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
	checked := tree{"r/agents.yaml": "agents: {a: {instructions: Work.}}\nsteps:\n" + numbered(5*scale, "  - {agent: a, action: Part #, check: 'true'}\n")}
	protected := numberedFiles(tree{"r/agents.yaml": "agents: {a: {instructions: Work.}}\nsteps: [{action: Go, check: 'true', protect: [src/**]}]\n"}, 200*scale, "src/f#.go", "package f#\n")
	edited := numberedFiles(tree{"r/agents.yaml": "steps: [{run: 'for f in src/*; do echo more >> $f; done'}]\n"}, 50*scale, "src/f#.go", numbered(100, "// line #\n"))
	const oneTask = "agents: {a: {instructions: Work., llm: gpt-4o-mini}}\nsteps: [{action: '{{text}}'}]\n"
	table := tree{"r/agents.yaml": oneTask, "rows.csv": "text,label\n" + numbered(100*scale, "Ticket # is about the tides.,done\n")}
	notes := numberedFiles(tree{"r/agents.yaml": oneTask}, 100*scale, "docs/#.md", "# Note\n\n"+strings.Repeat("The tide at port p# turns twice a day.\n", 25))
	eachRow, eachNote := append(run, "--each", "rows.csv"), append(run, "--each", "docs/*.md", "--out", "out.jsonl")
	library := maps.Clone(notes)
	library["r/agents.yaml"] = "knowledge: [docs]\nsteps: [{tool: search_knowledge, args: {query: tide at p7}}]\n"
	clauses := strings.Split(numbered(400*scale, "Clause # says what the parties owe each other\n"), "\n")
	var pages []string
	for lines := range slices.Chunk(clauses[:400*scale], 40) {
		var page strings.Builder
		for n, line := range lines {
			page.WriteString(documenttest.Text(50, 750-14*n, line))
		}
		pages = append(pages, page.String())
	}
	search := func(name, content string) chore {
		return chore{files: tree{name: content}, args: call("grep", `{"pattern": "Clause 7 "}`)}
	}
	diff := tree{"a.diff": numbered(20*scale, "diff --git a/f#.go b/f#.go\n--- a/f#.go\n+++ b/f#.go\n@@ -1,1 +1,41 @@\n package f#\n"+strings.Repeat("+var tide = turn(port, hour) // twice a day\n", 40))}
	nested := each(`{tool: ../inner}`)
	nested["inner/agents.yaml"] = "agents: {a: {instructions: Work.}}\nsteps: [{action: Go}]\n"
	return map[string]chore{
		"run_step_5_commands":       {files: tree{"r/agents.yaml": "steps:\n" + numbered(5*scale, "  - run: echo #\n")}, args: run},
		"check_5_steps":             {files: checked, args: run},
		"protect_200_files":         {files: protected, args: run},
		"keep_50_originals":         {files: edited, args: run},
		"runs_diff_50_files":        {files: edited, before: run, args: []string{"runs", "diff", "last"}},
		"runs_undo_50_files":        {files: edited, before: run, args: []string{"runs", "undo", "last"}, once: true},
		"reuse_first_10_steps":      {files: steps, args: append(run, "--reuse"), once: true},
		"reuse_again_10_steps":      {files: steps, args: append(run, "--reuse")},
		"runs_why_10_steps":         {files: steps, before: run, args: []string{"runs", "why", "last"}},
		"each_100_rows":             {files: table, args: eachRow},
		"reuse_again_100_rows":      {files: table, args: append(slices.Clip(eachRow), "--reuse")},
		"estimate_100_rows":         {files: table, args: append(slices.Clip(eachRow), "--dry-run")},
		"each_100_files":            {files: notes, args: eachNote, once: true},
		"unchanged_100_files":       {files: notes, args: eachNote},
		"eval_100_rows":             {files: table, args: []string{"recipe", "eval", "./r", "--each", "rows.csv", "--expect", "output=label"}, once: true},
		"knowledge_first_100_files": {files: library, args: run, once: true},
		"knowledge_again_100_files": {files: library, args: run},
		"PDF_10_pages":              search("a.pdf", documenttest.PDF(pages...)),
		"Word_400_paragraphs":       search("a.docx", documenttest.Word(clauses...)),
		"Excel_400_rows":            search("a.xlsx", documenttest.Workbook(strings.Join(clauses, "\n"))),
		"review_diff_20_files":      {files: diff, args: []string{"recipe", "run", "review-diff", "--var-file", "diff=a.diff"}, once: true},
		"recipe_as_tool_20_calls":   {files: nested, args: run},
		"traces_10_steps":           {files: steps, args: run, env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + site}},
		"version":                   {args: []string{"version"}},
		"recipe_list":               {args: []string{"recipe", "list"}},
		"doctor":                    {args: []string{"doctor"}},
		"validate_10_steps":         {files: steps, args: []string{"recipe", "validate", "./r"}},
		"dry_run_10_steps":          {files: steps, args: append(run, "--dry-run")},
		"run_10_steps":              {files: steps, args: run},
		"resume_10_steps":           {files: steps, before: run, args: append(run, "--resume", "last", "--from", "s1")},
		"replay_10_steps":           {files: steps, before: append(run, "--record", "r.jsonl"), args: append(run, "--replay", "r.jsonl")},
		"runs_show_10_steps":        {files: steps, before: run, args: []string{"runs", "show", "last", "--html", "run.html"}},
		"var_file_400_KB":           {files: tree{"r/agents.yaml": "agents: {a: {instructions: '{{text}}'}}\n", "a.txt": text["a.txt"]}, args: append(run, "Go", "--var-file", "text=a.txt")},
		"recipe_test_10_cases":      {files: numberedFiles(tree{"r/agents.yaml": "agents: {a: {instructions: Work.}}\nsteps: [{action: Go}]\n"}, 10*scale, "r/tests/c#.yaml", "replies: [a#]\nexpect: {output: {equals: a#}}\n"), args: []string{"recipe", "test", "./r"}},
		"tools_list_20_Lua":         {files: tree{"r/tools.lua": numbered(20*scale, "--- Tool #.\n---@param a string\nfunction t#(a) return a end\n")}, args: []string{"tools", "list", "./r"}},
		"tools_list_20_Python":      {files: tree{"r/tools.py": numbered(20*scale, "def t#(a: str) -> str:\n    'Tool #.'\n    return a\n")}, args: []string{"tools", "list", "./r"}},
		"read_file_400_KB":          {files: text, args: call("read_file", `{"path": "a.txt", "start_line": -20}`)},
		"edit_file_400_KB":          {files: text, args: call("edit_file", `{"path": "a.txt", "old_string": "line 7 ", "new_string": "line 7  "}`)},
		"grep_200_files":            {files: many, args: call("grep", `{"pattern": "f7 "}`)},
		"execute_command_400_KB":    {files: text, args: call("execute_command", `{"command": "cat a.txt"}`)},
		"web_crawl_100_KB":          {args: call("web_crawl", fmt.Sprintf(`{"urls": ["%s/%d"]}`, site, scale), "--allow-host", "127.0.0.1")},
		"browser_100_KB":            {args: call("browser", fmt.Sprintf(`{"action": "open", "url": "%s/%d"}`, site, scale), "--allow-host", "127.0.0.1")},
		"store_memory_20_calls":     {files: each(`{tool: store_memory, args: {content: "{{item}}"}}`), args: run},
		"todo_add_20_calls":         {files: each(`{tool: todo_add, args: {task: "{{item}}"}}`), args: run},
		"skills_list_10_skills":     {files: numberedFiles(tree{"r/agents.yaml": "steps: [{tool: skills_list}]\n"}, 10*scale, "r/skills/s#/SKILL.md", "---\ndescription: Skill #.\n---\nDo it.\n"), args: run},
		"Lua_sql_20_calls":          {files: sql, args: run},
		"MCP_both_sides_20_calls":   {files: served, args: run},
	}
}

// BenchmarkCommands times each command and tool family through the binary, at a usual size and at ten times that.
// x-tenfold is the second time over the first: above 10, the command grows faster than its job. x-cpu is the same for processor time.
func BenchmarkCommands(b *testing.B) {
	model := llmtest.Start(b, func(request *llmtest.Request) llmtest.Reply {
		if strings.Contains(request.Last(), "Review this diff.") {
			return llmtest.Reply{Text: `{"findings": [], "summary": "It turns the tide."}`}
		}
		return llmtest.Reply{Text: "done"}
	})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/traces" {
			_, _ = io.Copy(io.Discard, r.Body)
			return
		}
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
			} else if usual[name].once {
				rounds = 3
			}
			var cpu [2][]float64
			contender := func(c chore, cpu *[]float64) func() {
				ready := []process{c.prepare(b, model.URL)}
				for c.once && len(ready) <= rounds {
					ready = append(ready, c.prepare(b, model.URL))
				}
				return func() { *cpu = append(*cpu, ready[len(*cpu)%len(ready)].cpuMS(b)) }
			}
			ms := race(b, rounds, contender(usual[name], &cpu[0]), contender(tenfold[name], &cpu[1]))
			b.ReportMetric(ms[0], "ms")
			b.ReportMetric(ms[1], "ms-tenfold")
			b.ReportMetric(ms[1]/ms[0], "x-tenfold")
			b.ReportMetric(median(cpu[1][1:]), "cpu-ms-tenfold")
			b.ReportMetric(median(cpu[1][1:])/median(cpu[0][1:]), "x-cpu")
		})
	}
}

// prepare returns the chore's command, in a new folder and with a new home.
func (c chore) prepare(b *testing.B, modelURL string) process {
	p := praison(b, folder(b, c.files), modelURL, c.before...)
	p.env = append(p.env, c.env...)
	if c.before != nil {
		p.output(b)
	}
	p.argv = append(p.argv[:1:1], c.args...)
	return p
}
