package report

import (
	"cmp"
	"os"
	"slices"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/runner"
)

// Why says why the latest attempt at a run called the model.
type Why struct {
	ID      string   `json:"run_id"`
	Against string   `json:"compared_with,omitempty"` // the run before; the same run, if it had an earlier attempt
	Calls   []*Cause `json:"calls"`
}

// Cause is a step that called the model, and what differed from last time.
type Cause struct {
	Row        int      `json:"row,omitempty"`
	Step       string   `json:"step"`
	ModelCalls int      `json:"model_calls"`
	Reasons    []string `json:"reasons"`

	stale     []string // as comparison has it
	otherwise string   // the reason if nothing differs
}

// Explain compares the latest attempt at a run with its earlier ones, and with the run of the same recipe before it.
// With a row above 0 it explains only that row.
func Explain(runs journal.Runs, id string, row int) (*Why, error) {
	if row > 0 {
		if _, err := Read(runs, id, row); err != nil {
			return nil, err
		}
	}
	why, attempts := &Why{ID: id, Calls: []*Cause{}}, 0
	err := eachEvent(runs, id, func(e journal.Event) {
		if e.Type == journal.RunStart {
			attempts++
		}
	})
	if err != nil {
		return nil, err
	}
	then := &traces{byKey: map[string]*trace{}, byRow: map[int]*trace{}}
	if why.Against, err = runBefore(runs, id); err == nil && why.Against != "" {
		err = eachEvent(runs, why.Against, then.take)
	}
	if err != nil {
		return nil, err
	}
	if attempts > 1 {
		why.Against = id
	}
	rows := map[int]*comparison{}
	err = eachEvent(runs, id, func(e journal.Event) {
		if e.Type == journal.RunStart {
			attempts--
		}
		switch {
		case attempts > 0:
			then.take(e)
		case row > 0 && e.Row != row:
		case e.Type == journal.RunInput:
			rows[e.Row] = compare(then, e, why.Against != "")
		case rows[e.Row] == nil:
		case e.Type == journal.RunEnd:
			delete(rows, e.Row)
		default:
			if cause := rows[e.Row].take(e); cause != nil {
				why.Calls = append(why.Calls, cause)
			}
		}
	})
	slices.SortStableFunc(why.Calls, func(a, b *Cause) int { return a.Row - b.Row })
	for _, cause := range why.Calls {
		cause.settle()
	}
	return why, err
}

func eachEvent(runs journal.Runs, id string, take func(journal.Event)) error {
	file, err := os.Open(runs.Path(id))
	if err != nil {
		return err
	}
	defer file.Close()
	for line, err := range journal.Scan(file, file.Name()) {
		if err != nil {
			return err
		}
		take(line.Event)
	}
	return nil
}

// runBefore returns the newest earlier run of the same recipe and kind, from the same workspace if there is one.
func runBefore(runs journal.Runs, id string) (before string, err error) {
	first, _ := runs.First(id)
	own := payload[runner.Start](first)
	if own.Replay {
		return "", fault.New(fault.Invalid, "run %s is a replay, so it called no model", id)
	}
	ids, err := runs.IDs()
	for _, other := range ids[slices.Index(ids, id)+1:] {
		first, _ := runs.First(other)
		if start := payload[runner.Start](first); start.Recipe == own.Recipe && start.Batch == own.Batch && !start.Replay {
			before = cmp.Or(before, other)
			if start.Workspace == own.Workspace {
				return other, err
			}
		}
	}
	return before, err
}
