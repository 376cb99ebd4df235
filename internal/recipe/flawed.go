package recipe

import "praison/internal/fault"

// Flawed is the error of a recipe whose file could be read but has mistakes.
type Flawed struct {
	error
	// Tools has no steps, and requires the tools that the agents list, so that their names can be checked in the same go.
	Tools *Recipe
}

// Unwrap gives each mistake.
func (f *Flawed) Unwrap() []error { return fault.Split(f.error) }

func flawed(draft *Recipe, err error) error {
	tools := &Recipe{Name: draft.Name, Folder: draft.Folder, MCP: draft.MCP}
	for _, agent := range draft.Agents {
		for _, name := range agent.Tools {
			if !IsRecipeRef(name.Name) { // loading has looked for those
				tools.Requires.Tools = append(tools.Requires.Tools, name)
			}
		}
	}
	return &Flawed{err, tools}
}
