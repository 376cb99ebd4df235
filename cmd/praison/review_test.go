package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"praison/internal/llm/llmtest"
	"praison/internal/testenv"
)

// pullRequest is a real repository whose changes review-diff reviews.
type pullRequest struct {
	*testing.T
	dir, home string
	model     *llmtest.Server
	env       []string
}

// newPullRequest commits what the script base makes, and then runs the script change.
func newPullRequest(t *testing.T, model llmtest.Func, base, change string) *pullRequest {
	t.Parallel()
	testenv.Need(t, "git")
	p := &pullRequest{T: t, dir: t.TempDir(), home: t.TempDir(), model: llmtest.Start(t, model)}
	shell(t, p.dir, "git init -q\n"+base+"\ngit add -A; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m base\n"+change)
	return p
}

// review pipes git's output into the recipe, which must end with the exit status.
func (p *pullRequest) review(git string, exit int, flags ...string) (stdout, stderr string) {
	p.Helper()
	var out, log bytes.Buffer
	cmd := exec.Command("sh", append([]string{"-c", "git add -A; git " + git + ` | "$0" recipe run review-diff --var-file diff=- "$@"`, binary(p)}, flags...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "OPENAI_BASE_URL=" + p.model.URL}, p.env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = p.dir, &out, &log
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != exit {
		p.Fatalf("git %s: %v, and not exit %d\n%s\n%s", git, err, exit, &out, &log)
	}
	return out.String(), log.String()
}

func (p *pullRequest) expect(report, path, want string) {
	p.Helper()
	if got := gjson.Get(report, path+"|@ugly").Raw; got != want {
		p.Errorf("%s is %s, not %s", path, got, want)
	}
}

func findingsReply(findings []map[string]any) llmtest.Reply {
	text, _ := json.Marshal(map[string]any{"summary": "A change.", "findings": append([]map[string]any{}, findings...)})
	return llmtest.Reply{Text: string(text)}
}

// findBugs plays a reviewer who reports each added line with BUG in it, at the place that the prompt gives that line.
func findBugs(request *llmtest.Request) llmtest.Reply {
	var findings []map[string]any
	var file string
	for row := range strings.SplitSeq(request.Last(), "\n") {
		label, text, _ := strings.Cut(row, "|")
		if line, err := strconv.Atoi(label); label == "file" {
			file = text
		} else if err == nil && strings.HasPrefix(text, "+") && strings.Contains(text, "BUG") {
			findings = append(findings, map[string]any{"file": file, "line": line, "problem": "A bug.", "fix": "", "severity": "major"})
		}
	}
	return findingsReply(findings)
}

func TestReviewReadsWhatGitWrites(t *testing.T) {
	p := newPullRequest(t, findBugs,
		`mkdir -p b 'a b' vendor; seq 30 >old.txt; seq 100 130 >moved.txt; seq 200 230 >auth.txt; echo x >gone.txt; echo y >run.sh
		printf 'a\r\nb\r\n' >dos.txt; printf '\0a' >'lögo.png'; echo '-- x' >b/sql.txt`,
		`mv old.txt 'a b/new name.txt'; echo BUG >>'a b/new name.txt'; mv moved.txt 'mové.txt'; mv auth.txt vendor/; rm gone.txt; chmod +x run.sh
		printf 'a\r\nBUG\r\n' >dos.txt; printf '\0b' >'lögo.png'; printf '++ y\nBUG' >b/sql.txt; echo BUG >'é "q"	1.txt'; touch empty
		echo BUG >vendor/lib.go; echo BUG >b/yarn.lock`)
	for _, git := range []string{"diff HEAD", "diff HEAD --binary", "diff HEAD --color", "diff HEAD --no-prefix", "diff HEAD -U0",
		"-c diff.mnemonicPrefix=true diff HEAD", "-c core.quotePath=false diff HEAD", `diff HEAD | LC_ALL=C awk '{ print $0 "\r" }'`} {
		report, _ := p.review(git, 1, "--var", "format=json", "--var", `exclude=["vendor/", "*.{lock,sum}"]`)
		p.expect(report, "findings.#.[file,line]|@flatten", `["a b/new name.txt",31,"b/sql.txt",2,"dos.txt",2,"é \"q\"\t1.txt",1]`)
		p.expect(report, "[not_reviewed,excluded,unplaced]", `[["lögo.png"],["b/yarn.lock","vendor/lib.go"],[]]`)
	}
	before := p.model.Stats().Requests
	report, _ := p.review("diff HEAD", 0, "--var", "exclude=**")
	if mustHave(t, report, "nothing was reviewed", "because they are excluded", "- `dos.txt`"); p.model.Stats().Requests != before {
		t.Error("a model was called for no file")
	}
	shell(t, p.dir, `printf 'caf\351\n' >latin.txt`)
	_, log := p.review("diff HEAD", 2)
	mustHave(t, log, "not UTF-8")
}

func TestReviewFitsAHugeHunkToTheWindow(t *testing.T) {
	p := newPullRequest(t, func(request *llmtest.Request) llmtest.Reply {
		if len(request.Body)/4 > 4096 {
			return llmtest.Reply{Status: http.StatusBadRequest, Code: "context_length_exceeded", Text: "This model's maximum context length is 4096 tokens."}
		}
		return findBugs(request)
	}, "", `seq 40000 | sed '/0000$/s/$/ BUG/' >big.txt; { printf 'é%.0s' $(seq 30000); echo ' BUG'; } >min.js`)
	report, _ := p.review("diff HEAD", 1, "--var", "format=json")
	p.expect(report, "findings.#.[file,line]|@flatten", `["big.txt",10000,"big.txt",20000,"big.txt",30000,"big.txt",40000,"min.js",1]`)

	_, log := p.review("diff HEAD min.js", 3, "--var", "guidelines="+strings.Repeat("Be kind. ", 3000))
	mustHave(t, log, "the model cannot take even")
}

func TestReviewKeepsTheStatusOfARefusedKey(t *testing.T) {
	p := newPullRequest(t, llmtest.Always(llmtest.Reply{Status: http.StatusUnauthorized, Text: "Incorrect API key provided"}), "", "echo a >a")
	p.review("diff HEAD", 6)
}

func TestReviewOfASecondPushCostsUnderATenth(t *testing.T) {
	p := newPullRequest(t, findBugs, "",
		`for i in $(seq 200); do mkdir -p src/p$((i % 3)); seq -f "var v%g = compute($i)" $((10 + i * 7 % 90)) >src/p$((i % 3))/f$i.go; done`)
	p.model.StartBilling()
	push := func(change string, exit int) float64 {
		before := p.model.Bill().Dollars
		shell(t, p.dir, change)
		p.review("diff HEAD", exit, "--model", "openai/gpt-6-sol")
		return p.model.Bill().Dollars - before
	}
	first := push("true", 0)
	t.Logf("the first review costs $%.4f in %d requests", first, p.model.Stats().Requests)
	for _, change := range []string{"echo BUG >>src/p0/f102.go", "seq 300 >>src/p1/f1.go", "echo new >src/p0/a.go", "rm src/p2/f50.go; echo x >>src/p2/f53.go"} {
		cost := push(change, 1)
		if t.Logf("%s: %.1f%%", change, 100*cost/first); cost == 0 || cost >= first/10 {
			t.Errorf("after %s a review costs $%f, and the first $%f", change, cost, first)
		}
	}
	if cost := push("true", 1); cost != 0 {
		t.Errorf("the same diff costs $%f", cost)
	}
}

func TestReviewAsAnnotationsAndSARIF(t *testing.T) {
	const odd, text = "a,b: 100% é.go", "50% {0} [x](https://example.com)\n::add-mask::a\r::stop-commands::b ##[error]c"
	p := newPullRequest(t, func(request *llmtest.Request) llmtest.Reply {
		if strings.Contains(request.Last(), "You reviewed") {
			return llmtest.Reply{Text: `{"places": []}`}
		}
		return findingsReply([]map[string]any{
			{"file": odd, "line": 2, "problem": text, "fix": "Mend it.", "severity": "blocker"},
			{"file": odd, "line": 99, "problem": "Slow.", "fix": "", "severity": "minor"},
			{"file": "other.go", "line": 1, "problem": "Elsewhere.", "fix": "", "severity": "blocker"}})
	}, "", `seq 3 >'`+odd+`'; printf '\0' >logo.png`)

	// PRAISON_SARIF_SCHEMA may name a copy of OASIS's schema. Without it, the facts below stand for the schema.
	sarif, _ := p.review("diff HEAD", 1, "--var", "format=sarif")
	if schema := os.Getenv("PRAISON_SARIF_SCHEMA"); schema != "" {
		shell(t, p.dir, `python3 -c 'import json, jsonschema, sys; jsonschema.validate(json.loads(sys.argv[2]), json.load(open(sys.argv[1])))' "$1" "$2"`, schema, sarif)
	}
	p.expect(sarif, "[version,runs.#,runs.0.tool.driver.name,runs.0.tool.driver.rules.#.id]", `["2.1.0",1,"praison review-diff",["blocker","major","minor"]]`)
	const artifact = `"artifactLocation":{"uri":"a%2Cb%3A%20100%25%20%C3%A9.go","uriBaseId":"%SRCROOT%"}`
	p.expect(sarif, "runs.0.results.0.locations", `[{"physicalLocation":{`+artifact+`,"region":{"startLine":2}}}]`)
	p.expect(sarif, "runs.0.results.1", `{"ruleId":"minor","level":"warning","message":{"text":"Slow."},"locations":[{"physicalLocation":{`+artifact+`}}]}`)
	p.expect(sarif, "runs.0.[results.#.level,invocations.0.executionSuccessful,invocations.0.toolExecutionNotifications.#.level]", `[["error","warning"],true,["note","note"]]`)
	mustHave(t, gjson.Get(sarif, "runs.0.results.0.message.text").Str, "50% {{0}} [x] (https")
	if uri, err := url.Parse(gjson.Get(sarif, "runs.0.results|@dig:uri|0").Str); err != nil || uri.Path != odd {
		t.Errorf("the address is %v (%v)", uri, err)
	}

	want := []string{
		"::error file=a%2Cb%3A 100%25 é.go,line=2,title=review-diff (blocker)::50%25 {0} [x](https://example.com)%0A::add-mask::a%0D::stop-commands::b ## [error]c%0AFix: Mend it.",
		"::warning file=a%2Cb%3A 100%25 é.go,title=review-diff (minor)::Slow.",
		"::notice title=review-diff (blocker)::Elsewhere."}
	commands := func(log string) []string { // the lines that the runner obeys, less the note of the rejection
		return slices.DeleteFunc(regexp.MustCompile(`[\r\n]`).Split(log, -1), func(line string) bool {
			return !strings.HasPrefix(strings.TrimSpace(line), "::") && !strings.Contains(line, "##[") || strings.Contains(line, "rejected by fail_if")
		})
	}
	if stdout, _ := p.review("diff HEAD", 1, "--var", "format=github"); !slices.Equal(commands(stdout), want) {
		t.Errorf("the output is\n%s", stdout)
	}
	p.env = []string{"GITHUB_ACTIONS=true"}
	for format, want := range map[string][]string{"github": want, "markdown": nil, "json": nil, "sarif": nil} {
		stdout, stderr := p.review("diff HEAD", 1, "-v", "--var", "format="+format)
		if len(commands(stdout)) > 0 || !slices.Equal(commands(stderr), want) {
			t.Errorf("%s gives the runner %q and %q", format, commands(stdout), commands(stderr))
		}
	}
}

type issueComment struct {
	ID   int               `json:"id"`
	User map[string]string `json:"user"`
	Body string            `json:"body"`
}

// commentAPI stands in for GitHub's three endpoints for the comments of pull request 7.
func commentAPI(t *testing.T, comments *[]issueComment) *httptest.Server {
	body := func(r *http.Request) string {
		data, _ := io.ReadAll(r.Body)
		text := gjson.GetBytes(data, "body").Str
		if !json.Valid(data) || text == "" || len([]rune(text)) > 65536 {
			t.Errorf("GitHub would answer 422 to %d bytes", len(data))
		}
		return text
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/o/r/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		size = min(size, 100)
		_ = json.NewEncoder(w).Encode((*comments)[min(len(*comments), (page-1)*size):min(len(*comments), page*size)])
	})
	routes.HandleFunc("POST /repos/o/r/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		*comments = append(*comments, issueComment{5e9 + len(*comments), map[string]string{"login": "github-actions[bot]"}, body(r)})
		w.WriteHeader(http.StatusCreated)
	})
	routes.HandleFunc("PATCH /repos/o/r/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		(*comments)[id-5e9].Body = body(r)
	})
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Header.Get("Authorization") != "Bearer right" {
			http.Error(w, "Bad credentials", http.StatusUnauthorized)
			return
		}
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func TestReviewWorkflowKeepsOneComment(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "curl")
	testenv.Need(t, "jq")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	readYAML(t, "../../.github/examples/review.yml", &workflow)
	steps := workflow.Jobs["review"].Steps
	script, dir := steps[len(steps)-1].Run, t.TempDir()
	if strings.Contains(script, "${{") {
		t.Error("an expression stands in the script")
	}
	const mark, others = "<!-- praison review -->\n", 150
	var comments []issueComment
	for i := range others { // a stranger's copy of the mark, and another workflow's comment
		comments = append(comments, issueComment{5e9 + i, map[string]string{"login": []string{"stranger", "github-actions[bot]"}[i%2]}, []string{mark, "x" + mark}[i%2]})
	}
	api := commentAPI(t, &comments)
	post := func(token, review string) (string, error) {
		if err := os.WriteFile(filepath.Join(dir, "review"), []byte(review), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(testenv.Need(t, "bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + token, "NUMBER=7", "COMMIT=abc123", "REVIEW=review",
			"GITHUB_API_URL=" + api.URL, "GITHUB_REPOSITORY=o/r", "RUNNER_TEMP=.", "GITHUB_STEP_SUMMARY=summary"}
		log, err := cmd.CombinedOutput()
		return string(log), err
	}
	const steering = "@review $(touch ran) `touch ran` \", \"id\": 1}\n::add-mask::x é\n"
	for _, c := range [][2]string{
		{steering, mark + steering + "\nFor abc123"},
		{strings.Repeat("- `@everyone` is a finding\n", 5000), "finding\n\nThe review is too long"},
		{"", "could not be made"},
	} {
		if log, err := post("right", c[0]); err != nil || log != "" || len(comments) != others+1 {
			t.Fatalf("%v, with %d comments\n%s", err, len(comments), log)
		}
		mustHave(t, comments[others].Body, c[1])
	}
	if log, err := post("wrong", "text"); err == nil {
		t.Errorf("a refused token passed: %s", log)
	}
	if text := fmt.Sprint(comments[:others]); strings.Contains(text, "abc123") {
		t.Error("another's comment was changed")
	}
	shell(t, dir, "test ! -e ran")
}
