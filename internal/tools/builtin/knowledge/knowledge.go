// Package knowledge is search_knowledge, and the index behind it.
// The index is a cache in praison's own folder, and each search first brings it up to date with the files.
package knowledge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/store"
	"praison/internal/tools"
)

// Name is the tool's.
const Name = "search_knowledge"

const (
	defaultResults = 5
	maxResults     = 20
	maxNamed       = 20 // of the files that could not be read, in a result
)

type searchArgs struct {
	Query      string `json:"query" jsonschema:"Words that the passage would hold; a \"quoted phrase\" ranks first"`
	MaxResults int    `json:"max_results,omitempty" jsonschema:"Default 5, at most 20"`
}

// Tools returns the family.
func Tools() []*tools.Tool {
	return []*tools.Tool{define(Name, "Search the documents that you were given. Returns passages with the file and the page or heading to cite.",
		func(ctx context.Context, run *tools.Run, args searchArgs) (tools.Result, error) {
			return search(ctx, run, tools.KnowledgeOf(ctx), args)
		})}
}

func define[Args any](name, description string, call func(context.Context, *tools.Run, Args) (tools.Result, error)) *tools.Tool {
	tool := tools.Define(name, description, tools.Reads, call)
	tool.Timeout = -1 // the first search reads every file; documents and embeddings have limits of their own
	return tool
}

// Over returns search_knowledge for one path that a recipe's author gave, in place of the caller's own.
func Over(path string) *tools.Tool {
	tool := define(Name, "Search "+path+". Returns passages with the file and the page or heading to cite.",
		func(ctx context.Context, run *tools.Run, args searchArgs) (tools.Result, error) {
			k := tools.Knowledge{Paths: []tools.KnowledgePath{{Path: path}}, Embedder: tools.KnowledgeOf(ctx).Embedder}
			if err := Check(ctx, run, k); err != nil {
				return tools.Result{}, fault.New(fault.NotFound, "%w", err) // which is no answer: the model could only guess
			}
			return search(ctx, run, k, args)
		})
	tool.Guarded, tool.Code = true, path
	return tool
}

// Anywhere returns search_knowledge under another name, for a path of the workspace that the model chooses.
func Anywhere(name string) *tools.Tool {
	type args struct {
		Path string `json:"path" jsonschema:"A file or a folder"`
		searchArgs
	}
	tool := define(name, "Search a document or a folder of them. Returns passages with the file and the page or heading to cite.",
		func(ctx context.Context, run *tools.Run, args args) (tools.Result, error) {
			k := tools.Knowledge{Paths: []tools.KnowledgePath{{Path: args.Path, WorkspaceOnly: true}}, Embedder: tools.KnowledgeOf(ctx).Embedder}
			if err := Check(ctx, run, k); err != nil {
				return tools.Result{}, err
			}
			return search(ctx, run, k, args.searchArgs)
		})
	tool.AliasOf = Name
	return tool
}

func search(ctx context.Context, run *tools.Run, k tools.Knowledge, args searchArgs) (tools.Result, error) {
	switch {
	case len(k.Paths) == 0:
		return tools.Result{}, fault.New(fault.NotFound, "there are no documents to search").WithHint("list them in the recipe or the agent, as in knowledge: [docs/]")
	case strings.TrimSpace(args.Query) == "":
		return tools.Result{}, fmt.Errorf("%w: query is empty", tools.ErrArguments)
	case args.MaxResults < 0 || args.MaxResults > maxResults:
		return tools.Result{}, fmt.Errorf("%w: max_results must be from 1 to %d", tools.ErrArguments, maxResults)
	case args.MaxResults == 0:
		args.MaxResults = defaultResults
	}
	find := func() (tools.Result, error) {
		hits, unread, err := Rank(ctx, run, k, args.Query)
		if err != nil {
			return tools.Result{}, err
		}
		return result(run, hits[:min(len(hits), args.MaxResults)], unread)
	}
	if k.Embedder == nil || run.Tape == nil {
		return find()
	}
	return tools.Outside(ctx, run, Name, tools.Network, args, find) // a replay has no embedding model
}

func result(run *tools.Run, hits []Hit, unread []string) (tools.Result, error) {
	passages := []store.Passage{}
	for _, hit := range hits {
		passages = append(passages, hit.Passage)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(passages)
	result := tools.Result{Text: strings.TrimSpace(text.String()), JSON: true}
	run.Guard.Env.NoteMasks(result.Text) // another process may have masked it
	if len(hits) == 0 {
		result.Note = "No passage has these words. Try others. "
	}
	if unread != nil {
		for _, why := range unread {
			run.Guard.User.Notify("knowledge: not searched: " + why)
		}
		named := strings.Join(unread[:min(len(unread), maxNamed)], " | ")
		if len(unread) > maxNamed {
			named += " | …"
		}
		missed := fmt.Sprintf("%s could not be searched in full (%s)", plaintext.Count(len(unread), "file"), named)
		if result.Note += "[" + missed + ".]"; len(hits) == 0 { // passages that were found stand, but their absence proves nothing
			result.Incomplete = missed
		}
	}
	result.Note = strings.TrimSpace(result.Note)
	return result, err
}

// Check refuses paths that lead to no file. It reads none.
func Check(ctx context.Context, run *tools.Run, k tools.Knowledge) error {
	var errs []error
	for _, path := range k.Paths {
		_, err := locate(ctx, run.Guard, path)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
