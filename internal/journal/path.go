package journal

import (
	"fmt"
	"iter"
	"strings"
)

// delegated separates a step's path from that of a task which one of its calls handed down.
const delegated = "/#"

// Delegated returns the path of the task that the call at an address hands down.
func (a Addr) Delegated() string { return fmt.Sprintf("%s%s%d.%d", a.Step, delegated, a.Round, a.Call) }

// IsDelegated reports whether a path lies in a task that a call handed down.
func IsDelegated(path string) bool { return strings.Contains(path, delegated) }

// Delegator returns the recipe's step that handed down the task at a path. Any other path is returned as it is.
func Delegator(path string) string {
	step, _, _ := strings.Cut(path, delegated)
	return step
}

// Enclosing yields a path, and then those of the rounds and steps that it lies in, innermost first.
func Enclosing(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], "/[") {
			if !yield(path[:end]) {
				return
			}
		}
	}
}
