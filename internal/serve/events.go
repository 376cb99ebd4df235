package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"praison/internal/journal"
)

// lastEventID returns the number of the last event that a client has, or -1.
func lastEventID(r *http.Request) (int, error) {
	text := r.Header.Get("Last-Event-ID")
	if text == "" {
		return -1, nil
	}
	seen, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, invalid("Last-Event-ID must be the id of an event")
	}
	return int(seen), nil
}

// eventStream makes PraisonAI's server-sent events out of a run's journal.
// They are numbered by their order there, so each has the same id for every client and after a restart.
type eventStream struct {
	journal string // its path
	offset  int64  // up to which that is read
	count   int    // of the events so far
	seen    int    // the id up to which the client has them
	unsent  []byte
}

func (e *eventStream) add(name string, data object) {
	e.unsent = fmt.Appendf(e.unsent, "event: %s\ndata: %s\n", name, journal.Marshal(data))
}

func (e *eventStream) addNumbered(name string, data object) {
	if e.count > e.seen {
		e.unsent = fmt.Appendf(e.unsent, "id: %d\n", e.count)
		e.add(name, data)
	}
	e.count++
}

// catchUp adds what the journal has gained.
func (e *eventStream) catchUp() error {
	file, err := os.Open(e.journal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the run has not begun
	} else if err != nil {
		return err
	}
	defer file.Close()
	from := e.offset
	for line, err := range journal.Scan(io.NewSectionReader(file, from, math.MaxInt64-from), e.journal) {
		if err != nil {
			return err
		}
		e.offset = from + line.End
		message := describe(line.Event)
		if line.Type == journal.StepEnd {
			message = line.Step + ": " + string(line.Status)
		}
		if message != "" {
			e.addNumbered("progress", object{"type": line.Type, "step": line.Step, "message": message})
		}
	}
	return nil
}

// finish adds the events that tell how a run stands. They have no id, so that a client that comes back always gets them.
func (e *eventStream) finish(id string, outcome outcome) {
	if output := outcome.get("output").Raw; output != "null" {
		e.add("output", object{"output": json.RawMessage(output)})
	}
	if outcome.get("ok").Bool() {
		e.add("completed", object{"run_id": id, "status": outcome.status(), "duration_sec": outcome.get("metrics.duration_sec").Num})
		return
	}
	data := object{"run_id": id, "code": outcome.status(), "message": outcome.get("error").Str}
	if waiting := outcome.get("waiting"); waiting.Exists() {
		data["waiting"] = json.RawMessage(waiting.Raw)
	}
	e.add("error", data)
}

// stream sends a job's events after the one numbered seen, until the job ends or the client leaves. The job never waits for it.
func (s *Service) stream(w http.ResponseWriter, r *http.Request, j *job, seen int) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	events := &eventStream{seen: seen}
	if j.id != "" {
		events.journal = s.runs.Path(j.id)
		w.Header().Set("Location", runPath(j.id))
	}
	events.addNumbered("started", object{"run_id": j.id, "recipe": j.recipe.name})
	for over := false; ; events.unsent = nil {
		grown := j.nextEvent()
		if err := events.catchUp(); err != nil {
			s.Notify("a run's events cannot be read: " + err.Error())
			events.add("error", object{"run_id": j.id, "code": "server_error", "message": "the run's events cannot be read"})
			over = true
		} else if over {
			events.finish(j.id, j.outcome)
		}
		if send(w, events.unsent) != nil || over {
			return
		}
		select {
		case <-grown:
		case <-j.done:
			over = true
		case <-time.After(heartbeat):
			if send(w, []byte(":\n\n")) != nil { // a comment, which keeps a proxy from closing the connection
				return
			}
		case <-r.Context().Done():
			return
		}
	}
}
