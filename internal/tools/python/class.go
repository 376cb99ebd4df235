package python

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"

	"praison/internal/fault"
	"praison/internal/tools"
)

// Class is a pydantic model, a dataclass or a TypedDict that a task's answer is made into.
type Class struct {
	Asked       json.RawMessage `json:"asked"`        // the schema of what it is built from
	Kept        json.RawMessage `json:"kept"`         // the schema of what Build gives; a field that is always there is required
	ChecksTypes bool            `json:"checks_types"` // Build takes any text, and not only JSON that fits Asked

	build *tools.Tool
}

// Class imports the file and describes one of its classes.
func (s *Source) Class(ctx context.Context, name string) (*Class, error) {
	if text, err := s.sources(); text == nil {
		return nil, cmp.Or[error](err, fault.New(fault.Invalid, "the class %s must be in %s, and there is no such file", name, filepath.Base(s.project.Files[0])))
	}
	class := &Class{build: s.bind(&tools.Tool{Name: name}, "build", name, false)}
	return class, s.processes.prompt(ctx, "class", map[string]any{"name": name}, class)
}

// Build makes an object of the class, which fills in its defaults and runs its validators.
// It returns the object's JSON, or what the class has against the answer.
func (c *Class) Build(ctx context.Context, run *tools.Run, answer string) (kept, objection string, err error) {
	var built struct{ Kept, Objection string }
	args, _ := json.Marshal(answer) // a string
	result, err := run.Timed(ctx, c.build, args)
	if err == nil {
		err = json.Unmarshal([]byte(result.Text), &built)
	}
	return run.Guard.Env.Redact(built.Kept), run.Guard.Env.Redact(built.Objection), err
}
