package eval

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/batch"
	"praison/internal/dirtree"
	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipetest"
	"praison/internal/reuse"
	"praison/internal/runner"
	"praison/internal/store"
	"praison/internal/toolbox"
)

// resources is what the batches of an eval have in common.
type resources struct {
	*Eval
	variants []*openVariant
	box      *toolbox.Toolbox // has the tool that scores

	judge         llm.Model
	judgeIdentity func(*llm.Request) string

	workspaces  workspaces
	store       *store.Store // for the rows' memories
	hidden      []string
	fingerprint string // of all that shapes a score, besides the variant
}

// openVariant is a variant that is ready to run rows.
type openVariant struct {
	*batch.Local
	terms string // a digest of its models, their parameters and their time limits
}

func termsOf(opened *runner.Opened) string {
	var terms []any
	for _, member := range opened.Recipe.WithIncluded() {
		for _, agent := range member.Agents {
			if identity := opened.Reuse.Identities[agent]; identity != nil {
				terms = append(terms, identity(&llm.Request{Messages: []llm.Message{{Role: llm.User, Text: "."}}}), agent.MaxExecutionTime)
			}
		}
	}
	return journal.Hash(terms...)
}

// open fails on all that would fail each row of some variant, before the first is paid for. The caller closes the result in any case.
func (e *Eval) open(ctx context.Context, scratch string) (s *resources, err error) {
	s = &resources{Eval: e, store: store.At(filepath.Join(scratch, "store.db"))}
	if s.workspaces.parent, err = dirtree.Real(scratch); err != nil {
		return s, err
	}
	e.App.Settings.Reuse = reuse.Options{Always: true, KeepFailed: true, Fresh: e.Batch.Fresh}
	if err := e.App.Replies.Open(); err != nil {
		return s, err
	}
	s.hidden = []string{s.workspaces.parent}
	for _, file := range e.Hidden {
		if real, err := dirtree.Real(file); err == nil && file != "" { // there is nothing to hide in a file that is not there
			s.hidden = append(s.hidden, real)
		}
	}
	var checks *recipetest.Checks
	if e.checks != nil {
		checks = e.checks.fixed
	}
	var sample string // a workspace as each row gets it
	for _, v := range e.report.Variants {
		local, err := batch.Open(ctx, e.App, e.Recipes[v.recipe], runner.Models{Forced: v.forced, NoFallback: true})
		if err != nil {
			return s, err
		}
		s.variants, v.Model = append(s.variants, &openVariant{local, termsOf(local.Opened())}), modelsOf(local.Opened())
		if sample, err = s.workspaces.take(); err != nil {
			return s, err
		}
		if _, err := e.scene.Stage(ctx, &toolbox.Owner{Workspace: sample, User: e.App.User}, local.Opened().Toolboxes(), checks); err != nil {
			return s, err
		}
	}
	first := s.variants[0].Opened()
	s.box = first.Boxes[first.Recipe]
	parts := []any{string(first.Recipe.Eval.JSON()), e.Judge, first.Models.Default}
	for _, each := range e.expected {
		parts = append(parts, each.field, each.column)
	}
	if e.tool.Name != "" {
		if _, err := s.box.Tool(ctx, e.tool); err != nil {
			return s, err
		}
		parts = append(parts, s.variants[0].Code(ctx, e.tool.Name))
	}
	if e.rubric.Source != "" {
		spec := llm.Spec{Model: e.Judge}
		if s.judge, err = e.App.Pool.Open(spec, first.Env); err == nil {
			s.judgeIdentity, err = e.App.Pool.Identity(spec, first.Env)
		}
		if err != nil {
			return s, fault.Within("the judge", err)
		}
	}
	files := os.DirFS(sample)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		parts = append(parts, name, journal.Hash(data))
		return err
	})
	s.fingerprint = journal.Hash(parts...)
	return s, err
}

func (s *resources) close() {
	for _, local := range s.variants {
		if err := local.Close(); err != nil {
			s.App.User.Notify(fmt.Sprint("the recipe's tools did not end cleanly: ", err))
		}
	}
	s.store.Close()
}
