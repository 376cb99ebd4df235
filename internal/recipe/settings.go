package recipe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// settings reads the top-level keys that every dialect has.
func (d *decoder) settings(f *yamldoc.Fields) {
	d.requires(f.Get("requires"))
	d.model = d.llm(f.Get("llm", "model"), d.model)
	d.permissions(f.Get("permissions"))
	d.mcp(f.Get("mcp"))
	d.compaction(f.Get("context"))
	d.recipe.Knowledge = d.knowledge(f, Knowledge{})
	d.recipe.Eval = f.Get("eval")
	d.recipe.Reuse, d.recipe.Annotate = reuse(f), f.Get("annotate").Bool()
	d.recipe.Sources = d.sources(f.Get("sources"))
	d.recipe.ToolTimeout, d.recipe.FailIf = f.Get("tool_timeout").Duration(), d.condition(f.Get("fail_if"))
}

// sources reads one glob or a list of them.
func (d *decoder) sources(n yamldoc.Node) (globs []template.Text) {
	for _, item := range n.List() {
		glob := d.text(item)
		if item.IsScalar() && len(glob.Refs()) == 0 && !doublestar.ValidatePattern(glob.Source) {
			_ = item.Errorf("%q is not a valid glob", glob.Source).WithHint("write one such as data/*.csv or src/**")
		}
		globs = append(globs, glob)
	}
	return globs
}

// llm reads a model's name or a map of its settings. One that names no model adjusts base.
func (d *decoder) llm(n yamldoc.Node, base llm.Spec) llm.Spec {
	if !n.IsMap() {
		if name := d.fixed(n); name != "" {
			return llm.Spec{Model: name}
		}
		return base
	}
	f, spec := n.Fields(), base
	f.Accept("stream", "verbose")
	f.Refuse("it is not sent to any provider", "seed", "stop", "frequency_penalty", "presence_penalty", "timeout", "api_version")
	f.Refuse("use output_json on the step instead", "response_format")
	if name := d.fixed(f.Get("model")); name != "" {
		spec = llm.Spec{Model: name}
	}
	tune(f, &spec)
	spec.TopP = cmp.Or(f.Get("top_p").Float(0, 1), spec.TopP)
	if url := f.Get("base_url", "api_base").Text(); url != "" {
		spec.BaseURL, spec.APIKey = url, ""
	}
	spec.APIKey = cmp.Or(f.Get("api_key").Text(), spec.APIKey)
	spec.ExtraBody = cmp.Or(extraBody(f.Get("extra_body")), spec.ExtraBody)
	if fallback := f.Get("fallback", "fallbacks"); fallback.Present() {
		spec.Fallback = nil
		for _, item := range fallback.List() {
			other := d.llm(item, llm.Spec{})
			if other.Model == "" {
				_ = item.Errorf("a fallback must name a model")
			}
			spec.Fallback = append(spec.Fallback, other)
		}
	}
	d.done(f, "llm")
	return spec
}

// extraBody reads the fields that go into each request as they are.
func extraBody(n yamldoc.Node) string {
	if len(n.Entries()) == 0 {
		return ""
	}
	for _, entry := range n.Entries() {
		if slices.Contains([]string{"model", "messages", "input", "system", "tools", "stream"}, entry.Key()) {
			_ = entry.Errorf("extra_body cannot set %s, which praison writes itself", entry.Key())
		}
	}
	return string(n.JSON())
}

// tune reads the model's settings that an agent may also give directly.
func tune(f *yamldoc.Fields, spec *llm.Spec) {
	spec.Temperature = cmp.Or(f.Get("temperature").Float(0, 2), spec.Temperature)
	spec.MaxTokens = cmp.Or(f.Get("max_tokens", "max_completion_tokens").Int(1), spec.MaxTokens)
	spec.ReasoningEffort = cmp.Or(f.Get("reasoning_effort").Text(), spec.ReasoningEffort)
}

func (d *decoder) permissions(n yamldoc.Node) {
	f := n.Fields()
	d.recipe.Permissions = Permissions{
		Hosts:   plainNames(d.names(f.Get("hosts"))),
		Network: f.Get("network").Bool(),
		Git:     f.Get("git").Bool(),
		Env:     plainNames(d.names(f.Get("env"))),
	}
	d.done(f, "permissions")
}

func (d *decoder) mcp(n yamldoc.Node) {
	f := n.Fields()
	for _, entry := range f.Get("servers", "mcpServers").Entries() {
		d.mcpServer(entry)
	}
	d.done(f, "mcp")
}

func mcpTransports() []string { return []string{"stdio", "http", "streamable-http", "streamable_http"} }

func (d *decoder) mcpServer(n yamldoc.Node) {
	f := n.Fields()
	f.Accept("description")
	server := MCPServer{
		Name: n.Key(), Pos: n.KeyPos(),
		Command: d.fixed(f.Get("command")), Env: f.Get("env").TextMap(),
		URL: d.fixed(f.Get("url")), Headers: f.Get("headers").TextMap(),
	}
	server.Args = f.Get("args").Texts()
	if oauth := f.Get("oauth"); oauth.Exists() {
		keys := oauth.Fields()
		server.OAuth = map[string]string{}
		for _, key := range []string{"client_id", "client_secret", "redirect_port"} {
			server.OAuth[key] = keys.Get(key).Text()
		}
		d.done(keys, "oauth")
		if server.OAuth["client_id"] == "" && server.OAuth["client_secret"] != "" {
			_ = oauth.Errorf("a client_secret needs its client_id")
		}
	}
	if kind := f.Get("type", "transport"); strings.EqualFold(kind.Text(), "sse") {
		_ = kind.Errorf("the sse transport is not supported").WithHint("use the server's streamable HTTP address")
	} else {
		kind.Choice(mcpTransports()...)
	}
	enabled := f.Get("enabled")
	d.done(f, "an MCP server")
	switch {
	case enabled.Exists() && !enabled.Bool():
		return
	case (server.Command == "") == (server.URL == ""):
		_ = n.Errorf("the MCP server %s needs either command or url", server.Name)
	case server.URL != "" && (server.Args != nil || server.Env != nil):
		_ = n.Errorf("args and env go with command, and the MCP server %s has a url", server.Name)
	case server.Command != "" && (server.Headers != nil || server.OAuth != nil):
		_ = n.Errorf("headers and oauth go with url, and the MCP server %s has a command", server.Name)
	}
	d.recipe.MCP = append(d.recipe.MCP, server)
}

// inertCompactionKeys lists the keys that choose among ways to make a conversation fit. There is one way here.
func inertCompactionKeys() []string {
	return []string{
		"strategy", "compact_threshold", "threshold", "llm_summarize", "smart_tool_summarize",
		"keep_recent_turns", "output_reserve", "monitor",
	}
}

func (d *decoder) compaction(n yamldoc.Node) {
	c := &d.recipe.Compaction
	if !n.IsMap() {
		c.Off = n.Exists() && !n.Bool()
		return
	}
	f := n.Fields()
	f.Accept(inertCompactionKeys()...)
	for _, on := range []yamldoc.Node{f.Get("enabled"), f.Get("auto_compact")} {
		c.Off = c.Off || on.Exists() && !on.Bool()
	}
	c.MaxTokens = f.Get("max_tokens").Int(1)
	c.MaxToolTokens = f.Get("max_tool_output_tokens", "tool_output_max").Int(1)
	for _, key := range []string{"tool_summarize_limits", "tool_output_limits", "tool_limits"} {
		for _, entry := range f.Get(key).Entries() {
			if c.ToolTokens == nil {
				c.ToolTokens = map[string]int{}
			}
			c.ToolTokens[entry.Key()] = entry.Int(1)
		}
	}
	d.done(f, "context")
}
