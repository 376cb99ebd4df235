package cli

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/tools/lua"
	"praison/recipes"
)

//go:embed starter
var starter embed.FS

// schemaFile is where an editor finds the schema of a new recipe.
const schemaFile = "agents.schema.json"

func (c *cli) recipeInit() *cobra.Command {
	var from string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a small working recipe, with a Lua tool and test cases",
		Long:  "Write a small working recipe, with a Lua tool, test cases and definitions for editors. If one of its files exists, nothing is written.",
		Example: `  praison recipe init ./my-recipe
  praison recipe init ./our-review --from review-diff`,
		Args: between(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if args[0] == "" {
				return fault.New(fault.Invalid, "DIR is empty").WithHint("the current folder is .")
			}
			files, err := newRecipe(from)
			if err != nil {
				return err
			}
			paths, err := writeNew(dir, files)
			if err != nil {
				return err
			}
			if filepath.Base(dir) == dir && dir != "." && dir != ".." { // a bare name could be a ready recipe's
				dir = "./" + dir
			}
			return c.report(struct {
				OK     bool         `json:"ok"`
				Status fault.Status `json:"status"`
				Files  []string     `json:"files"`
			}{true, fault.Success, paths}, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote:\n  %s\n\nNext:\n  praison recipe test %[2]s\n  praison recipe info %[2]s\n", strings.Join(paths, "\n  "), shellWord(dir))
				if from == "" {
					fmt.Fprintf(w, "  praison recipe run %s --var topic=\"AI agents\"\n", shellWord(dir))
				}
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "start from a copy of the ready recipe `NAME`")
	completeFlag(cmd, "from", cobra.FixedCompletions(recipes.Names(), cobra.ShellCompDirectiveNoFileComp))
	return c.jsonFlag(cmd)
}

// newRecipe returns the files of a new recipe by path: the starter's, or a ready recipe's.
func newRecipe(from string) (map[string][]byte, error) {
	source, root := fs.FS(starter), "starter"
	if from != "" {
		source, root = recipes.FS(), from
		if !slices.Contains(recipes.Names(), from) {
			return nil, fault.New(fault.NotFound, "there is no ready recipe %s", from).
				WithHint("there are: %s", strings.Join(recipes.Names(), ", ")).Suggest(from, recipes.Names())
		}
	}
	files := map[string][]byte{"praison.d.lua": []byte(lua.Definitions()), schemaFile: recipe.Schema(),
		".luarc.json": []byte("{\n  \"runtime.version\": \"Lua 5.1\"\n}\n")}
	err := fs.WalkDir(source, root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(name, root+"/")], err = fs.ReadFile(source, name)
		}
		return err
	})
	files["agents.yaml"] = append([]byte("# yaml-language-server: $schema="+schemaFile+"\n"), files["agents.yaml"]...)
	return files, err
}

// writeNew writes all the files into dir or none, and replaces nothing. It returns their paths.
func writeNew(dir string, files map[string][]byte) (paths []string, err error) {
	names := slices.Sorted(maps.Keys(files))
	var taken []string
	for _, name := range append(names, "agents.yml") { // which the new agents.yaml would hide
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			taken = append(taken, name)
		}
	}
	if taken != nil {
		return nil, fault.New(fault.Invalid, "%s already has %s, so nothing was written", dir, strings.Join(taken, ", ")).WithHint("name a new folder")
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		var file *os.File
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		}
		if err == nil {
			paths = append(paths, path)
			_, err = file.Write(files[name])
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			for _, written := range paths {
				err = errors.Join(err, os.Remove(written))
			}
			return nil, fault.New(fault.Failed, "the recipe could not be written: %w", err)
		}
	}
	return paths, nil
}
