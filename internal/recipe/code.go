package recipe

import (
	"praison/internal/fault"
	"praison/internal/template"
)

const escapeHint = `to keep it as text, write {{"{"}} for its first brace`

// templateCode is Jinja code in a text, such as {{ name.strip() }}. It is an error once its name proves to be a variable's,
// since the model would get the code in place of the value. Until then it may be a prompt about templates.
type templateCode struct {
	template.Ref
	pos fault.Pos
}

func (c templateCode) refusal() *fault.Error {
	return fault.New(fault.Invalid, "%s is template code, which is not run", c.Raw).At(c.pos).
		WithHint("use a placeholder such as {{%s}}, or an if or loop step; %s", c.Name, escapeHint)
}

// checkCode refuses code on the output of a step.
func (d *decoder) checkCode() {
	outputs := map[string]bool{}
	for step := range d.recipe.Walk {
		for _, name := range step.Sets {
			outputs[name] = true
		}
	}
	for _, code := range d.recipe.code {
		if outputs[code.Name] && !d.isVariable(code.Name) { // which was reported when it was read
			_ = d.docs[0].Report(code.refusal())
		}
	}
}

// codeOn returns an error for each piece of code on a variable that the caller gives.
func (r *Recipe) codeOn(given map[string]template.Value) (errs []error) {
	for _, member := range r.reachable(false) {
		for _, code := range member.code {
			if _, ok := given[code.Name]; ok {
				errs = append(errs, code.refusal())
			}
		}
	}
	return errs
}
