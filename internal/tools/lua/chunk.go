package lua

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
)

// maxSource is the size of the largest piece of Lua that is compiled.
const maxSource = 2 << 20

// chunk is a compiled file. States share it.
type chunk struct {
	name    string
	lines   []string
	proto   *glua.FunctionProto
	imports imports
}

// chunk returns a file of the folder, compiled on first use.
func (s *Source) chunk(name string) (*chunk, error) {
	get, ok := s.chunks.Load(name)
	if !ok {
		get, _ = s.chunks.LoadOrStore(name, sync.OnceValues(func() (*chunk, error) {
			file, err := s.files.Open(name)
			if err != nil {
				return nil, guard.PathError(name, err)
			}
			defer file.Close()
			data, err := io.ReadAll(io.LimitReader(file, maxSource+1))
			if err != nil {
				return nil, guard.PathError(name, err)
			} else if len(data) > maxSource {
				return nil, tooLarge(name)
			}
			text, err := plaintext.Decode(name, data)
			if err != nil {
				return nil, err
			}
			return compile(name, text)
		}))
	}
	return get.(func() (*chunk, error))()
}

func tooLarge(name string) error {
	return fault.New(fault.Failed, "the code is larger than %d MiB", maxSource>>20).At(fault.Pos{File: name}).
		WithHint("keep data in a file of its own, and read it with fs or sql")
}

func compile(name, text string) (*chunk, error) {
	if len(text) > maxSource {
		return nil, tooLarge(name)
	}
	text = plaintext.UnixLines(text)
	c := &chunk{name: name, lines: strings.Split(text, "\n")}
	if strings.HasPrefix(text, "#!") {
		text = text[len(c.lines[0]):]
	}
	block, err := parse.Parse(strings.NewReader(decimalEscapes(text)), name)
	if err == nil {
		c.imports, err = walk(block)
	}
	if err == nil {
		c.proto, err = glua.Compile(block, name)
	}
	if err != nil {
		return nil, c.syntaxError(err)
	}
	link(c.proto)
	return c, nil
}

func (c *chunk) syntaxError(err error) error {
	if e, ok := errors.AsType[*glua.CompileError](err); ok {
		return fault.New(fault.Failed, "%s", e.Message).At(c.pos(e.Line))
	}
	e, ok := errors.AsType[*parse.Error](err)
	if !ok {
		return fault.New(fault.Failed, "%w", err).At(c.pos(0))
	}
	if e.Pos.Line == parse.EOF {
		last := len(c.lines)
		for last > 1 && strings.TrimSpace(c.lines[last-1]) == "" {
			last--
		}
		return fault.New(fault.Failed, "%s at the end of the file", e.Message).At(c.pos(last)).
			WithHint("an end, a bracket or a quote is missing above")
	}
	failure := fault.New(fault.Failed, "%s near %q", e.Message, e.Token).At(c.pos(e.Pos.Line))
	failure.Pos.Col = e.Pos.Column
	switch e.Token {
	case "!":
		failure.Hint = "Lua writes ~= and not"
	case "/", "&", "|", "~", "<", ">":
		failure.Hint = "this is Lua 5.1, which has no //, bitwise operators or <const>"
	}
	return failure
}

func (c *chunk) pos(line int) fault.Pos {
	pos := fault.Pos{File: c.name, Line: line}
	if line > 0 && line <= len(c.lines) {
		pos.Text = c.lines[line-1]
	}
	return pos
}

// reachable returns the chunks that were loaded and those that they may require later, sorted by name.
func (s *Source) reachable(loaded map[string]*chunk) []*chunk {
	all := slices.Collect(maps.Values(loaded))
	for i := 0; i < len(all); i++ {
		for _, name := range all[i].imports.named {
			// A module that cannot be loaded is an error of the call that asks for it.
			if found, err := s.module(name); err == nil && !slices.Contains(all, found) {
				all = append(all, found)
			}
		}
	}
	slices.SortFunc(all, func(a, b *chunk) int { return strings.Compare(a.name, b.name) })
	return all
}

// digest covers all of the code, since any tool can call any function.
// Where the code does not name each module that it requires, that is every Lua file in the folder.
func (s *Source) digest(chunks []*chunk) string {
	if slices.ContainsFunc(chunks, func(c *chunk) bool { return c.imports.unknown }) {
		names, _ := doublestar.Glob(s.files, "**/*.lua", doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // fails only for a bad pattern
		chunks = slices.Clone(chunks)
		for _, name := range slices.Sorted(slices.Values(names)) {
			if c, err := s.chunk(name); err == nil { // one that does not compile cannot run
				chunks = append(chunks, c)
			}
		}
	}
	hash := sha256.New()
	for _, c := range chunks {
		fmt.Fprintf(hash, "%s\x00%s\x00", c.name, strings.Join(c.lines, "\n"))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
