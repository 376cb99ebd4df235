package toolbox

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"

	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/builtin/knowledge"
	"praison/internal/tools/lua"
	"praison/internal/tools/python"
)

// ownSources returns the sources of a recipe's or a package's own tools, and the one that has its Python classes.
func (t *Toolbox) ownSources(r *recipe.Recipe, kind tools.Kind) (sources []tools.Source, classes *python.Source) {
	folder, code := r.Folder, r.Python
	if has(folder, luaFile) {
		sources = append(sources, lua.New(folder.FS, folder.Label, kind))
	}
	if r.Presets != nil {
		sources = append(sources, t.presets(r.Presets))
	}
	options := t.pythonOptions(folder, kind)
	options.Files, options.Roots = code.Modules, code.Roots
	if code.Modules != nil || code.Tools != nil {
		options.Label = folder.Label
	}
	if has(folder, pythonFile) && !slices.Contains(code.Modules, pythonFile) {
		options.Files = append(slices.Clone(code.Modules), pythonFile)
	}
	if files := t.toolFolder(r); files != nil {
		options.Files, options.Label = files, folder.Label
	}
	options.Partial = python.Partial{Builders: code.Builders, Wanted: code.Wanted}
	for _, tool := range code.Tools {
		options.Partial.Tools = append(options.Partial.Tools, python.Assigned(tool))
	}
	if options.Files != nil {
		classes = python.New(options)
		sources = append(sources, classes)
	} else if code.Tools != nil {
		sources = append(sources, python.New(options))
	}
	return sources, classes
}

// presets returns the source of the built-ins to which a recipe's code gives arguments.
func (t *Toolbox) presets(wanted []recipe.Preset) tools.Source {
	var all []*tools.Tool
	for _, each := range wanted {
		tool := tools.Preset(t.Host.Builtins.Find(each.Of), each.Args, each.Fixed)
		if each.Searches != "" {
			tool = knowledge.Over(each.Searches)
		}
		tool.Name = each.Name
		tool.Group = ""
		tool.Description = cmp.Or(each.Description, tool.Description)
		if args, _ := json.Marshal(each.Args); len(each.Args) > 0 { // texts and numbers
			tool.Code = string(args)
			if each.Fixed {
				tool.Description += " It always has " + tool.Code
			} else {
				tool.Description += " By default it has " + tool.Code
			}
		}
		all = append(all, tool)
	}
	return tools.Static{Kind: tools.FromRecipe, Label: "the recipe's code", Tools: func() []*tools.Tool { return all }}
}

// toolFolder lists the Python files in tools/, which stands in for a tools.py as in PraisonAI. Many projects keep
// unrelated scripts there, so it counts only if it mentions a listed name other than a built-in's own.
func (t *Toolbox) toolFolder(r *recipe.Recipe) []string {
	if !has(r.Folder, pythonFolder) || r.Folder.Dir == "" || has(r.Folder, pythonFile) || r.Python.Modules != nil || r.Python.Tools != nil {
		return nil
	}
	files, _ := fs.Glob(r.Folder.FS, pythonFolder+"/*.py") // the pattern is valid
	listed := slices.Clone(r.Requires.Tools)
	for _, agent := range r.Agents {
		listed = append(listed, agent.Tools...)
	}
	for step := range r.Walk {
		if step.Tool != nil {
			listed = append(listed, step.Tool.Tool)
		} else if step.Task != nil {
			listed = append(append(listed, step.Task.Guardrail, step.Task.Pydantic), step.Task.Tools...)
		}
	}
	var names []string
	for _, name := range listed {
		if builtin := t.Host.Builtins.Find(name.Name); name.Name != workspaceGroup && (builtin == nil || builtin.AliasOf != "") {
			names = append(names, name.Name)
		}
	}
	if files == nil || r.Steps != nil && !python.Mentions(python.Options{Dir: r.Folder.Dir, Files: files}, names) {
		return nil
	}
	return files
}

// pythonSources lists the Python files other than tools.py that a run reads.
func (t *Toolbox) pythonSources(r *recipe.Recipe) (files []string) {
	for _, file := range slices.Concat(r.Python.Sources, t.toolFolder(r)) {
		files = append(files, filepath.Join(r.Folder.Dir, file))
	}
	return files
}
