package toolbox

import (
	"context"
	"encoding/json"
	"slices"

	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/tools"
)

// ToolInfo describes a tool for people and scripts.
type ToolInfo struct {
	Name        string          `json:"name"`
	Source      tools.Kind      `json:"source"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Shadows     []tools.Kind    `json:"shadows"` // the sources of the tools of this name that it wins over
	AliasOf     string          `json:"alias_of,omitempty"`
	Group       string          `json:"group,omitempty"`
	Position    string          `json:"position,omitempty"` // its file and line
}

// Describe lists the tool that each name of a catalog resolves to, in resolution order.
func Describe(catalog tools.Catalog) []ToolInfo {
	infos, seen := []ToolInfo{}, map[string]bool{}
	for _, section := range catalog {
		for _, tool := range section.Tools {
			if !seen[tool.Name] {
				seen[tool.Name], infos = true, append(infos, DescribeTool(catalog, tool))
			}
		}
	}
	return infos
}

// DescribeTool describes one tool of a catalog.
func DescribeTool(catalog tools.Catalog, tool *tools.Tool) ToolInfo {
	info := ToolInfo{Name: tool.Name, Source: tool.Source, Description: tool.Description, Parameters: tool.Schema(),
		Shadows: []tools.Kind{}, AliasOf: tool.AliasOf, Group: tool.Group, Position: tool.Pos.String()}
	for _, section := range catalog {
		if slices.ContainsFunc(section.Find(tool.Name), func(other *tools.Tool) bool { return other != tool && other.Name == tool.Name }) {
			info.Shadows = append(info.Shadows, section.Kind)
		}
	}
	return info
}

// Resolution is a tool, and how its name came to mean it.
type Resolution struct {
	ToolInfo
	Searched []Searched `json:"searched"`
}

// Searched is what one source has under a name.
type Searched struct {
	Source   tools.Kind `json:"source"`
	Place    string     `json:"place"`
	Verdict  string     `json:"verdict"`
	Position string     `json:"position,omitempty"`
}

// Explain follows a name through every source. With load set it opens them.
func (t *Toolbox) Explain(ctx context.Context, name string, load bool) (Resolution, error) {
	catalog, err := t.Catalog(ctx, load)
	if err != nil {
		return Resolution{}, err
	}
	found := catalog.Find(name)
	if doubt := catalog.Doubt(name); found == nil && doubt != nil {
		return Resolution{}, KnownOnlyAtRunTime(recipe.Name{Name: name, Pos: doubt.Pos}, doubt)
	}
	if found == nil {
		return Resolution{}, UnknownTool(recipe.Name{Name: name}, catalog)
	}
	if err := Single(recipe.Name{Name: name}, found); err != nil {
		return Resolution{}, err
	}
	resolution := Resolution{ToolInfo: DescribeTool(catalog, found[0])}
	for _, section := range catalog {
		searched := Searched{Source: section.Kind, Place: section.Label, Verdict: "not here"}
		if here := section.Find(name); here != nil {
			searched.Verdict, searched.Position = "shadowed", here[0].Pos.String()
			if here[0] == found[0] {
				searched.Verdict = "wins"
			}
		} else if len(section.Unknown) > 0 {
			searched.Verdict = "known only at run time"
		}
		resolution.Searched = append(resolution.Searched, searched)
	}
	return resolution, nil
}

// KnownOnlyAtRunTime is the error for a name that only a run could resolve.
func KnownOnlyAtRunTime(name recipe.Name, doubt *tools.Unknown) error {
	return fault.New(fault.Invalid, "whether %s exists is known only at run time: %s", name.Name, doubt.Reason).
		At(name.Pos).WithHint("--load checks it now")
}
