package recording

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"praison/internal/agent"
	"praison/internal/llm"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// window is how many bytes of each side a diff shows.
const window = 160

// compare returns the first thing that the author or the world changed in a round's request, or nil.
// guarded says that a guardrail judged the round before, so that the reason for a rejection is the author's.
func compare(then, now agent.Authored, round int, guarded bool) *agent.Difference {
	if round <= 1 {
		return now.DifferenceFrom(then)
	}
	left := then.Messages
	for _, message := range now.Messages {
		var recorded agent.AuthoredMessage
		if i := slices.IndexFunc(left, func(m agent.AuthoredMessage) bool { return m.Role == message.Role }); i >= 0 {
			recorded, left = left[i], left[i+1:]
		}
		switch {
		case message.Role == llm.Tool && !sameResult(recorded, message):
			return &agent.Difference{What: "the result of " + message.Tool, Then: recorded.Text, Now: message.Text}
		case message.Role == llm.User && guarded && !message.Ours && recorded.Text != message.Text:
			return &agent.Difference{What: "the guardrail's reason", Then: recorded.Text, Now: message.Text}
		}
	}
	return nil
}

func sameResult(then, now agent.AuthoredMessage) bool {
	switch {
	case then.Text == now.Text:
		return true
	case now.Ours:
		return then.IsError() == now.IsError()
	case then.Tool != "":
		return false
	}
	// A result without its tool's name is as the model read it: with our notes, and perhaps cut.
	data := func(text string) string { return strings.Trim(oldNotes().ReplaceAllString(text, ""), "\n") }
	if cut := oldCut().FindStringIndex(then.Text); cut != nil {
		return strings.HasPrefix(data(now.Text), data(then.Text[:cut[0]]))
	}
	return data(then.Text) == data(now.Text)
}

// The notes that 8cc10be put among a tool's data. Later recordings hold none, so the list never grows.
var (
	oldCut = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\n(\[Cut at byte \d+ of \d+\. For the rest, .*\])(\n\[image \w+\])*$`)
	})
	oldNotes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(` + strings.Join([]string{
			`\[The first \d+ (of \d+ entries|of \d+ files|matches; there are more)\..*\]`, `\[\d+ paths? could not be read\.\]`,
			`No matches\.( What \.gitignore names .*)?`, `\[No file fits the glob\. .*\]`, `The folder is empty\.`, `\[.* is empty\.\]`,
			`\[.*, and this is only lines \d+ to \d+\. .*\]`, `\[This is only the first \d+ MiB of line \d+\.\]`,
			`\[.* is not valid UTF-8, so .*\]`, `.* is a binary file \(.*\), so it is not shown\.`, `.* is an image \(image/.*\)\.`,
			`The todo list is empty\.`, `No todo matches\.`, `There are no (skills|schedules)\.`, `No stored \w+ matches\. Other words may, .*`,
			`The skill's other files, which skill_view (?s:.*)`, `sandbox: .*`,
		}, "|") + `)$\n?`)
	})
)

// diff shows two texts from a little before the place where they differ.
func diff(then, now string) string {
	same := plaintext.CommonPrefix(then, now)
	start := plaintext.Boundary(same, max(len(same)-window/2, strings.LastIndexByte(same, '\n')+1))
	show := func(text string) string {
		return strings.ToValidUTF8(strings.ReplaceAll(tools.Clip(text[start:], window), "\n", `\n`), "")
	}
	return "\n- " + show(then) + "\n+ " + show(now)
}
