// Package runner takes one run from start to end: its journal, its budget, its resume and its recording.
// A command, a row, a chat turn and a test case all start here, and one process can hold many.
package runner

import (
	"cmp"
	"errors"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/toolbox"
)

// Opened is a recipe that is ready to run any number of times, also side by side.
type Opened struct {
	Recipe  *recipe.Recipe
	Program *flow.Program
	Env     *guard.Env
	Models  Models
	Pool    *llm.Pool // that opened them
	Reuse   Reuse

	Settings Settings
	Host     *toolbox.Host
	Boxes    map[*recipe.Recipe]*toolbox.Toolbox
}

// Models says which models a recipe's agents use.
type Models struct {
	Forced     string `json:"model,omitempty"`         // for every agent
	Default    string `json:"default_model,omitempty"` // for an agent that names none
	None       bool   `json:"-"`                       // replies come from elsewhere, so no key is needed
	NoFallback bool   `json:"-"`                       // no other model answers in the place of one that fails

	Secrets []string `json:"-"` // kept from them, besides those of the environment
}

// Spec returns the model of an agent whose recipe asks for spec.
func (m Models) Spec(spec llm.Spec) llm.Spec {
	if m.Forced != "" {
		spec.Model, spec.BaseURL, spec.APIKey = m.Forced, "", ""
	}
	if m.NoFallback {
		spec.Fallback = nil
	}
	spec.Model = cmp.Or(spec.Model, m.Default)
	return spec
}

// Toolboxes returns the recipe's own toolbox, then those of the recipes that it includes.
func (o *Opened) Toolboxes() []*toolbox.Toolbox {
	var boxes []*toolbox.Toolbox
	for _, member := range o.Recipe.WithIncluded() {
		boxes = append(boxes, o.Boxes[member])
	}
	return boxes
}

// Close stops the recipe's Python children and servers.
func (o *Opened) Close() error {
	var errs []error
	for _, box := range o.Boxes {
		errs = append(errs, box.Close())
	}
	return errors.Join(errs...)
}
