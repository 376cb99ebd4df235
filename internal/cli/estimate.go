package cli

import (
	"fmt"
	"io"

	"praison/internal/app"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/report"
)

func writeEstimate(w io.Writer, e app.Estimate) {
	if e.Requests == 0 {
		fmt.Fprintln(w, "\nEstimate:\n  no request to a model")
		return
	}
	fmt.Fprintf(w, "\nEstimate:\n  %s, about %s tokens in", plaintext.Count(e.Requests, "request"), plaintext.Number(e.Input))
	if e.Cost > 0 {
		fmt.Fprintf(w, ", %s", report.Cost(e.Usage))
	}
	if e.Saved > 0 {
		fmt.Fprintf(w, " (%s if the provider's prompt cache misses)", plaintext.Dollars(e.Cost+e.Saved))
	}
	fmt.Fprint(w, "\n  not known: the length of replies and thinking")
	if e.ReplyCost > 0 {
		fmt.Fprintf(w, "; %s tokens in each, or a lower max_tokens, would add %s", plaintext.Number(app.ReplyTokens), plaintext.Dollars(e.ReplyCost))
	}
	fmt.Fprintln(w)
	for _, what := range e.Unknown {
		fmt.Fprintln(w, "  not known: "+what)
	}
}

// cacheShare says how much of the input a provider read from its prompt cache, and what that saved.
func cacheShare(usage llm.Usage) string {
	if usage.Input == 0 || usage.Cached+usage.CacheWrites == 0 {
		return ""
	}
	text := fmt.Sprintf(" (%d%% cached", 100*usage.Cached/usage.Input)
	if usage.Saved > 0 {
		text += ", which saved " + plaintext.Dollars(usage.Saved)
	} else if usage.Saved < 0 {
		text += "; writing to the cache cost " + plaintext.Dollars(-usage.Saved) + " more"
	}
	return text + ")"
}
