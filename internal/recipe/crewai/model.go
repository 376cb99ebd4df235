package crewai

import (
	"cmp"
	"strings"

	"praison/internal/recipe/crewai/pyread"
	"praison/internal/yamldoc"
)

// modelPrefix returns the provider that a class of CrewAI or LangChain puts before its model's name.
func modelPrefix(class string) (prefix string, known bool) {
	switch class {
	case "Ollama", "ChatOllama", "OllamaLLM":
		return "ollama/", true
	case "ChatAnthropic":
		return "anthropic/", true
	case "ChatGoogleGenerativeAI":
		return "gemini/", true
	case "ChatGroq":
		return "groq/", true
	case "ChatMistralAI":
		return "mistral/", true
	}
	return "", class == "LLM" || class == "ChatOpenAI"
}

// DefaultModel returns the model that CrewAI would take from the environment, or "".
// Package llm reads MODEL_NAME too, but would ask OPENAI_BASE_URL for a bare claude- name, which CrewAI sends to Anthropic.
func DefaultModel(getenv func(string) string) string {
	return modelName(cmp.Or(getenv("MODEL"), getenv("MODEL_NAME")))
}

// modelName respells a model's name as CrewAI takes it. That infers a provider from some bare names.
func modelName(name string) string {
	name = strings.TrimSpace(name)
	for _, each := range [][2]string{
		{"ollama_chat/", "ollama/"}, {"google/", "gemini/"}, {"gemini-", "gemini/gemini-"}, {"claude-", "anthropic/claude-"},
	} {
		if rest, ok := strings.CutPrefix(name, each[0]); ok {
			return each[1] + rest
		}
	}
	return name
}

// The variables by which CrewAI finds its default model and OpenAI's address, the strongest first.
const (
	modelVariables   = "MODEL MODEL_NAME OPENAI_MODEL_NAME"
	addressVariables = "OPENAI_API_BASE OPENAI_BASE_URL"
)

// assigned returns what the code gave the first of some variables of the environment, or nil.
func assigned(environ *pyread.Value, names string) *pyread.Value {
	for name := range strings.FieldsSeq(names) {
		if v := cmp.Or(environ, &pyread.Value{}).Get(name); v != nil && (v.Kind != pyread.Variable || v.Text != name || v.Items != nil) {
			return v
		}
	}
	return nil
}

func choosesModel(environ *pyread.Value) bool {
	return assigned(environ, modelVariables+" "+addressVariables) != nil
}

// model returns a model's name, or an object such as LLM(...), as the YAML of llm.
// Environ is what the code had put into os.environ when it made the model's user.
func (c *reader) model(key string, v, environ *pyread.Value) (entry yamldoc.Node, example string) {
	at, example := c.place(v), "PROVIDER/MODEL"
	if v = c.resolveName(v); v.Kind == pyread.Dict && v.Node.Key() == key {
		return v.Node, ""
	}
	var args given
	pkg, class := v.Name()
	prefix, known := modelPrefix(class)
	if v.Kind != pyread.Call {
		args.set("model", v)
	} else if known && (pkg == "crewai" || strings.HasPrefix(pkg, "langchain")) {
		for _, item := range v.Items {
			args.set("model", item)
		}
		args.take(v)
		environ = cmp.Or(v.Environ, environ)
	} else {
		return entry, example
	}
	isDefault := prefix == "" && args.values["model"] == nil && args.values["model_name"] == nil
	if model := assigned(environ, modelVariables); isDefault && model != nil {
		args.set("model", model)
	}
	settings := map[string]string{}
	for _, written := range args.keys {
		if !c.modelSetting(settings, prefix, written, args.values[written], environ) {
			return entry, example
		}
	}
	if name := settings["model"]; name != "" && !strings.HasPrefix(name, prefix) {
		settings["model"] = prefix + name
	} else if name != "" && settings["base_url"] == "" {
		settings["model"] = modelName(name)
	}
	provider, _, named := strings.Cut(settings["model"], "/")
	if !named {
		provider = "openai"
	}
	if address := assigned(environ, addressVariables); address != nil && settings["base_url"] == "" && (isDefault || provider == "openai") {
		key := environ.Get("OPENAI_API_KEY")
		if !c.modelSetting(settings, prefix, "base_url", address, nil) ||
			key != nil && settings["api_key"] == "" && !c.modelSetting(settings, prefix, "api_key", key, nil) {
			return entry, example
		}
	}
	// A provider's usual key is read anyway, and is not needed where the provider's address is a keyless server's.
	usual := "${" + strings.ToUpper(provider) + "_API_KEY"
	if key := settings["api_key"]; settings["base_url"] == "" && (key == usual+"}" || strings.HasPrefix(key, usual+":-")) {
		delete(settings, "api_key")
	}
	var pairs []string
	for name, value := range settings {
		pairs = append(pairs, name, value)
	}
	return at.WithMap(key, pairs), ""
}

// modelSetting adds one argument of a model to its settings, and reports whether it could be read.
func (c *reader) modelSetting(settings map[string]string, prefix, written string, arg, environ *pyread.Value) bool {
	name := strings.TrimPrefix(written, "openai_")
	name = cmp.Or(map[string]string{"model_name": "model", "api_base": "base_url", "max_output_tokens": "max_tokens"}[name], name)
	if strings.HasSuffix(name, "_api_key") {
		name = "api_key"
	}
	if arg.Kind == pyread.Variable && name != "api_key" {
		arg = cmp.Or(assigned(environ, arg.Text), arg)
	}
	fallback := &pyread.Value{Kind: pyread.None}
	if len(arg.Items) > 0 {
		fallback = arg.Items[0]
	}
	variable := arg.Kind == pyread.Variable
	switch {
	case among("verbose stream streaming timeout request_timeout max_retries num_retries drop_params", name):
	case !among("model temperature top_p max_tokens max_completion_tokens reasoning_effort base_url api_key", name):
		c.reason = written + " is not a setting of a model here"
		return false
	case variable && fallback.Kind == pyread.None && name == "model" && prefix == "" && among("MODEL OPENAI_MODEL_NAME", arg.Text): // the default model
	case variable && among("base_url api_key", name) && fallback.Kind == pyread.String && !strings.ContainsAny(fallback.Text, "{}"):
		settings[name] = "${" + arg.Text + ":-" + fallback.Text + "}"
	case variable && (name == "api_key" || name == "base_url" && fallback.Kind == pyread.None):
		settings[name] = "${" + arg.Text + "}"
	case arg.Kind == pyread.String && !arg.Open || arg.Kind == pyread.Number:
		settings[name] = arg.Text
	default:
		c.reason = "its " + written + " is computed, or comes from the environment"
		return false
	}
	return true
}
