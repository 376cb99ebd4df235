// Package memory gives an agent notes that outlive the run: memories, learnings and past conversations.
// Each tool sees only the scope of the run that calls it.
package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/store"
	"praison/internal/tools"
)

const (
	maxContent   = 256 << 10
	defaultLimit = 5
	maxLimit     = 100
	excerptSize  = 1200 // characters of a past message that a model is shown
)

// Tools returns the family's tools.
func Tools() []*tools.Tool {
	return []*tools.Tool{
		tools.Define("store_memory", "Remember a fact for later conversations and runs. Store one fact a call, in a sentence that makes sense by itself.",
			tools.Changes, storeMemory),
		tools.Define("search_memory", "Find facts that were saved with store_memory, best match first. Use it before you say that you do not know something about the user or the work.",
			tools.Reads, searchMemory),
		tools.Define("store_learning", "Remember a lesson for later: a preference, a pattern, a decision, or what worked and what did not.",
			tools.Changes, storeLearning),
		tools.Define("search_learning", "Find lessons that were saved with store_learning, best match first.",
			tools.Reads, searchLearning),
		tools.Define("session_search", "Find what the user and you said in earlier conversations, best match first.",
			tools.Reads|tools.Recalls, searchSessions),
	}
}

type memoryArgs struct {
	Content string `json:"content" jsonschema:"The fact to remember"`
}

type learningArgs struct {
	Content  string `json:"content" jsonschema:"The lesson to remember"`
	Category string `json:"category,omitempty" jsonschema:"One word for its kind, such as preference, pattern or decision"`
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"Words that the text is likely to hold, or * for the newest"`
	Limit int    `json:"limit,omitempty" jsonschema:"How many to return; default 5"`
}

type learningSearchArgs struct {
	searchArgs
	Category string `json:"category,omitempty" jsonschema:"Search only this category"`
}

func storeMemory(ctx context.Context, run *tools.Run, args memoryArgs) (tools.Result, error) {
	return add(ctx, run, store.Memory, args.Content, "")
}

func storeLearning(ctx context.Context, run *tools.Run, args learningArgs) (tools.Result, error) {
	return add(ctx, run, store.Learning, args.Content, args.Category)
}

func add(ctx context.Context, run *tools.Run, kind store.Kind, content, category string) (tools.Result, error) {
	content = strings.TrimSpace(content)
	if content == "" {
		return tools.Result{}, fault.New(fault.Invalid, "content is empty, so there is nothing to store")
	}
	if len(content) > maxContent {
		return tools.Result{}, fault.New(fault.Invalid, "content has %d bytes, and the limit is %d", len(content), maxContent).WithHint("store it in parts")
	}
	added, err := run.Store.AddNotes(ctx, run.Scope, kind, store.Note{Tag: tag(category), Text: run.Guard.Env.Redact(content)})
	if err != nil {
		return tools.Result{}, err
	}
	if added == 0 {
		return tools.Textf("That %s was already stored.", kind)
	}
	return tools.Textf("Stored the %s.", kind)
}

func tag(category string) string { return strings.ToLower(strings.TrimSpace(category)) }

func searchMemory(ctx context.Context, run *tools.Run, args searchArgs) (tools.Result, error) {
	return search(ctx, run, store.Memory, args, "", whole)
}

func searchLearning(ctx context.Context, run *tools.Run, args learningSearchArgs) (tools.Result, error) {
	return search(ctx, run, store.Learning, args.searchArgs, args.Category, whole)
}

func whole(note store.Note) (string, error) {
	label := note.At.Format("2006-01-02")
	if note.Tag != "" {
		label += ", " + note.Tag
	}
	return fmt.Sprintf("(%s) %s", label, note.Text), nil
}

// searchSessions shows each match as an exchange, since an answer seldom repeats its question's words.
func searchSessions(ctx context.Context, run *tools.Run, args searchArgs) (tools.Result, error) {
	return search(ctx, run, store.Session, args, "", func(note store.Note) (string, error) {
		before, after, err := run.Store.Neighbours(ctx, note)
		exchange := []store.Note{note}
		if note.Tag == "user" && after != nil && after.Tag != "user" {
			exchange = append(exchange, *after)
		} else if note.Tag != "user" && before != nil && before.Tag == "user" {
			exchange = []store.Note{*before, note}
		}
		text := exchange[0].At.Format("(2006-01-02 15:04)")
		for _, message := range exchange {
			if tools.ForModel(ctx) {
				message.Text = store.Excerpt(message.Text, args.Query, excerptSize)
			}
			text += "\n" + message.Tag + ": " + message.Text
		}
		return text, err
	})
}

func search(ctx context.Context, run *tools.Run, kind store.Kind, args searchArgs, category string, show func(store.Note) (string, error)) (tools.Result, error) {
	if args.Limit < 0 || args.Limit > maxLimit {
		return tools.Result{}, fault.New(fault.Invalid, "limit must be from 1 to %d", maxLimit)
	}
	notes, err := run.Store.SearchNotes(ctx, store.Search{
		Scope: run.Scope, Kind: kind, Query: args.Query, Tag: tag(category), Limit: cmp.Or(args.Limit, defaultLimit)})
	if err != nil {
		return tools.Result{}, err
	}
	if len(notes) == 0 {
		return tools.Result{Note: fmt.Sprintf("No stored %s matches. Other words may, and the query * shows the newest.", kind)}, nil
	}
	var shown, lines []string
	for _, note := range notes {
		text, err := show(note)
		if err != nil {
			return tools.Result{}, err
		}
		if !slices.Contains(shown, text) {
			shown = append(shown, text)
			lines = append(lines, fmt.Sprintf("%d. %s", len(shown), text))
		}
	}
	return tools.Result{Text: strings.Join(lines, "\n")}, nil
}
