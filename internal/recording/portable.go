package recording

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"praison/internal/guard"
	"praison/internal/journal"
)

// Machine is what a recording must not hold: this machine's folders and secrets.
type Machine struct {
	Workspace, Recipe, Home string
	Env                     *guard.Env
}

// portable turns values into JSON that fits any machine, and back.
type portable struct {
	env     *guard.Env
	folders []folder // the longest first
}

// folder is a path, as JSON spells it, and what stands for it in a recording.
type folder struct{ dir, mark string }

func newPortable(m Machine) portable {
	p := portable{env: m.Env}
	for _, each := range []folder{{m.Workspace, "<praison:workspace>"}, {m.Recipe, "<praison:recipe>"}, {m.Home, "<praison:home>"}} {
		// A root is in every path, and tells nothing about a machine.
		if filepath.Dir(each.dir) != each.dir && each.dir != "" {
			quoted := journal.JSON(each.dir)
			p.folders = append(p.folders, folder{string(quoted[1 : len(quoted)-1]), each.mark})
		}
	}
	slices.SortStableFunc(p.folders, func(a, b folder) int { return len(b.dir) - len(a.dir) })
	return p
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })

// export also masks what only has the shape of a secret, since a recording is made to be committed.
func (p portable) export(value any) json.RawMessage {
	text := jsonString().ReplaceAllStringFunc(p.env.Redact(string(journal.JSON(value))), func(quoted string) string {
		plain := gjson.Parse(quoted).Str
		if masked := p.env.Conceal(plain); masked != plain {
			return string(journal.JSON(masked))
		}
		return quoted
	})
	for _, f := range p.folders {
		text = f.hide(text)
	}
	return json.RawMessage(text)
}

func (p portable) restore(raw json.RawMessage) json.RawMessage {
	for _, f := range p.folders {
		raw = bytes.ReplaceAll(raw, []byte(f.mark), []byte(f.dir))
	}
	return raw
}

// reword passes a text through export or restore, which work on JSON.
func reword(text string, edit func(json.RawMessage) json.RawMessage) string {
	_ = json.Unmarshal(edit(journal.JSON(text)), &text) // a mask or a mark within a string leaves it a string
	return text
}

// hide marks the folder where JSON text names it. A container's is often /app or /src, which is not named by
// src/app.js, /application or http://app.
func (f folder) hide(text string) string {
	var out strings.Builder
	short := strings.LastIndexByte(f.dir, '/') == 0
	for at := 0; ; {
		i := strings.Index(text[at:], f.dir)
		if i < 0 {
			return out.String() + text[at:]
		}
		before, after := text[:at+i], text[at+i+len(f.dir):]
		out.WriteString(before[at:])
		if rest := strings.TrimPrefix(after, "."); rest != "" && inName(rest[0]) || short && inPath(before) {
			out.WriteString(f.dir)
		} else {
			out.WriteString(f.mark)
		}
		at += i + len(f.dir)
	}
}

// HideFolder puts a mark where a text names a folder.
func HideFolder(text, dir, mark string) string { return folder{dir, mark}.hide(text) }

func inName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}

// inPath reports whether JSON text ends within a path or a URL.
func inPath(text string) bool {
	n := len(text)
	if n < 2 || text[n-2] == '\\' || strings.HasSuffix(text, "://") { // after \n, or file://
		return false
	}
	return inName(text[n-1]) || strings.IndexByte("./~>*", text[n-1]) >= 0
}
