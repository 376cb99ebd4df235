package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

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

// asGlob returns the pattern for what a user wrote. The name of a file stands for itself, and that of a folder for all below it.
func asGlob(g *guard.Guard, written string) string {
	abs, err := g.Resolve(written, false)
	if err != nil {
		return written
	}
	info, err := os.Stat(abs)
	switch {
	case err != nil:
		return written
	case info.IsDir():
		return EscapeGlob(g.Rel(abs)) + "/**"
	}
	return EscapeGlob(filepath.ToSlash(written))
}

// EscapeGlob returns a pattern that matches the text itself. It uses no backslash, which Windows takes for a slash.
func EscapeGlob(text string) string {
	var escaped []byte
	for _, c := range []byte(text) {
		if c == '*' || c == '?' || c == '[' || c == '{' {
			escaped = append(escaped, '[', c, ']')
		} else if c == '}' {
			escaped = append(escaped, "[}]"...)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// Items returns the sorted paths of the files that a glob or a folder gives as rows, or as the items of a loop.
// It leaves out what is hidden or ignored, and what is read-only unless the pattern starts in a folder that is.
func Items(ctx context.Context, g *guard.Guard, written string) ([]string, error) {
	level := guard.Open
	if abs, err := g.Resolve(written, false); err == nil {
		level = g.Protection(abs)
	}
	w, hits := &walk{guard: g}, &firstHits{limit: endless}
	w.keeps = func(f found) bool {
		return g.Protection(filepath.Join(g.Policy.Workspace, f.rel)) <= level && !isLitter(path.Base(filepath.ToSlash(f.rel))) && !isKey(f)
	}
	if err := findNames(ctx, w, "", asGlob(g, written), false, hits); err != nil {
		return nil, err
	}
	if missed := w.missed(); missed != "" {
		return nil, errors.New(missed)
	}
	var paths []string
	for _, hit := range hits.sorted() {
		paths = append(paths, hit.path)
	}
	return paths, nil
}

// isLitter reports whether a file is one that a desktop or an office program leaves beside the user's own, mostly unseen.
func isLitter(name string) bool {
	return name == ".DS_Store" || name == "Thumbs.db" || name == "desktop.ini" ||
		strings.HasPrefix(name, "._") || strings.HasPrefix(name, "~$") || strings.HasPrefix(name, ".~lock.")
}

// isKey reports whether a file is hidden for what it holds. One that cannot be read fails whoever needs its text.
func isKey(f found) bool {
	file, err := f.in.Open(f.entry)
	if err != nil {
		return false
	}
	defer file.Close()
	var head [512]byte
	n, _ := io.ReadAtLeast(file, head[:], 1)
	return guard.PrivateKey(head[:n])
}
