package crewai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"praison/internal/recipe/crewai/pyread"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// standIn says how a built-in takes the place of a tool class. The class's name is an alias of it.
type standIn struct {
	keyword   string // the one argument of the class that the built-in has too
	parameter string // its name there
	fixed     bool
}

// standInFor returns the built-in's part for a class of CrewAI or LangChain, if it has one.
func standInFor(class string) (standIn, bool) {
	switch class {
	case "FileReadTool":
		return standIn{"file_path", "path", false}, true
	case "DirectoryReadTool":
		return standIn{"directory", "path", true}, true
	case "ScrapeWebsiteTool":
		return standIn{"website_url", "urls", true}, true
	case "SerperDevTool", "BraveSearchTool":
		return standIn{"n_results", "max_results", true}, true
	case "TavilySearchTool", "TavilySearchResults":
		return standIn{"max_results", "max_results", true}, true
	}
	if keyword := searchedKeyword(class); keyword != "" {
		return standIn{keyword, "knowledge", true}, true
	}
	return standIn{}, among("FileWriterTool EXASearchTool DuckDuckGoSearchRun DuckDuckGoSearchResults", class)
}

// resolveName returns what a name in the YAML stands for in the code, if anything, and any other value as it is.
func (c *reader) resolveName(v *pyread.Value) *pyread.Value {
	if v.Kind != pyread.String || !v.Node.Exists() {
		return v
	}
	c.Python.Wanted = append(c.Python.Wanted, v.Text)
	return cmp.Or(c.reading.Lookup(c.built, strings.TrimSpace(v.Text)), v)
}

// tools returns a list of tools as their names. The example has those that could be read.
func (c *reader) tools(v *pyread.Value) (entry yamldoc.Node, example string) {
	items, ok := itemsOf(v)
	var names, shown []string
	if !ok {
		items, shown = nil, []string{"TOOL"}
	}
	for _, item := range items {
		name, plain := c.tool(c.resolveName(item))
		names = append(names, name)
		shown = append(shown, cmp.Or(plain, "TOOL"))
		ok = ok && name != ""
	}
	if ok {
		entry = c.place(v).WithList("tools", names)
	}
	return entry, flowList(shown)
}

// tool returns the name under which a run will find a tool, or "", and the name by which YAML could list it.
func (c *reader) tool(v *pyread.Value) (name, plain string) {
	pkg, class := v.Name()
	if part, ok := standInFor(class); ok && v.Kind == pyread.Call && (pkg == "crewai_tools" || strings.HasPrefix(pkg, "langchain")) {
		return c.builtin(class, part, v), class
	}
	made := Tool{User: v.File, Line: v.Line}
	switch {
	case v.Kind == pyread.String && !v.Open:
		return v.Text, v.Text
	case v.Home != nil:
		made.File, made.Path = v.Home.File, v.Home.Path
	case v.Kind == pyread.External && pkg != "builtins":
		made.Path = v.Text
	case v.Kind != pyread.Call || v.Changed || pkg == "builtins":
		return "", ""
	case v.Callee.Kind == pyread.External:
		made.Path = v.Callee.Text
	case v.Callee.Home != nil:
		made.File, made.Path = v.Callee.Home.File, v.Callee.Home.Path
	default:
		return "", ""
	}
	name = made.Path[strings.LastIndex(made.Path, ".")+1:]
	if made.File != "" {
		plain = name
	}
	if v.Kind == pyread.Call && v.Home == nil {
		room := 10_000
		args, ok := literal(&pyread.Value{Kind: pyread.List, Items: v.Items}, &room)
		keywords, also := entriesOf(v, &room)
		if !ok || !also || v.Get(pyread.Spread) != nil {
			c.reason = "the arguments of " + name + " are computed; make the tool in a variable at the top of a file"
			return "", ""
		}
		made.Args, _ = json.Marshal(args) // of texts, numbers, lists and maps
		made.Keywords, _ = json.Marshal(keywords)
	}
	var isNew bool
	if made.Name, isNew = c.unique(name, fmt.Sprintf("%s %s %s %s", made.File, made.Path, made.Args, made.Keywords)); isNew {
		c.Python.Tools = append(c.Python.Tools, made)
		c.need(made.File, made.Path)
	}
	return made.Name, plain
}

// unique returns the one name of the tool that a key describes, which is the wanted one unless another tool has that.
func (c *reader) unique(wanted, key string) (name string, isNew bool) {
	if name = c.named["="+key]; name != "" {
		return name, false
	}
	name = wanted
	for n := 2; c.named[name] != ""; n++ {
		name = wanted + "_" + strconv.Itoa(n)
	}
	c.named["="+key], c.named[name] = name, name
	return name, true
}

// need notes that a run imports something from one of the project's files.
func (c *reader) need(file, path string) {
	if file != "" && !slices.Contains(c.Python.Modules, file) {
		c.Python.Modules = append(c.Python.Modules, file)
	}
	name, _, _ := strings.Cut(path, ".")
	c.Python.Wanted = append(c.Python.Wanted, name)
}

// builtin returns the name of the built-in for a class, or of a Preset if the code gives the class arguments.
func (c *reader) builtin(class string, part standIn, call *pyread.Value) string {
	preset := Preset{Of: class, Fixed: part.fixed, Args: map[string]any{}}
	var args given
	for i, item := range call.Items {
		args.set([]string{part.keyword, "a second argument"}[min(i, 1)], item)
	}
	args.take(call)
	for _, key := range args.keys {
		v := args.values[key]
		truth, known := v.Truth()
		text, number := v.Kind == pyread.String && !v.Open, v.Kind == pyread.Number && json.Valid([]byte(v.Text))
		switch {
		case among("name api_key verbose cache_function", key), v.Kind == pyread.Bool && known && !truth:
		case key == "description" && text:
			preset.Description = v.Text
		case key == "config" && part.parameter == "knowledge": // its embedder and its store
		case key == part.keyword && part.parameter == "knowledge" && text:
			preset.Searches = v.Text
		case key == part.keyword && part.parameter == "urls" && text:
			preset.Args[part.parameter] = []string{v.Text}
		case key == part.keyword && part.parameter == "path" && text:
			preset.Args[part.parameter] = v.Text
		case key == part.keyword && part.parameter == "max_results" && number:
			preset.Args[part.parameter] = json.Number(v.Text)
		case key == part.keyword:
			c.reason = fmt.Sprintf("the %s of %s is computed; without it, the model chooses", key, class)
			return ""
		default:
			c.reason = fmt.Sprintf("the built-in %s does not take %s", class, key)
			return ""
		}
	}
	if len(preset.Args) == 0 && preset.Description == "" && preset.Searches == "" {
		return class
	}
	c.named[class] = class
	var isNew bool
	if preset.Name, isNew = c.unique(class, fmt.Sprint(preset)); isNew {
		c.Presets = append(c.Presets, preset)
	}
	return preset.Name
}

// literal returns a value as data, if it is wholly known and has no more than room parts.
func literal(v *pyread.Value, room *int) (data any, ok bool) {
	if *room--; *room < 0 {
		return nil, false
	}
	switch v.Kind {
	case pyread.None:
		return nil, true
	case pyread.Bool, pyread.Number:
		return json.RawMessage(v.Text), json.Valid([]byte(v.Text))
	case pyread.String:
		return v.Text, !v.Open
	case pyread.Dict:
		return entriesOf(v, room)
	case pyread.List, pyread.Variable:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			if items[i], ok = literal(item, room); !ok {
				return nil, false
			}
		}
		if v.Kind == pyread.Variable {
			return map[string]any{"$env": v.Text, "default": append(items, nil)[0]}, true
		}
		return items, true
	}
	return nil, false
}

func entriesOf(v *pyread.Value, room *int) (entries map[string]any, ok bool) {
	entries = map[string]any{}
	for _, key := range v.Keys {
		if entries[key], ok = literal(v.Get(key), room); !ok {
			return nil, false
		}
	}
	return entries, true
}

func (c *reader) guardrail(v *pyread.Value) (entry yamldoc.Node) {
	if v.Node.Exists() && v.Node.IsOff() {
		return v.Node.WithText("guardrail", "")
	}
	if v.Kind == pyread.String && !v.Open && len(strings.Fields(v.Text)) > 1 {
		return c.place(v).WithText("guardrail", v.Text)
	}
	name, _ := c.tool(c.resolveName(v))
	if name == "" || strings.ContainsAny(strings.TrimSpace(name), " \n") {
		c.reason = "a guardrail is a sentence, a function at the top of a file, or a tool; guardrail: false runs the task without one"
		return entry
	}
	return c.place(v).WithText("guardrail", name)
}

func (c *reader) outputClass(key string, v *pyread.Value) (entry yamldoc.Node) {
	switch class := c.resolveName(v); {
	case class.Kind == pyread.String && v.Node.Exists():
		return v.Node
	case class.Kind == pyread.Class && class.Home != nil && template.IsName(class.Home.Path):
		c.need(class.Home.File, class.Home.Path)
		return c.place(v).WithText(key, class.Home.Path)
	}
	c.reason = "it must be a class at the top of one of the project's files"
	return entry
}
