package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// Page writes a run as one HTML page. It has no script, and its policy lets a browser load nothing else.
func Page(w io.Writer, runs journal.Runs, r *Summary) error {
	t, err := readTimeline(runs.Path(r.ID), r)
	if err != nil {
		return err
	}
	return Render(w, pageHTML, "", template.FuncMap{
		"seconds": Seconds, "number": plaintext.Number, "cost": Cost, "columns": Columns, "tone": tone, "picture": picture,
		"utc": func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	}, map[string]any{"Run": r, "Timeline": t, "FirstRows": firstRows})
}

const pageHead = `{{define "head"}}<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{{.Digest}}'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>{{.CSS}}</style>{{end}}`

// Render writes a page in the style that all of ours share, with more rules after it. The source starts with {{template "head" .}}.
func Render(w io.Writer, source, moreCSS string, funcs template.FuncMap, data map[string]any) error {
	page, err := template.New("page").Funcs(funcs).Parse(pageHead + source)
	if err != nil {
		return err
	}
	css := strings.ReplaceAll(pageCSS+moreCSS, "\r\n", "\n") // as a browser has it when it checks the digest
	digest := sha256.Sum256([]byte(css))
	data["CSS"], data["Digest"] = template.CSS(css), base64.StdEncoding.EncodeToString(digest[:])
	out := bufio.NewWriter(w)
	if err := page.Execute(out, data); err != nil {
		return err
	}
	return out.Flush()
}

// tone is the class that colours a status.
func tone(status fault.Status) string {
	switch status {
	case fault.Success:
		return "good"
	case fault.Rejected, fault.Interrupted, Running, Killed:
		return "odd"
	}
	return "bad"
}

// picture returns an image as an address. Only the kinds that cannot hold a script keep their type.
func picture(image tools.Image) template.URL {
	if !tools.IsImage(image.MIME) {
		image.MIME = "application/octet-stream"
	}
	return template.URL("data:" + image.MIME + ";base64," + base64.StdEncoding.EncodeToString(image.Data))
}

// Took is the span's duration.
func (s *span) Took() float64 { return max(0, s.to.Sub(s.from).Seconds()) }

// Began is when the span did.
func (s *span) Began() time.Time { return s.from }

// Ticks divides the span's duration into quarters.
func (s *span) Ticks() []float64 { return []float64{0, s.Took() / 4, s.Took() / 2, s.Took() * 3 / 4} }

// Bar returns where the span's bar begins and how long it is, in percent of its axis. The shortest can still be seen.
func (s *span) Bar() [2]string {
	const least = 0.4
	whole := max(s.axis.Took(), 1e-6)
	left := min(max(0, 100*s.from.Sub(s.axis.from).Seconds()/whole), 100-least)
	return [2]string{fmt.Sprintf("%.2f%%", left), fmt.Sprintf("%.2f%%", min(max(least, 100*s.Took()/whole), 100-left))}
}
