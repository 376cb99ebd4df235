// Corpus validates every recipe and crew under a folder and runs it against a stand-in model.
// Each must run, or stop before any model call and name what it lacks.
// One that runs is run again with a call of each of its own tools, to show those that lack a package.
//
//	corpus PRAISON DIR
//
// The recipes' own code runs, so it gets a copy of the folder, an empty home, no keys and no network but loopback.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "corpus:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 || args[1] == "" {
		return errors.New("name a folder of recipes: make corpus CORPUS=DIR")
	}
	if inside, err := isolate(); err != nil || !inside {
		return err
	}
	binary, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "praison-corpus")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, "corpus")
	if err := os.CopyFS(copied, os.DirFS(args[1])); err != nil {
		return err
	}
	names, err := recipes(os.DirFS(copied))
	if err != nil {
		return err
	} else if names == nil {
		return fmt.Errorf("there is no recipe under %s", args[1])
	}
	counts := map[string]int{}
	var mu sync.Mutex
	var trials sync.WaitGroup
	turns := make(chan struct{}, 2*runtime.NumCPU()) // a recipe with a low max_rpm mostly waits
	for _, name := range names {
		turns <- struct{}{}
		trials.Go(func() {
			verdict, detail := trial{binary: binary, scratch: scratch, recipe: filepath.Join(copied, name)}.judge()
			<-turns
			mu.Lock()
			defer mu.Unlock()
			if counts[verdict]++; verdict == ran && strings.Contains(detail, deadTools) {
				counts[deadTools]++
			}
			fmt.Printf("%-8s %s  %s\n", verdict, name, strings.ReplaceAll(detail, copied+string(filepath.Separator), ""))
		})
	}
	trials.Wait()
	fmt.Printf("\n%d recipes: %d ran (%d with a dead tool), %d lack something, %d need settings, %d failed\n",
		len(names), counts[ran], counts[deadTools], counts[lacks], counts[settings], counts[failed])
	if counts[failed] > 0 {
		return errors.New("some recipes failed")
	}
	return nil
}

// recipes lists the folders that hold a recipe, or a crew's YAML files.
func recipes(files fs.FS) (names []string, err error) {
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "site-packages"):
			return fs.SkipDir
		case slices.Contains([]string{"agents.yaml", "agents.yml", "workflow.yaml", "workflow.yml", "recipe.yaml", "TEMPLATE.yaml"}, entry.Name()):
			names = append(names, filepath.Dir(name))
		}
		return nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}
