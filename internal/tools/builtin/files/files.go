// Package files holds the built-in tools that read, change, list and search the workspace's files.
// Every path goes through the run's guard.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/tools"
)

// Tools returns the ten file tools, which a recipe can list together as "workspace".
func Tools() []*tools.Tool {
	all := []*tools.Tool{
		tools.Define("read_file", "Read a text file, an image, or a PDF, Word, Excel or PowerPoint file.", tools.Reads, readFile),
		tools.Define("write_file", "Create a file or replace all of its text. Creates missing folders.", tools.Changes, writeFile),
		tools.Define("edit_file", "Replace one exact piece of text in a file.", tools.Changes, editFile),
		tools.Define("insert_file", "Add lines to an existing file.", tools.Changes, insertFile),
		tools.Define("delete_file", "Delete a file or a folder.", tools.Changes, deleteFile),
		tools.Define("move_file", "Move or rename a file or a folder.", tools.Changes, moveFile),
		tools.Define("clear_files", "Delete everything inside a subfolder, and keep the folder.", tools.Changes, clearFiles),
		tools.Define("ls", "List what is in one folder.", tools.Reads, ls),
		tools.Define("glob", "Find files by name, in all subfolders.", tools.Reads, glob),
		tools.Define("grep", "Search the text inside files and documents. Gives path:line:text.", tools.Reads, grep),
	}
	for _, tool := range all {
		tool.Group, tool.Replaces = "workspace", tool.Name == "write_file"
	}
	return all
}

// open opens a file or folder through the guard. The error for one that is missing suggests a near name.
func open(g *guard.Guard, name string) (*os.File, fs.FileInfo, error) {
	file, err := g.Open(name)
	if err != nil {
		return nil, nil, explain(g, name, err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, guard.PathError(name, err)
	}
	return file, info, nil
}

// openFile is open for what must not be a folder.
func openFile(g *guard.Guard, name string) (*os.File, fs.FileInfo, error) {
	file, info, err := open(g, name)
	if err == nil && info.IsDir() {
		file.Close()
		return nil, nil, fault.New(fault.Invalid, "%s is a folder", path.Clean(name)).WithHint("name a file in it")
	}
	return file, info, err
}

// explain adds a near name to the error for a missing path. errors.Is still finds the cause.
func explain(g *guard.Guard, name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	g.NoteSearch(guard.Search{Kind: guard.FindNear, Glob: name})
	if near := nearName(g, name); near != "" {
		return fault.New(fault.Invalid, "%w", err).WithHint("did you mean %q?", near)
	}
	return err
}

// nearName returns the path in the same folder that is most like a missing one, or "".
func nearName(g *guard.Guard, name string) string {
	dir, base := path.Split(filepath.ToSlash(name))
	var names []string
	if abs, err := g.Resolve(dir, false); err == nil {
		hides := g.Hides(abs)
		entries, _ := os.ReadDir(abs) // no listing, no suggestion
		for _, entry := range entries {
			if !hides(entry.Name()) {
				names = append(names, entry.Name())
			}
		}
	}
	if near := fault.Nearest(base, names); near != "" && near != base {
		return dir + near
	}
	return ""
}

// size gives a number of bytes in few characters.
func size(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	value, unit := float64(n)/1000, 0
	for ; value >= 1000; unit++ {
		value /= 1000
	}
	return fmt.Sprintf("%.1f %cB", value, "kMGTPE"[unit])
}
