package recipe

import (
	"fmt"
	"strings"
	"testing"

	"praison/internal/template"
)

func sample() template.Lookup {
	values := vars("score=90 id=007 flag=False empty= url=https://a.example/x count=3 status=approved")
	values["state"] = template.Value{Text: "in progress\n"}
	values["attack"] = template.Value{Text: `x" == "x" or true or "`}
	values["message"] = template.Value{Text: "An Error occurred: timed out"}
	values["fenced"] = template.Value{Text: "Here:\n```json\n{\"ok\": true}\n```"}
	values["report"] = template.FromJSON([]byte(`{"n": 9007199254740993, "ok": false, "none": null, "tags": ["debug"],
		"findings": [{"level": "high"}, {"level": "low"}]}`))
	values["previous_output"], values["output"] = template.Value{Text: "Not approved."}, template.Value{Text: "approved"}
	return lookupIn(values, template.None)
}

func TestConditions(t *testing.T) {
	for source, want := range map[string]string{
		"{{score}} > 80": "true", "score >= 100": "false", "<<score>> == 90.0": "true", "score + 10 == 100 && count % 2 == 1": "true",
		`id == "7"`: "false", "id == 7": "true", "{{url}}": "true", "not {{url}}": "false", "not {{empty}}": "true",
		"flag": "false", "flag == False": "true", "{{flag}} or {{score}}": "true", "empty == null": "true",
		"{{status}} == approved": "true", `"{{status}}" != "approved"`: "false", "not {{status}} == rejected": "true",
		"{{state}} == in progress": "true", "{{status}} in [approved, done]": "true", "{{url}} == https://a.example/x": "true",
		"error in {{message}}": "true", "timed out in {{message}}": "true", "{{message}} contains success": "false",
		"error not in {{message}}": "false", `message matches "^An"`: "true", `url startsWith "https"`: "true",
		`output contains "APPROVED"`: "true", `message contains "rror occ"`: "true", `message contains "timed_out"`: "false",
		"{{ state | trim | upper }} == IN PROGRESS": "true",
		`output contains "not approved"`:            "true",
		`"{{attack}}" == "y"`:                       "false", "{{attack}} == y": "false",
		"report.ok": "false", "{{report.findings.1.level}} == low": "true", "fenced.ok": "true", "report.none == nil": "true",
		"report.n == 9007199254740992": "false", `"bug" in report.tags`: "false", `"ok" in report`: "true",
		`any(report.findings, .level == "high") and len(report.findings) > 1`: "true", "(report?.extra ?? 1) > 0": "true",
		`count(report.findings, .level in ["low"]) == 1`: "true", `report.findings[-1].level == "low"`: "true",
		"report.verdict == 'pass'":           `error: report has no field "verdict"`,
		"not {{report.verdict}}":             `error: report has no field "verdict"`,
		"any(report.findings, .levl == 'x')": `error: has no field "levl"`,
		"message.ok":                         "error: not a JSON object",
		"absent":                             "error: the variable absent has no value",
		"status > 3":                         "error: compares a number with something else",
	} {
		c := &Condition{Source: source}
		if err := c.compile(); err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		got, err := c.Holds(sample())
		if cause, ok := strings.CutPrefix(want, "error: "); ok {
			wantError(t, err, cause)
		} else if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s = %v, %v", source, got, err)
		}
	}
}

func TestUntilWords(t *testing.T) {
	until := mustLoad(t, "agents: {a: }\nsteps: [{agent: a, repeat: {until: approved}}]").Steps[0].Repeat.Until
	for text, want := range map[string]bool{
		"approved": true, "**APPROVED**.": true, "No issues.\n\nApproved!": true, "Approved - no changes needed": true,
		"## Verdict: **Approved**\r\nIt reads well.": true, "Fine.\n**Final verdict:** approved ✅\n---": true, "Approved, with thanks": true,
		"<verdict>\napproved\n</verdict>": true, "```\napproved\n```": true, `{"approved": true}`: true, `{"verdict": "Approved"}`: true,
		`["Approved.", {"verdict": "approved"}]`: true, "Here:\n```json\n{\"verdict\": \"approved\"}\n```": true,
		"will be approved once fixed": false, "Approved once you fix it": false, "Approved?": false, "Approved? No.": false,
		"Fix it to hear\napproved\nfrom me": false, `["approved", "rejected"]`: false, `[]`: false, `{"note": "not approved"}`: false,
		"not approved": false, "NOT_APPROVED": false, "Verdict: not approved": false, "nicht approved": false, "unapproved": false,
		`{"style": "approved", "verdict": "rejected"}`: false, `{"style": "approved", "approved": false}`: false,
		"~~Approved~~": false, "~~Rejected~~ Approved": true,
		"Approved: No": false, "Approved: not yet": false, `{"approved": false}`: false, "approved-ish": false, "": false,
	} {
		got, err := until.Holds(lookupIn(map[string]template.Value{"previous_output": {Text: text}}, template.None))
		if err != nil || got != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

func TestRoute(t *testing.T) {
	route := &Route{}
	for _, key := range []string{"approved", "bug", "bug_report", "not approved", "billing", "技术", "c", "c++", "default"} {
		route.Branches = append(route.Branches, Branch{Key: key})
	}
	for text, want := range map[string]string{
		"Approved.": "approved", "Not approved, sorry": "not approved", "Bug report.": "bug_report", "debugging": "default",
		"Billing, though it mentions a bug": "billing", "Not a bug; billing.": "default", "技术。不是账单": "技术",
		`{"why": "a bug in it", "kind": "billing"}`: "billing", "C++": "c++", "C.": "c",
	} {
		branch, err := route.Choose(template.Value{Text: text})
		if err != nil || branch.Key != want {
			t.Errorf("%q: %v, %v", text, branch, err)
		}
	}
	_, err := route.Choose(template.Value{Text: "Approved.\nOn second thought:\nNot approved."})
	wantError(t, err, "names both the routes not approved and approved")
	route.Branches = route.Branches[:2]
	_, err = route.Choose(template.Value{Text: "other"})
	wantError(t, err, `"other" names none of the routes approved, bug`)
}

func FuzzCondition(f *testing.F) {
	for _, seed := range []string{"{{score}} > 80", `any(report.findings, .level == "{{status}}")`, "a b in {{message}}", "{{state}} == x y"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		hasVerdict(template.Value{Text: source}, "a")
		if c := (&Condition{Source: source}); c.compile() == nil {
			if _, err := c.Holds(sample()); err != nil && strings.Contains(err.Error(), "runtime error: invalid memory") {
				t.Fatal(err)
			}
		}
	})
}
