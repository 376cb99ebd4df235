package recipe

import "praison/internal/template"

// Source returns the value as JSON, with its placeholders unfilled.
func (a Args) Source() string {
	raw, _ := a.join(func(text template.Text) (template.Value, error) { return template.Value{Text: text.Source}, nil })
	return string(raw)
}

// Presets returns the variables that the step sets for the included recipe, with their placeholders unfilled.
func (i *Include) Presets() map[string]string {
	presets := map[string]string{}
	for _, preset := range i.Recipe.preset {
		presets[preset.Name] = preset.Value.Source()
	}
	return presets
}
