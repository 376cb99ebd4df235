package python

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"praison/internal/document"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

const transcribePrompt = "Write out all the text in this image as Markdown, and nothing else."

// question is what the stand-in of one of PraisonAI's agent classes asks.
type question struct {
	Model          string // the one that the code names
	System, Prompt string
	Images         []string // files and addresses
	Document       string
	Pages          []int // of the document, from 0; none is all
}

// consult answers with the model of the agent that called the tool.
func (q question) consult(ctx context.Context, run *tools.Run, prompt string, images []tools.Image) (string, error) {
	model := tools.ModelOf(ctx)
	if model == nil {
		return "", tools.ErrNoModel
	}
	if q.Model != "" {
		run.Guard.User.Notify("a Python tool names the model " + q.Model + ", and gets that of the agent that calls it")
	}
	return model(ctx, q.System, prompt, images)
}

func (q question) answer(ctx context.Context, run *tools.Run) (string, error) {
	if q.Document != "" {
		return q.transcribe(ctx, run)
	}
	var images []tools.Image
	for _, name := range q.Images {
		opened, err := look(ctx, run, name)
		if err != nil {
			return "", err
		} else if opened.Images == nil {
			return "", fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image", name)
		}
		images = append(images, opened.Images...)
	}
	return q.consult(ctx, run, q.Prompt, images)
}

func isAddress(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}

// look opens a file or an address through the built-in tools, and so under the guard.
func look(ctx context.Context, run *tools.Run, name string) (tools.Result, error) {
	builtin, args := "read_file", map[string]any{"path": name}
	if isAddress(name) {
		builtin, args = "web_crawl", map[string]any{"urls": []string{name}}
	}
	tool, err := run.Find(ctx, builtin, true)
	if err != nil {
		return tools.Result{}, err
	}
	raw, err := json.Marshal(args)
	if err != nil {
		return tools.Result{}, err
	}
	return run.Call(tools.ForScript(ctx), tool, raw)
}

// transcribe returns a document's text. Only an image, or a page that is a picture, costs a model call.
func (q question) transcribe(ctx context.Context, run *tools.Run) (string, error) {
	opened, err := look(ctx, run, q.Document)
	switch {
	case err != nil:
		return "", err
	case opened.Images != nil:
		return q.consult(ctx, run, transcribePrompt, opened.Images)
	case opened.Incomplete == "" && q.Pages == nil:
		return opened.Text, nil
	case isAddress(q.Document):
		return "", fmt.Errorf("save %s as a file, to choose its pages or have a model read them. %s", q.Document, opened.Incomplete)
	}
	file, err := run.Guard.Open(q.Document)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := plaintext.ReadAtMost(file, q.Document, document.MaxSize)
	if err != nil {
		return "", err
	}
	doc, err := run.Documents.Read(ctx, q.Document, data)
	if err != nil {
		return "", err
	}
	for _, page := range q.Pages {
		if !slices.ContainsFunc(doc, func(s document.Section) bool { return s.Page == page+1 }) {
			return "", fmt.Errorf("%s has no page %d, counting from 0", q.Document, page)
		}
	}
	doc = slices.DeleteFunc(slices.Clone(doc), func(s document.Section) bool { return q.Pages != nil && !slices.Contains(q.Pages, s.Page-1) })
	for i, section := range doc {
		if !section.Picture {
			continue
		}
		drawn, err := run.Documents.Draw(ctx, q.Document, data, []int{section.Page})
		if err != nil {
			return "", err
		}
		if doc[i].Text, err = q.consult(ctx, run, transcribePrompt, []tools.Image{{MIME: "image/jpeg", Data: drawn[0].JPEG}}); err != nil {
			return "", err
		}
		doc[i].Unread = ""
	}
	if unread := doc.Unread(); unread != "" {
		return "", fmt.Errorf("%s: %s", q.Document, unread)
	}
	return run.Guard.Env.Redact(doc.String()), nil
}
