package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"praison/internal/journal"
	"praison/internal/recipe"
	"praison/internal/rows"
	"praison/internal/runner"
)

// key names a row by all that its result follows from, and not by its place, so that rows may be added, removed or sorted.
type key [12]byte

func (k key) String() string { return hex.EncodeToString(k[:]) }

func (k key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

func (k *key) UnmarshalText(text []byte) error {
	_, err := hex.Decode(k[:], text[:min(len(text), 2*len(k))])
	return err
}

// keys names the rows of one attempt. Equal rows are told apart by how many came before.
type keys struct {
	shared string // what all rows have in common
	seen   map[[8]byte]uint32
}

func newKeys(shared string) *keys { return &keys{shared, map[[8]byte]uint32{}} }

func (k *keys) of(fields []rows.Field) key {
	sorted := slices.SortedFunc(slices.Values(fields), func(a, b rows.Field) int { return strings.Compare(a.Name, b.Name) })
	content := sha256.Sum256([]byte(k.shared + rows.Object(sorted).Text))
	k.seen[[8]byte(content[:])]++
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(content[:], k.seen[[8]byte(content[:])]))
	return key(sum[:])
}

// fileKey stands for an output file's name, as the system compares names.
func fileKey(name string) key {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		name = strings.ToLower(name)
	}
	sum := sha256.Sum256([]byte(name))
	return key(sum[:])
}

// fingerprint changes with all that shapes a result, apart from the variables. Limits such as max_iter
// are left out, so that raising one for the rows that failed keeps the rest.
func fingerprint(o *runner.Opened) string {
	parts := []any{o.Program.Marks()}
	for _, r := range o.Recipe.Family() {
		parts = append(parts, r.Variables, r.FailIf)
		for _, agent := range r.Agents {
			parts = append(parts, o.Models.Spec(agent.LLM).Model)
		}
		for _, server := range r.MCP {
			parts = append(parts, server.Command, server.Args, server.URL)
		}
		for _, file := range []string{"tools.lua", "tools.py"} { // one tool may call another that no step lists
			code, _ := fs.ReadFile(r.Folder.FS, file)
			parts = append(parts, code)
		}
		for step := range r.Walk { // what a mark leaves out, since a resumed run walks the steps anew
			switch {
			case step.Repeat != nil && step.Repeat.Until == nil:
				parts = append(parts, step.Repeat.MaxIterations)
			case step.If != nil:
				parts = append(parts, len(step.If.Then))
			case step.Parallel != nil:
				parts = append(parts, step.Parallel.Last)
			case step.Route != nil:
				for _, branch := range step.Route.Branches {
					parts = append(parts, branch.Key, len(branch.Steps))
				}
			}
		}
	}
	return journal.Hash(parts...)
}

// ContentHash digests a recipe and the Lua and Python in its folder. It opens nothing, and is the same wherever the folder lies.
func ContentHash(top *recipe.Recipe) (string, error) {
	var parts []any
	for _, r := range top.Family() {
		parts = append(parts, r.Steps, r.Variables, r.FailIf, r.Permissions, r.Compaction, r.ToolTimeout)
		for _, server := range r.MCP {
			parts = append(parts, server.Name, server.Command, server.Args, server.URL)
		}
		err := fs.WalkDir(r.Folder.FS, ".", func(name string, entry fs.DirEntry, err error) error {
			switch ext := path.Ext(name); {
			case err != nil || name == ".":
				return err
			case entry.IsDir():
				if _, err := fs.Stat(r.Folder.FS, path.Join(name, "pyvenv.cfg")); err == nil || entry.Name()[0] == '.' || entry.Name() == "node_modules" {
					return fs.SkipDir
				}
			case ext == ".lua" || ext == ".py":
				code, err := fs.ReadFile(r.Folder.FS, name)
				parts = append(parts, name, journal.Hash(strings.ReplaceAll(string(code), "\r\n", "\n")))
				return err
			}
			return nil
		})
		if err != nil {
			return "", fmt.Errorf("%s: %w", r.Folder.Label, err)
		}
	}
	return journal.Hash(parts...), nil
}
