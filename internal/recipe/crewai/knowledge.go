package crewai

import (
	"cmp"
	"path"
	"strings"

	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// searchedKeyword returns the argument by which a class that searches documents is told its file or folder, or "".
func searchedKeyword(class string) string {
	switch class {
	case "JSONSearchTool":
		return "json_path"
	case "PDFSearchTool", "DOCXSearchTool", "TXTSearchTool", "CSVSearchTool", "MDXSearchTool", "XMLSearchTool", "DirectorySearchTool":
		return strings.ToLower(strings.TrimSuffix(class, "SearchTool"))
	}
	return ""
}

// knowledge returns a list of file sources as their paths. CrewAI looks for those in the folder knowledge.
func (c *reader) knowledge(v *pyread.Value) (entry yamldoc.Node, example string) {
	const fileSources = "TextFileKnowledgeSource PDFKnowledgeSource CSVKnowledgeSource ExcelKnowledgeSource JSONKnowledgeSource CrewDoclingSource"
	example = "[FILE]"
	if v.Node.Exists() && v.Kind != pyread.Unknown {
		return v.Node, ""
	} else if v.Kind != pyread.List {
		return entry, example
	}
	var paths []string
	for _, source := range v.Items {
		if pkg, class := source.Name(); source.Kind != pyread.Call || pkg != "crewai" || !among(fileSources, class) {
			c.reason = "only sources that are files can be read; save any other as a file"
			return entry, example
		}
		files := cmp.Or(source.Get("file_path"), source.Get("file_paths"), &pyread.Value{})
		names := []*pyread.Value{files}
		if files.Kind == pyread.List {
			names = files.Items
		}
		for _, name := range names {
			if name.Kind != pyread.String || name.Open || strings.Contains(name.Text, "://") {
				c.reason = "a source's file_paths are computed, or are no files"
				return entry, example
			}
			paths = append(paths, path.Join("knowledge", name.Text))
		}
	}
	return c.place(v).WithList("knowledge_sources", paths), ""
}
