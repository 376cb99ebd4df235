package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/recipe"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
)

// Input is what a caller gives a run.
type Input struct {
	Vars    map[string]template.Value `json:"variables,omitempty"` // by name
	Text    string                    `json:"text,omitempty"`      // what `input`, `task` and `topic` are, unless `variables` has them
	Images  []flow.Attachment         `json:"images,omitempty"`    // each with `mime`, `data` in base64, the `label` that stands for it, and `unused` if no text names it
	Private bool                      `json:"private,omitempty"`   // some of it came from a file
	Columns []string                  `json:"columns,omitempty"`   // the variables that come from a row, if other rows run beside it
}

// Set gives a variable a value.
func (in *Input) Set(name string, value template.Value) {
	if in.Vars == nil {
		in.Vars = map[string]template.Value{}
	}
	in.Vars[name] = value
}

// SetInput takes a JSON object of variables, or else text.
// What is plainly meant as such an object and is broken is refused, since the run would go on with the defaults.
func (in *Input) SetInput(text string) error {
	var object map[string]template.Value
	err := json.Unmarshal([]byte(text), &object)
	if inner, braced := strings.CutPrefix(strings.TrimSpace(text), "{"); err != nil && braced && strings.IndexAny(strings.TrimSpace(inner), `"'`) == 0 {
		return fault.New(fault.Invalid, "the input starts like a JSON object of variables, but is none: %w", err).
			WithHint("to pass it as text, use --var input=TEXT")
	}
	if err != nil || object == nil {
		in.Text = text
	}
	for name, value := range object {
		in.Set(name, value)
	}
	return nil
}

// SetFromFile gives a variable a file's text. It attaches an image, and the pages of a document that are pictures.
func (in *Input) SetFromFile(ctx context.Context, documents *document.Reader, r *recipe.Recipe, name, path string, data []byte) error {
	in.Private = true
	attach := func(mime string, data []byte, what string) (label string) {
		label = "[attached image: " + what + "]"
		in.Images = append(in.Images, flow.Attachment{Image: tools.Image{MIME: mime, Data: data}, Label: label, Unused: !r.Uses(name)})
		return label
	}
	if mime := files.ImageType(data); mime != "" {
		if len(data) > files.MaxImage {
			return fault.New(fault.Invalid, "%s is larger than the %d MB that an image may have", path, files.MaxImage>>20)
		}
		in.Set(name, template.Value{Text: attach(mime, data, name)})
		return nil
	}
	text, pictures, err := documents.Whole(ctx, path, data)
	if errors.Is(err, document.ErrBinary) {
		return fault.New(fault.Invalid, "%s is neither text, a document nor an image", path).
			WithHint("a variable takes text, PDF, .docx, .xlsx, .pptx, PNG, JPEG, GIF or WebP")
	} else if err != nil {
		return err
	}
	for _, picture := range pictures {
		text += attach("image/jpeg", picture.JPEG, fmt.Sprintf("%s, page %d", name, picture.Page)) + "\n"
	}
	in.Set(name, template.Value{Text: text})
	return nil
}

// FreeText is what the first task sees even if no placeholder asks for it.
func (in Input) FreeText(r *recipe.Recipe) string {
	if named, ok := in.Vars["input"]; ok && !r.Uses("input") {
		return named.Text
	}
	return in.Text
}

func (in Input) given() map[string]template.Value {
	if in.Text == "" {
		return in.Vars
	}
	text := template.Value{Text: in.Text}
	given := map[string]template.Value{"input": text, "task": text, "topic": text}
	maps.Copy(given, in.Vars)
	return given
}

// otherRow returns what flow.Run.OtherRow is for this input.
func (in Input) otherRow(r *recipe.Recipe, clock *Clock) func() template.Lookup {
	if in.Columns == nil {
		return nil
	}
	return sync.OnceValue(func() template.Lookup {
		in.Vars = maps.Clone(in.Vars)
		for _, name := range in.Columns {
			in.Set(name, template.Value{Text: flow.Varying})
		}
		vars, _ := r.Bind(in.given(), NewClock(flow.Varying, clock.start).Lookup) // a variable that this does not fit counts as varying
		return vars
	})
}

// Check reports every variable that a run of the recipe would miss, and every value that does not fit.
func (in Input) Check(r *recipe.Recipe) error {
	_, err := in.Bind(r)
	return err
}

// Bind returns the variables that a run of the recipe would have if it began now.
func (in Input) Bind(r *recipe.Recipe) (template.Lookup, error) {
	return r.Bind(in.given(), NewClock("", time.Now()).Lookup)
}

// Unused warns of each variable that the recipe has no use for, which is likely misspelt.
func (in Input) Unused(r *recipe.Recipe) []string {
	var warnings []string
	for _, name := range slices.Sorted(maps.Keys(in.Vars)) {
		attached := slices.ContainsFunc(in.Images, func(a flow.Attachment) bool { return a.Label == in.Vars[name].Text })
		if !r.Uses(name) && !attached && name != "input" {
			var known []string
			for _, variable := range r.Inputs() {
				known = append(known, variable.Name)
			}
			warnings = append(warnings, fault.New(fault.Invalid, "the recipe does not use the variable %q", name).Suggest(name, known).Error())
		}
	}
	return warnings
}
