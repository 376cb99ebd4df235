package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"praison/internal/llm/llmtest"
)

// project is a folder of documents and a recipe, which a test changes at random.
type project struct {
	*testing.T
	random   *rand.Rand
	dir, url string
	words    [4]int // the wording of three steps and of a tool
	last     bool   // the recipe has a last step
	failIf   bool
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(text), 0o644))
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// writeRecipe writes a recipe that reads in each way: the row's text, a model's call, a search, Lua, a loop, and its own output.
func (p *project) writeRecipe() {
	text := fmt.Sprintf(`
agents:
  plain: {instructions: Repeat.}
  reader: {instructions: Read., tools: [read_file]}
steps:
  - {name: own, agent: plain, action: "Say%d {{text}}", output_file: "said/{{name}}"}
  - {name: note, agent: reader, action: "Open%d notes/{{name}}", context: []}
  - {name: hits, tool: grep, args: {pattern: "about {{name}}", path: notes}}
  - {name: lua, tool: names}
  - {name: back, tool: read_file, args: {path: "said/{{name}}"}}
  - {name: each, loop: {files: "rules/*"}, agent: plain, action: "Rule {{item.name}} {{item.text}}", context: []}
  - {agent: plain, action: "Sum%d {{note_output}} {{hits_output}} {{lua_output}} {{back_output}} {{each_output}}"}
`, p.words[0], p.words[1], p.words[2])
	if p.last {
		text += "  - {agent: plain, action: \"Last {{previous_output}}\"}\n"
	}
	if p.failIf {
		text += "fail_if: previous_output contains 'about 1'\n"
	}
	p.write("r/agents.yaml", text)
	p.write("r/tools.lua", fmt.Sprintf("---@readonly\nfunction names() return table.concat(fs.list('lists'), '%d') end\n", p.words[3]))
}

// change makes one change, and says which.
func (p *project) change() string {
	folder := []string{"docs", "docs", "notes", "notes", "rules", "lists"}[p.random.IntN(6)]
	pick := func() string { return fmt.Sprintf("%s/%d.txt", folder, p.random.IntN(4)) }
	name, text := pick(), fmt.Sprintf("about %d.txt %03d\n", p.random.IntN(4), p.random.IntN(1000))
	path := filepath.Join(p.dir, name)
	before, missing := os.Stat(path)
	switch kind := p.random.IntN(7); {
	case kind == 0:
		p.words[p.random.IntN(len(p.words))]++
		p.writeRecipe()
		return "reword"
	case kind == 1:
		p.last, p.failIf = p.random.IntN(2) == 0, p.random.IntN(2) == 0
		p.writeRecipe()
		return "change the end"
	case missing != nil || kind == 2:
		p.write(name, text)
		return "write " + name
	case kind == 3:
		p.must(os.Remove(path))
		return "remove " + name
	case kind == 4:
		to := pick()
		p.must(os.Rename(path, filepath.Join(p.dir, to)))
		return "rename " + name + " to " + to
	}
	p.write(name, text) // all texts have one length
	p.must(os.Chtimes(path, before.ModTime(), before.ModTime()))
	return "edit " + name + ", keeping its size and time"
}

// run returns the results of the batch in a folder, and the output files of its rows.
func (p *project) run(dir, home string, args ...string) string {
	cmd := exec.Command(binary(p.T), append([]string{"recipe", "run", "./r", "--each", "docs", "--out", "out.jsonl"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + home, "PRAISON_HOME=" + home, "OPENAI_BASE_URL=" + p.url}
	if output, err := cmd.CombinedOutput(); err != nil && cmd.ProcessState.ExitCode() != 1 {
		p.Fatalf("%v\n%s", err, output)
	}
	docs, err := os.ReadDir(filepath.Join(dir, "docs"))
	p.must(err)
	names, all := []string{"out.jsonl"}, ""
	for _, doc := range docs {
		names = append(names, "said/"+doc.Name())
	}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(dir, name))
		p.must(err)
		all += string(data)
	}
	return all
}

func TestABatchThatGoesOnEqualsAFreshOne(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			model := llmtest.Start(t, func(r *llmtest.Request) llmtest.Reply {
				if len(r.Tools) > 0 && r.Round() == 0 {
					return llmtest.Reply{Calls: []llmtest.Call{{Args: fmt.Sprintf(`{"path":%q}`, strings.Fields(r.Last())[1])}}}
				}
				return llmtest.Reply{Text: r.Messages[1].Text + " " + r.Last()[:min(len(r.Last()), 80)]}
			})
			p, home := &project{T: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), url: model.URL}, t.TempDir()
			p.writeRecipe()
			for _, folder := range []string{"docs", "notes", "rules", "lists"} {
				for _, name := range []string{"0.txt", "1.txt", "keep.md"} {
					p.write(folder+"/"+name, "about 0.txt 000\n")
				}
			}
			var done []string
			for range 15 {
				got := p.run(p.dir, home)
				paid := model.Stats().Requests
				if again := p.run(p.dir, home); again != got || model.Stats().Requests != paid {
					t.Fatalf("after %q, a run with no change made %d requests", done, model.Stats().Requests-paid)
				}
				clean := t.TempDir()
				p.must(os.CopyFS(clean, os.DirFS(p.dir)))
				p.must(os.RemoveAll(filepath.Join(clean, "said")))
				p.must(os.Remove(filepath.Join(clean, "out.jsonl")))
				if want := p.run(clean, t.TempDir(), "--fresh"); got != want {
					t.Fatalf("after %q the batch has\n%s\nand a fresh one\n%s", done, got, want)
				}
				for range 1 + p.random.IntN(2) {
					done = append(done, p.change())
				}
			}
		})
	}
}
