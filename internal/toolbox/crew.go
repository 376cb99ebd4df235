package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"praison/internal/recipe"
	"praison/internal/tools"
	"praison/internal/tools/lua"
	"praison/internal/tools/python"
)

// crewSources is folderSources for a CrewAI project, whose code may have tools in any of its modules.
func (t *Toolbox) crewSources() (sources []tools.Source, py *python.Source) {
	folder, crew := t.recipe.Folder, t.recipe.Crew
	if has(folder, luaFile) {
		sources = append(sources, lua.New(folder.FS, folder.Label, tools.FromRecipe))
	}
	if crew.Presets != nil {
		sources = append(sources, t.presets())
	}
	options := t.pythonOptions(folder, tools.FromRecipe)
	options.Label, options.Files, options.Roots = folder.Label, crew.Modules, crew.Roots
	if has(folder, pythonFile) && !slices.Contains(crew.Modules, pythonFile) {
		options.Files = append(slices.Clone(crew.Modules), pythonFile)
	}
	options.Crew = python.Crew{Builders: crew.Builders, Wanted: crew.Wanted}
	for _, tool := range crew.Tools {
		options.Crew.Tools = append(options.Crew.Tools, python.Assigned(tool))
	}
	if options.Files == nil && crew.Tools == nil {
		return sources, nil
	}
	if sources = append(sources, python.New(options)); options.Files != nil {
		py = sources[len(sources)-1].(*python.Source)
	}
	return sources, py
}

// presets is the source of the built-ins that a crew's code gives arguments.
type presets []*tools.Tool

func (t *Toolbox) presets() (all presets) {
	for _, each := range t.recipe.Crew.Presets {
		tool := tools.Preset(t.Host.Builtins.Find(each.Of), each.Args, each.Fixed)
		tool.Name, tool.Group, tool.Description = each.Name, "", cmp.Or(each.Description, tool.Description)
		if args, _ := json.Marshal(each.Args); len(each.Args) > 0 { // texts and numbers
			tool.Code = string(args)
			tool.Description += map[bool]string{true: " It always has ", false: " By default it has "}[each.Fixed] + tool.Code
		}
		all = append(all, tool)
	}
	return all
}

func (p presets) Place() (tools.Kind, string)                           { return tools.FromRecipe, "the crew's code" }
func (p presets) List(context.Context) (tools.Listing, error)           { return tools.Listing{Tools: p}, nil }
func (p presets) Open(context.Context, []string) ([]*tools.Tool, error) { return p, nil }
func (p presets) Close() error                                          { return nil }

// crewCode lists the Python files that a run of a crew reads.
func crewCode(r *recipe.Recipe) (files []string) {
	if r.Crew == nil {
		return nil
	}
	for _, file := range r.Crew.Sources {
		files = append(files, filepath.Join(r.Folder.Dir, file))
	}
	return files
}

// CrewModel returns the default model that a CrewAI project sets with MODEL or MODEL_NAME, unless PRAISON_MODEL overrules it.
func (t *Toolbox) CrewModel() string {
	if t.recipe.Crew == nil || t.Env.Get("PRAISON_MODEL") != "" {
		return ""
	}
	return recipe.CrewModel(cmp.Or(t.Env.Get("MODEL"), t.Env.Get("MODEL_NAME")))
}
