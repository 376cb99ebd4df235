package lua

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

// ownPrefix starts a path that is looked up only in the folder of tools.lua.
const ownPrefix = "recipe:"

// folder is somewhere to read from: a guard's workspace, or else the files of a package or an embedded recipe.
type folder struct {
	guard *guard.Guard
	files fs.FS
}

func (c *call) ownFolder() folder {
	if c.source.kind == tools.FromRecipe {
		return folder{c.run.Guard.RecipeView(), c.source.files}
	}
	return folder{files: c.source.files}
}

// lookUp reads a path from the workspace or, if it is not there, from the folder of tools.lua.
func lookUp[T any](c *call, name string, read func(folder, string) (T, error)) (T, error) {
	if own, ok := strings.CutPrefix(name, ownPrefix); ok {
		return read(c.ownFolder(), path.Clean(own))
	}
	value, err := read(folder{guard: c.run.Guard}, name)
	if own := path.Clean(name); errors.Is(err, fs.ErrNotExist) && fs.ValidPath(own) {
		if value, err := read(c.ownFolder(), own); !errors.Is(err, fs.ErrNotExist) {
			return value, err
		}
	}
	return value, err
}

func (f folder) open(name string) (fs.File, error) {
	if f.guard != nil {
		return f.guard.Open(name)
	}
	if !fs.ValidPath(name) {
		return nil, fault.New(fault.Denied, "%s is outside the folder of %s", name, File)
	}
	file, err := f.files.Open(name)
	return file, guard.PathError(name, err)
}

func (f folder) read(name string) (string, error) {
	file, err := f.open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := readCapped(file)
	return text, guard.PathError(name, err)
}

func (f folder) stat(name string) (fs.FileInfo, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

func (f folder) list(name string) (names []string, err error) {
	if info, err := f.stat(name); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", name)
	}
	if f.guard != nil {
		entries, err := files.List(f.guard, name)
		for _, entry := range entries {
			names = append(names, entry.Name)
		}
		return names, err
	}
	entries, err := fs.ReadDir(f.files, name)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, guard.PathError(name, err)
}

// fsModule keeps its turn while it works, so that the calls of one reply change files in their order.
func fsModule(st *state) glua.LValue {
	return st.library(
		member{"read", inCall(fsRead)}, member{"lines", inCall(fsLines)}, member{"stat", inCall(fsStat)},
		member{"exists", inCall(fsExists)}, member{"list", inCall(fsList)}, member{"glob", inCall(fsGlob)},
		member{"write", inCall(fsWrite)}, member{"append", inCall(fsAppend)},
		member{"move", inCall(fsMove)}, member{"remove", inCall(fsRemove)},
	)
}

func (c *call) readFile(L *glua.LState, binary bool) string {
	name := L.CheckString(1)
	text, err := lookUp(c, name, folder.read)
	c.check(L, err)
	if !binary {
		if text, err = plaintext.Decode(name, []byte(text)); err != nil {
			c.check(L, fault.New(fault.Invalid, "%s is not UTF-8 text", name).WithHint("save it as UTF-8, or read its bytes with { binary = true }"))
		}
	}
	return text
}

func fsRead(c *call, L *glua.LState) int {
	binary := option[glua.LBool](c.options(L, 2, "binary"), "binary")
	return push(L, glua.LString(c.readFile(L, bool(binary))))
}

func fsLines(c *call, L *glua.LState) int {
	rest := c.readFile(L, false)
	return push(L, c.function(func(_ *call, L *glua.LState) int {
		if rest == "" {
			return push(L, glua.LNil)
		}
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		return push(L, glua.LString(strings.TrimSuffix(line, "\r")))
	}))
}

// statFile returns nil for what does not exist.
func (c *call) statFile(L *glua.LState) fs.FileInfo {
	info, err := lookUp(c, L.CheckString(1), folder.stat)
	if !errors.Is(err, fs.ErrNotExist) {
		c.check(L, err)
	}
	return info
}

func fsExists(c *call, L *glua.LState) int { return push(L, glua.LBool(c.statFile(L) != nil)) }

func fsStat(c *call, L *glua.LState) int {
	info := c.statFile(L)
	if info == nil {
		return push(L, glua.LNil)
	}
	table := c.newObject(3)
	table.RawSetString("is_dir", glua.LBool(info.IsDir()))
	table.RawSetString("size", glua.LNumber(info.Size()))
	table.RawSetString("modified", glua.LNumber(max(info.ModTime().Unix(), 0)))
	return push(L, table)
}

func fsList(c *call, L *glua.LState) int {
	names, err := lookUp(c, L.OptString(1, "."), folder.list)
	c.check(L, err)
	return push(L, c.newTexts(names))
}

func fsGlob(c *call, L *glua.LState) int {
	from := folder{guard: c.run.Guard}
	pattern, own := strings.CutPrefix(L.CheckString(1), ownPrefix)
	if own {
		from = c.ownFolder()
	}
	var paths []string
	var err error
	if from.guard != nil {
		paths, err = files.Glob(c.ctx, from.guard, pattern)
	} else {
		paths, err = doublestar.Glob(from.files, pattern, doublestar.WithFilesOnly())
		slices.Sort(paths)
	}
	c.check(L, err)
	for i := 0; own && i < len(paths); i++ {
		paths[i] = ownPrefix + paths[i]
	}
	return push(L, c.newTexts(paths))
}

// changeable refuses a path that names the folder of tools.lua.
func changeable(name string) error {
	if strings.HasPrefix(name, ownPrefix) {
		return fault.New(fault.Denied, "%s is read-only", name).WithHint("use a path in the workspace")
	}
	return nil
}

func (c *call) target(L *glua.LState, n int) string {
	c.check(L, c.mayChange("change "+L.CheckString(n)))
	c.check(L, changeable(L.CheckString(n)))
	return L.CheckString(n)
}

func fsWrite(c *call, L *glua.LState) int {
	c.check(L, c.run.Guard.WriteFile(c.target(L, 1), []byte(L.CheckString(2))))
	return push(L, glua.LTrue)
}

func fsAppend(c *call, L *glua.LState) int {
	if !utf8.ValidString(L.CheckString(2)) {
		L.ArgError(2, "not UTF-8 text; fs.write takes any bytes")
	}
	return c.fileTool(L, "write_file", map[string]any{"path": c.target(L, 1), "content": L.CheckString(2), "append": true})
}

func fsMove(c *call, L *glua.LState) int {
	return c.fileTool(L, "move_file", map[string]any{"path": c.target(L, 1), "destination": c.target(L, 2)})
}

func fsRemove(c *call, L *glua.LState) int {
	return c.fileTool(L, "delete_file", map[string]any{"path": c.target(L, 1)})
}

// fileTool runs the code of a built-in, so that a change is checked and kept as it would be there.
func (c *call) fileTool(L *glua.LState, name string, args map[string]any) int {
	all := files.Tools()
	raw, err := json.Marshal(args)
	if err == nil {
		_, err = all[slices.IndexFunc(all, func(t *tools.Tool) bool { return t.Name == name })].Call(c.ctx, c.run, raw)
	}
	c.check(L, err)
	return push(L, glua.LTrue)
}
