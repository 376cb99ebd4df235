package recipetest

import (
	"context"
	"maps"
	"path"
	"slices"

	"praison/internal/flow"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/yamldoc"
)

// readAnswers reads what a person says at each step that asks: one answer, or a list of them.
func readAnswers(n yamldoc.Node) map[string][]yamldoc.Node {
	answers := map[string][]yamldoc.Node{}
	for _, entry := range n.Entries() {
		answers[entry.Key()] = entry.List()
		if !entry.IsList() {
			answers[entry.Key()] = []yamldoc.Node{entry}
		}
		for _, answer := range answers[entry.Key()] {
			answer.Text() // reports one that is no text
		}
	}
	return answers
}

// Ask implements guard.User. With no answer left for the step, nobody is there.
func (w *world) Ask(ctx context.Context, _ string, _ []string) (string, error) {
	step := path.Base(flow.WithoutRounds(journal.Where(ctx).Step))
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.asked[step] == len(w.answers[step]) {
		return "", guard.ErrNobody
	}
	if w.asked == nil {
		w.asked = map[string]int{}
	}
	w.asked[step]++
	return w.answers[step][w.asked[step]-1].Text(), nil
}

// Approve implements guard.User.
func (w *world) Approve(ctx context.Context, action string) (bool, error) {
	answer, err := w.Ask(ctx, action, nil)
	return answer == "yes", err
}

// unusedAnswers fails a case whose run did not ask all that it expects, as when an approval was taken out.
func (w *world) unusedAnswers() (failures []Failure) {
	for _, step := range slices.Sorted(maps.Keys(w.answers)) {
		if left := w.answers[step][w.asked[step]:]; len(left) > 0 {
			failures = append(failures, failed(left[0].Pos(), "no step named %s asked for this answer", step)...)
		}
	}
	return failures
}
