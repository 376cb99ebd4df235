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
	OK      bool              `json:"ok"`
	RunID   string            `json:"run_id"`
	Recipe  string            `json:"recipe"`
	Status  fault.Status      `json:"status"`
	Output  *template.Value   `json:"output"` // nil unless the last step was reached
	Error   *string           `json:"error"`
	Steps   []flow.StepResult `json:"steps"`
	Metrics Metrics           `json:"metrics"`
	Changes []changes.File    `json:"changes,omitempty"` // of the whole run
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

// Waiting says why a run cannot go on until somebody else acts.
type Waiting struct {
	For      string         `json:"for"`
	Command  string         `json:"command,omitempty"`  // the one that goes on; whoever started the run fills it in
	Question *flow.Question `json:"question,omitempty"` // if it waits for a person
}

// Metrics is what one attempt at a run consumed. It is also the data of a journal.RunEnd event.
type Metrics struct {
	Seconds    float64 `json:"duration_sec"`
	ModelCalls int     `json:"model_calls"`
	ToolCalls  int     `json:"tool_calls"`
	ToolErrors int     `json:"tool_errors"`
	llm.Usage

	// Replies from the cache are no model calls, and what they once cost is not in Usage.
	ReusedReplies int     `json:"reused_replies,omitempty"`
	ReuseSaved    float64 `json:"reuse_saved_usd,omitempty"`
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
