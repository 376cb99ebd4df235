package pyread

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"praison/internal/plaintext"
)

// source returns a file's text as the parser takes it.
func source(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := plaintext.ReadAtMost(file, "the file", maxFile)
	return plaintext.UnixLines(strings.TrimPrefix(string(data), "\ufeff")), err
}

// load runs a module once. One that cannot be read is Unknown, and so is all that is imported from it.
func (r *Reading) load(file string) *Value {
	if m := r.modules[file]; m != nil {
		return m
	}
	m := &Value{Kind: module, File: file}
	r.modules[file] = m
	var body *node
	if failed := attempt(func() {
		text, err := source(r.project.FS, file)
		switch r.Sources[file] = text; {
		case err != nil:
			fail(0, "%v", err)
		case strings.ContainsRune(text, 0):
			fail(0, "the file is UTF-16 or binary, which Python cannot run; save it as UTF-8")
		}
		body = parse(text)
	}); failed != nil {
		r.Problems, m.Kind = append(r.Problems, Problem{file, failed.why, failed.line}), Unknown
		return m
	}
	r.enter(&frame{file: file, scope: m, home: new("")}, body)
	return m
}

// find returns the module of a dotted name, which may start with dots, as the current file would import it.
func (r *Reading) find(name string, at *node) *Value {
	plain := strings.TrimLeft(name, ".")
	roots := r.project.Roots
	if dots := len(name) - len(plain); dots > 0 {
		roots = []string{path.Join(r.frame.file, strings.Repeat("../", dots))}
	} else if pkg, _, _ := strings.Cut(name, "."); slices.Contains([]string{"crewai", "crewai_tools", "os", "yaml", "typing", "types"}, pkg) {
		roots = nil
	}
	var folder *Value
	for _, root := range roots {
		r.spend(100, at)
		stem := path.Join(root, strings.ReplaceAll(plain, ".", "/"))
		for _, file := range []string{path.Join(stem, "__init__.py"), stem + ".py"} {
			if info, err := fs.Stat(r.project.FS, file); err == nil && info.Mode().IsRegular() {
				return r.load(file)
			}
		}
		if info, err := fs.Stat(r.project.FS, stem); err == nil && info.IsDir() && folder == nil {
			folder = &Value{Kind: module, File: path.Join(stem, "__init__.py")}
		}
	}
	if folder == nil && plain == name {
		return r.make(External, name, at)
	}
	return cmp.Or(folder, r.unknown(at))
}

// member returns a variable of a module, or else a module of a package.
func (r *Reading) member(m *Value, name string, at *node) *Value {
	if v := m.Get(name); v != nil || path.Base(m.File) != "__init__.py" {
		return cmp.Or(v, r.unknown(at))
	}
	outer := r.frame
	r.frame = &frame{file: m.File}
	v := r.find("."+name, at)
	if r.frame = outer; v.Kind == Unknown {
		return r.unknown(at)
	}
	return v
}

func (r *Reading) imports(n *node) {
	var from *Value
	if n.text != "" {
		from = r.find(n.text, n)
	}
	for _, item := range n.kids {
		name, alias := item.text, item.text
		if item.kids != nil {
			alias = item.kids[0].text
		} else if from == nil {
			name, _, _ = strings.Cut(name, ".")
			alias = name
		}
		switch {
		case from == nil:
			r.set(r.frame.scope, alias, r.find(name, n), n)
		case name != "*":
			r.set(r.frame.scope, alias, r.attribute(from, name, n), n)
		case from.Kind == module:
			r.spend(len(from.Keys), n)
			for _, key := range from.Keys {
				r.set(r.frame.scope, key, from.Get(key), n)
			}
		}
	}
}
