// Package web gives the model a search engine and the text of web pages.
// Every connection goes through the run's guard.
package web

import (
	"praison/internal/guard"
	"praison/internal/tools"
)

// Tools returns search_web and web_crawl.
func Tools() []*tools.Tool {
	searchWeb := tools.Define("search_web",
		"Search the web. Returns a JSON list of results, best first, each with a title, a url and a snippet.",
		tools.Network, new(searcher).search)
	searchWeb.Available = func(env *guard.Env) error {
		_, err := SearchProvider(env)
		return err
	}
	return []*tools.Tool{
		searchWeb,
		tools.Define("web_crawl",
			"Fetch web pages and return each as Markdown with its links. Text and JSON come as they are, and a PDF or Office file as its text. "+
				"Give each URL in full, exactly as you found it.",
			tools.Network, crawl),
	}
}
