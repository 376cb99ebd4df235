// Package builtin is the source of the tools that come with praison, one family a package.
// It also holds their other names, by which PraisonAI's and CrewAI's recipes know them.
package builtin

import (
	"slices"
	"sync"

	"praison/internal/tools"
	"praison/internal/tools/builtin/browser"
	"praison/internal/tools/builtin/files"
	"praison/internal/tools/builtin/knowledge"
	"praison/internal/tools/builtin/memory"
	"praison/internal/tools/builtin/people"
	"praison/internal/tools/builtin/planning"
	"praison/internal/tools/builtin/shell"
	"praison/internal/tools/builtin/skills"
	"praison/internal/tools/builtin/web"
)

func families() []*tools.Tool {
	return slices.Concat(
		files.Tools(),
		[]*tools.Tool{files.PatchTool()},
		shell.Tools(),
		web.Tools(),
		knowledge.Tools(),
		memory.Tools(),
		planning.Tools(),
		skills.Tools(),
		people.Tools(),
		browser.Tools(),
	)
}

// aliases gives each built-in's other names. A bare product name such as tavily is left out: MCP servers are named so.
func aliases(name string) []string {
	switch name {
	case "read_file":
		return []string{"file_read_tool", "FileReadTool"}
	case "write_file":
		return []string{"file_write_tool", "FileWriterTool"}
	case "ls":
		return []string{"list_files"}
	case "grep":
		return []string{"search_files"}
	case "execute_command":
		return []string{"shell_tool"}
	case "search_web":
		return []string{"internet_search", "tavily_search", "web_search", "duckduckgo", "InternetSearchTool",
			"search_tool", "internet_search_tool", "searxng_search", "exa_search", "ydc_search", "TavilyTool",
			"SerperDevTool", "TavilySearchTool", "BraveSearchTool", "EXASearchTool",
			"TavilySearchResults", "DuckDuckGoSearchRun", "DuckDuckGoSearchResults"}
	case "web_crawl":
		return []string{"tavily_extract", "crawl_web", "ScrapeWebsiteTool", "scrape_page", "Crawl4AITool", "ydc_contents"}
	}
	return nil
}

// Source is the tools.Source of the built-ins. It makes its list when first asked.
type Source struct{ tools.Static }

// New returns the built-ins, with those of extra, which are defined in packages above this one.
func New(extra ...func() *tools.Tool) *Source {
	list := sync.OnceValue(func() []*tools.Tool {
		var all []*tools.Tool
		for _, tool := range families() {
			all = append(all, tool)
			for _, name := range aliases(tool.Name) {
				alias := *tool
				alias.Name, alias.AliasOf = name, tool.Name
				all = append(all, &alias)
			}
		}
		all = append(all, adapted(all)...)
		for _, define := range extra {
			all = append(all, define())
		}
		for _, tool := range all {
			tool.Source = tools.FromBuiltin
		}
		return all
	})
	return &Source{tools.Static{Kind: tools.FromBuiltin, Label: "built-in tools", Tools: list}}
}

// Find returns the built-in of that name, or nil.
func (s *Source) Find(name string) *tools.Tool {
	if i := slices.IndexFunc(s.Tools(), func(tool *tools.Tool) bool { return tool.Name == name }); i >= 0 {
		return s.Tools()[i]
	}
	return nil
}
