package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"

	"praison/internal/document"
	"praison/internal/guard"
)

// ErrTooMany is the error of Survey for a search whose matches are more than any caller gets.
var ErrTooMany = fmt.Errorf("a search with over %d MiB of matches", maxWhole>>20)

// Survey makes a search with no limit on its results. It returns each path that it found, from the top of the workspace,
// with a short text that changes when what the search shows of that path does. For guard.Sources that text is empty.
func Survey(ctx context.Context, g *guard.Guard, documents *document.Reader, s guard.Search) (map[string]string, error) {
	found, hits := map[string]string{}, &firstHits{limit: endless}
	w := &walk{guard: g, noIgnore: s.NoIgnore}
	var err error
	switch s.Kind {
	case guard.ListFolder:
		var entries []Entry
		entries, err = List(g, s.Dir)
		dir, _ := g.Resolve(s.Dir, false) // List has reported what is wrong with it
		for _, entry := range entries {
			shows := ""
			if !s.NamesOnly && !entry.IsDir {
				shows = size(entry.Size)
			}
			found[path.Join(g.Rel(dir), entry.Name)] = shows
		}
	case guard.FindNames:
		err = findNames(ctx, w, s.Dir, s.Glob, s.Deep, hits)
	case guard.Sources:
		w.noIgnore = true
		err = findNames(ctx, w, "", asGlob(g, s.Glob), false, hits)
	case guard.FindItems:
		var paths []string
		paths, err = Items(ctx, g, s.Glob)
		for _, path := range paths {
			found[path] = ""
		}
	case guard.FindNear:
		if near := nearName(g, s.Glob); near != "" {
			found[path.Clean(near)] = ""
		}
	case guard.FindText:
		hits, err = surveyText(ctx, w, documents, s)
	}
	if err != nil {
		return nil, err
	}
	for _, hit := range hits.sorted() {
		found[hit.path] += ""
		if hit.rows != nil && !s.NamesOnly {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %q", found[hit.path], hit.line, hit.rows))
			found[hit.path] = hex.EncodeToString(sum[:12])
		}
	}
	return found, nil
}

func surveyText(ctx context.Context, w *walk, documents *document.Reader, s guard.Search) (*firstHits, error) {
	expr, err := compile(s.Pattern, s.IgnoreCase)
	if err != nil {
		return nil, err
	}
	abs, err := w.guard.Resolve(s.Dir, false)
	if err != nil {
		return nil, err
	}
	top, _, err := open(w.guard, s.Dir)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	search := &search{expr: expr, env: w.guard.Env, documents: documents, context: s.Context, perFile: endless, rowSize: endless, conceal: w.guard.Env.Conceal}
	search.hits.limit = endless
	if s.NamesOnly {
		search.context, search.perFile, search.rowSize = 0, 1, 0
	}
	if err = search.folder(ctx, w, top, w.guard.Rel(abs), s.Glob); err == nil && search.size.Load() > maxWhole {
		err = ErrTooMany
	}
	return &search.hits, err
}
