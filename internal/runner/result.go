package runner

import (
	"errors"

	"praison/internal/agent"
	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/tools/packages"
)

// Result is how a run ended. Its JSON form is what --json prints.
type Result struct {
	OK      bool              `json:"ok"`                // whether the run succeeded
	RunID   string            `json:"run_id"`            // what `--resume` and `runs show` take
	Recipe  string            `json:"recipe"`            // the recipe's name
	Status  fault.Status      `json:"status"`            // one of the statuses
	Output  *template.Value   `json:"output"`            // a string, or the value itself for a step with a schema; null unless the last step was reached
	Error   *string           `json:"error"`             // null unless something went wrong
	Steps   []flow.StepResult `json:"steps"`             // the finished tasks and tool steps, in file order
	Metrics Metrics           `json:"metrics"`           // what this attempt used, so a resume leaves out what it reused
	Changes []changes.File    `json:"changes,omitempty"` // what the whole run did to the workspace
	Waiting *Waiting          `json:"waiting,omitempty"`

	Err       error `json:"-"`
	Resumable bool  `json:"-"` // it has a journal to go on from
}

// NewResult returns the result of a recipe's run that gave outcome and err.
func NewResult(recipe string, outcome flow.Outcome, err error) Result {
	result := Result{OK: true, Recipe: packages.Shown(recipe), Status: fault.Success, Steps: append([]flow.StepResult{}, outcome.Steps...)}
	if err != nil {
		result.fail(err)
	}
	if err == nil || result.Status == fault.Rejected {
		result.Output = &outcome.Output
	}
	return result
}

func (r *Result) fail(err error) {
	r.OK, r.Status, r.Error, r.Err = false, fault.StatusOf(err), new(err.Error()), err
	if r.Status == fault.Waiting {
		r.Waiting = &Waiting{For: err.Error()}
		r.Waiting.Question, _ = errors.AsType[*flow.Question](err)
	}
}

// Waiting says why a run cannot go on until somebody else acts. Whoever started the run fills in Command.
type Waiting struct {
	For      string         `json:"for"`                // what it waits for
	Command  string         `json:"command,omitempty"`  // the command that goes on
	Question *flow.Question `json:"question,omitempty"` // if it waits for a person
}

// Metrics is what one attempt at a run consumed. It is also the data of a journal.RunEnd event.
type Metrics struct {
	Seconds    float64 `json:"duration_sec"` // how long it took
	ModelCalls int     `json:"model_calls"`  // without the replies from the reply cache
	ToolCalls  int     `json:"tool_calls"`   // all calls
	ToolErrors int     `json:"tool_errors"`  // those that gave an error
	llm.Usage

	ReusedReplies int     `json:"reused_replies,omitempty"`  // the replies that came from the reply cache
	ReuseSaved    float64 `json:"reuse_saved_usd,omitempty"` // what those once cost, which is not in `cost_usd`
}

// Merge counts in the calls and tokens of more, but not its time, which may overlap with others'.
func (m *Metrics) Merge(more Metrics) {
	m.ModelCalls += more.ModelCalls
	m.ToolCalls += more.ToolCalls
	m.ToolErrors += more.ToolErrors
	m.Add(more.Usage)
	m.ReusedReplies += more.ReusedReplies
	m.ReuseSaved += more.ReuseSaved
}

// Count takes an event in.
func (m *Metrics) Count(e journal.Event) {
	switch e.Type {
	case journal.ModelReply, journal.ModelWaste, journal.Embedded:
		reply, _ := journal.Payload[llm.Reply](e) // a damaged reply is reported by whoever needs its message
		m.countReply(reply.Usage, reply.Reused)
	case journal.Compact:
		if state, _ := journal.Payload[agent.Compacted](e); state.Usage != (llm.Usage{}) || state.Reused != nil { // a model wrote a summary
			m.countReply(state.Usage, state.Reused)
		}
	case journal.ToolEnd:
		m.ToolCalls++
		if e.Status != fault.Success {
			m.ToolErrors++
		}
	}
}

func (m *Metrics) countReply(usage llm.Usage, reused *llm.Original) {
	if reused != nil {
		m.ReusedReplies++
		m.ReuseSaved += reused.Usage.Cost
		return
	}
	m.ModelCalls++
	m.Add(usage)
}
