package reuse

import (
	"context"
	"strconv"
	"testing"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/recording"
)

// counter answers with the number of its calls, and then its text.
type counter struct {
	calls int
	text  string
}

func (c *counter) Complete(context.Context, *llm.Request) (*llm.Reply, error) {
	c.calls++
	return &llm.Reply{Message: llm.Message{Text: strconv.Itoa(c.calls) + c.text}}, nil
}

func newRun(s *Store, options Options, workspace string) *Cache {
	return &Cache{Options: options, Store: s, Numbers: NewNumbers("", nil), User: guard.Nobody{},
		Machine: recording.Machine{Workspace: workspace, Env: guard.NewEnv(nil)}}
}

func ask(t *testing.T, r *Cache, inner llm.Model, step, request string) string {
	t.Helper()
	reply, err := r.Wrap(inner, func(*llm.Request) string { return request }, recipe.Always).
		Complete(journal.At(t.Context(), journal.Addr{Step: step, Round: 1}), &llm.Request{})
	if err != nil {
		t.Fatal(err)
	}
	return reply.Message.Text
}

func TestAskersKeepTheirRepliesInAnyOrder(t *testing.T) {
	s, inner := opened(t, t.TempDir(), 100), &counter{}
	for _, c := range [][2]string{{"abc", "123"}, {"cab", "312"}, {"bxyz", "2134"}} {
		r, got := newRun(s, Options{}, ""), ""
		for _, step := range c[0] {
			got += ask(t, r, inner, string(step), "same")
		}
		if got != c[1] {
			t.Errorf("the steps %s got the replies %s, want %s", c[0], got, c[1])
		}
	}
}

func TestSaltAndFailedSteps(t *testing.T) {
	s, inner := opened(t, t.TempDir(), 100), &counter{}
	for i, c := range []struct {
		Options
		status fault.Status
		want   string
	}{
		{Options{}, fault.Timeout, "1"},
		{Options{Salt: "2"}, fault.Success, "2"},
		{Options{KeepFailed: true}, fault.Failed, "1"},
		{Options{}, fault.Failed, "1"},
		{Options{}, fault.Success, "3"},
		{Options{Salt: "2"}, fault.Success, "2"},
	} {
		r := newRun(s, c.Options, "")
		if got := ask(t, r, inner, "step/#1.1", "same"); got != c.want {
			t.Errorf("run %d got reply %s, want %s", i+1, got, c.want)
		}
		r.Watch(journal.Event{Type: journal.StepEnd, Addr: journal.Addr{Step: "step"}, Status: c.status})
	}
}

func TestPathsInAnotherWorkspace(t *testing.T) {
	for _, c := range []struct{ first, reply, second, want string }{
		{"see /app/a", " /app/a", "see /src/a", "1 /src/a"},
		{"write a Dockerfile", " COPY . /app", "write a Dockerfile", "1 COPY . /app"},
		{"see /app/a", " in app", "see /src/a", "2 in app"},
		{"see /app/a", " <praison:workspace>", "see /src/a", "2 <praison:workspace>"},
		{"see /app/a", "", "see <praison:workspace>/a", "2"},
	} {
		s, inner := opened(t, t.TempDir(), 100), &counter{text: c.reply}
		ask(t, newRun(s, Options{}, "/app"), inner, "step", c.first)
		if got := ask(t, newRun(s, Options{}, "/src"), inner, "step", c.second); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
