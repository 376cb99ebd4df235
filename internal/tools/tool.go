// Package tools defines the one Tool that every source gives, and the registry that resolves names.
// Every call passes its pipeline: argument check, approval, timeout, masking and output cap.
package tools

import (
	"context"
	"encoding/json"
	"time"

	"praison/internal/fault"
	"praison/internal/guard"
)

// Effects says what a call may do.
type Effects uint8

// The effects. A custom tool whose doings are unknown has Changes.
const (
	Reads   Effects = 1 << iota // shows the model private data: files, memory
	Changes                     // is not safe to repeat
	Network
	Command
	Asks      // puts a question to the user
	Recalls   // searches earlier conversations, so these have to be kept
	Instructs // writes instructions that later conversations follow
	Delegates // has another agent do the work
)

// Kind is where a tool comes from.
type Kind string

// The kinds, in resolution order.
const (
	FromRecipe  Kind = "recipe"
	FromBuiltin Kind = "builtin"
	FromPackage Kind = "package"
	FromMCP     Kind = "mcp"
)

// Tool is something that a model can call. It holds no state of a run, so runs share it.
type Tool struct {
	Name        string
	Description string
	Schema      func() json.RawMessage // of the arguments; a function, so that an unused tool costs nothing
	Effects     Effects
	Pos         fault.Pos     // where it is defined
	Group       string        // a name that lists it together with others: "workspace", an MCP server
	Also        []string      // other names that a recipe may list it by, such as server.tool; the model sees Name
	AliasOf     string        // set on a second name of a built-in
	Timeout     time.Duration // 0 is the run's default; negative is none
	// Queued is set by a source that runs calls in turn. The next call of the reply starts
	// when this one calls Started or returns, so that state changes in the order the model asked.
	Queued bool
	// Replaces is set when the only change that a call makes by itself is to write one whole file, so a stale row may repeat it.
	Replaces bool
	// Guarded is set on a custom tool that reaches files only through the guard, so a batch sees what it reads.
	Guarded bool
	// Code is a custom tool's own source text, or a digest of it. A resumed run takes a change in it as an edit.
	Code string

	// Instructions go into the system prompt of an agent that has the tool, once if several tools share them.
	Instructions string
	// NeedsApproval is set by a tool's author, who wants the user asked before each call.
	NeedsApproval bool
	// Ready, if set, waits until a call can begin, as for its turn in a process. The call's timeout starts
	// after that, so a call that hangs fails alone. The pipeline calls done when the call is over.
	Ready func(ctx context.Context, run *Run) (done func(), err error)
	// Available, if set, says before any model call why the tool could not work on this machine, such as a missing program.
	Available func(*guard.Env) error

	// Call does the work, with arguments that already fit the schema. It returns soon after ctx ends.
	// An error without a fault status, or with fault.Invalid, is an answer: "no such order".
	// fault.Denied is a refusal, and any other status means that the tool could not work:
	// unreachable, timed out, crashed. Call is nil on a tool that was listed but not opened.
	Call func(ctx context.Context, run *Run, args json.RawMessage) (Result, error)

	Source Kind // set by the registry
}

// Has reports whether the tool has any of the effects.
func (t *Tool) Has(effects Effects) bool { return t.Effects&effects != 0 }

// private reports whether a result may hold private data. Only a built-in's effects are known for certain.
func (t *Tool) private() bool { return t.Has(Reads|Command) || t.Source != FromBuiltin }

// Result is what a call gives: data, and beside it what there is to say about the data.
// A model gets it through Run.Show, as prose. A step or a script gets it through Run.Whole, all of it or an error.
type Result struct {
	Text   string  `json:"text"`             // the data, with no remark in it; empty if nothing was found
	Images []Image `json:"images,omitempty"` // each with `mime`, and `data` in base64
	JSON   bool    `json:"json,omitempty"`   // the text is a JSON value

	// For a model alone, which reads it on a line after the text: "No matches.", "[There are more.]".
	Note      string `json:"note,omitempty"`
	NoteFirst bool   `json:"note_first,omitempty"` // the model reads the note before the text
	// Why the text is not all that was asked for: it was cut, or a part could not be read.
	// It is the error that a step or a script gets. A model does not see it, so the note must tell the model.
	Incomplete string `json:"incomplete,omitempty"`

	// Data is set by Run.Show in a run with a Tape: all of Text as it was before the note and the cut.
	Data *string `json:"-"`

	// The data, where the text is a report around it, as a command's stdout is in a report of its exit status.
	Value  *string `json:"value,omitempty"`
	Failed bool    `json:"failed,omitempty"` // an answer for a model, but an error for a step or a script: an exit status
	Exit   *Exit   `json:"exit,omitempty"`   // how the command of a `run` step or a `check` ended

	Links    []string  `json:"links,omitempty"`    // URLs from the web, the user or the recipe, which the model may open even after private data
	Question *Question `json:"question,omitempty"` // the turn ends, and the user's next message answers this
}

// Prose returns the text and the note together, as a model reads them.
func (r Result) Prose() string {
	switch {
	case r.Text == "" || r.Note == "":
		return r.Text + r.Note
	case r.NoteFirst:
		return r.Note + "\n" + r.Text
	}
	return r.Text + "\n" + r.Note
}

// Exit is how a command ended. Its stdout is the result's Value.
type Exit struct {
	Code   int    `json:"code"`
	Stderr string `json:"stderr,omitempty"`
}

// Image is a picture for the model to look at.
type Image struct {
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// IsImage reports whether a MIME type is one that models take. None of these can hold a script.
func IsImage(mime string) bool {
	return mime == "image/png" || mime == "image/jpeg" || mime == "image/gif" || mime == "image/webp"
}

// Question is put to the user of a chat.
type Question struct {
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`
	// Waiting, if set, says in the caller's own form which run the answer is for.
	Waiting json.RawMessage `json:"waiting,omitempty"`
}

// Fixed makes a Tool.Schema of a schema that is already known.
func Fixed(schema json.RawMessage) func() json.RawMessage {
	return func() json.RawMessage { return schema }
}
