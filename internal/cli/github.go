package cli

import (
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/recipe"
	"praison/internal/report"
	"praison/internal/runner"
	"praison/internal/tools"
)

// What GitHub Actions keeps of a step's annotations, and what keeps a summary well under its limit of 1 MiB.
const (
	maxAnnotations = 10
	maxAnnotation  = 4000
	maxSummarized  = 200 // steps
)

// tellGitHub annotates a command's errors and, if it ran a recipe, adds to the step's summary.
func (c *cli) tellGitHub(err error) {
	if c.actions == nil {
		return
	}
	if rest := c.actions.flush(); len(rest) > 0 {
		if _, err := c.stdout.Write(rest); err != nil {
			c.Notify("the end of the output could not be written: " + err.Error())
		}
	}
	if c.actions.altered {
		c.Notify("the output held a workflow command, so a backslash was put into it; send stdout to a file for the exact text")
	}
	all := fault.Split(err)
	all = all[:min(len(all), maxAnnotations)]
	for _, each := range all {
		fmt.Fprintln(os.Stderr, annotation(each, c.home.Environ["GITHUB_WORKSPACE"]))
	}
	path := c.home.Environ["GITHUB_STEP_SUMMARY"]
	if path == "" || c.ran == nil {
		return
	}
	file, writeErr := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if writeErr == nil {
		_, writeErr = file.WriteString(c.stepSummary(*c.ran, fault.StatusOf(err), all))
		writeErr = errors.Join(writeErr, file.Close())
	}
	if writeErr != nil {
		c.Notify("the step has no summary: " + writeErr.Error())
	}
}

// annotate issues the annotations in the output of a recipe that vouches for them, and returns the other lines.
// They go to stderr, which is the log wherever stdout leads. No other command gets through.
func (c *cli) annotate(r *recipe.Recipe, output string) string {
	if c.actions == nil || !r.Annotate {
		return output
	}
	form := regexp.MustCompile(`^::(error|warning|notice)( [^:]*)?::`)
	var rest strings.Builder
	for line := range strings.Lines(output) {
		if !form.MatchString(line) {
			rest.WriteString(line)
			continue
		}
		line = harmless(c.secrets.Load().Conceal(strings.TrimSuffix(line, "\n"))) // without \r, which would start a new command
		c.show(strings.ReplaceAll(line, "##[", `##\[`) + "\n")
	}
	return rest.String()
}

// annotation is the workflow command for an error. It names the error's place, or its step's, if that is in the checkout.
func annotation(err error, checkout string) string {
	pos, text := flow.Blamed(err), err.Error()
	if e, ok := fault.Outermost(err); ok && e.Pos.File != "" {
		pos = e.Pos
	}
	data := []string{"%", "%25", "\r", "%0D", "\n", "%0A"}
	properties := "title=praison"
	if file, ok := inCheckout(pos.File, checkout); ok {
		text = strings.TrimPrefix(text, pos.String()+": ")
		properties += ",file=" + strings.NewReplacer(append(data, ":", "%3A", ",", "%2C")...).Replace(file)
		if pos.Line > 0 {
			properties += fmt.Sprintf(",line=%d", pos.Line)
		}
		if pos.Line > 0 && pos.Col > 0 {
			properties += fmt.Sprintf(",col=%d", pos.Col)
		}
	}
	return "::error " + properties + "::" + strings.NewReplacer(data...).Replace(defuse(harmless(tools.Clip(text, maxAnnotation))))
}

// inCheckout returns a file's path from the root of the repository, which is how an annotation must name it.
func inCheckout(file, checkout string) (string, bool) {
	path, pathErr := dirtree.Real(file)
	root, rootErr := dirtree.Real(checkout)
	if pathErr != nil || rootErr != nil {
		return "", false
	}
	rel, err := filepath.Rel(root, path)
	return filepath.ToSlash(rel), err == nil && file != "" && filepath.IsLocal(rel)
}

// stepSummary is HTML without a blank line, so that no text in it is read as Markdown.
// It leaves out the answer, which goes where the workflow sends stdout and nowhere else.
func (c *cli) stepSummary(result runner.Result, status fault.Status, errs []error) string {
	text := func(s string) string {
		return strings.ReplaceAll(html.EscapeString(harmless(tools.Clip(s, maxAnnotation))), "\n", "&#10;")
	}
	var page strings.Builder
	fmt.Fprintf(&page, "\n<h3>%s: %s</h3>\n", text(result.Recipe), status.Words())
	for _, err := range errs {
		fmt.Fprintf(&page, "<pre>%s</pre>\n", text(explain(err)))
	}
	if result.RunID == "" {
		return page.String() + c.summary + "\n"
	}
	r, err := report.Read(c.home.Runs(), result.RunID, 0)
	if err != nil || r.Status != result.Status { // the user has been told that the journal is missing or cut short
		r = &report.Summary{Metrics: result.Metrics}
	}
	used := consumed(r.Metrics)
	if r.Rows != nil {
		used = r.Rows.String() + "; " + used
	}
	fmt.Fprintf(&page, "<p>Run <code>%s</code>: %s</p>\n", text(result.RunID), text(used))
	if len(r.Steps) > 0 {
		page.WriteString("<table>\n<tr><th>" + strings.Join(report.Columns(), "</th><th>") + "</th></tr>\n")
		for _, step := range r.Steps[:min(len(r.Steps), maxSummarized)] {
			page.WriteString("<tr>")
			for _, cell := range step.Cells() {
				page.WriteString("<td>" + text(oneLine(cell, 200)) + "</td>")
			}
			page.WriteString("</tr>\n")
		}
		page.WriteString("</table>\n")
	}
	if rest := len(r.Steps) - maxSummarized; rest > 0 {
		fmt.Fprintf(&page, "<p>And %d more steps.</p>\n", rest)
	}
	return page.String() + "\n"
}
