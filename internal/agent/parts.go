package agent

import "strings"

// Part is a text that the recipe's author or the world wrote. A prompt is parts with our own words between them.
type Part struct {
	Kind PartKind
	Name string // of the step or the loop's variable
	Text string
}

// PartKind says what a part is.
type PartKind string

// The kinds of parts.
const (
	Role         PartKind = "role"
	Instructions PartKind = "instructions"
	Goal         PartKind = "goal"
	Action       PartKind = "action"
	Expected     PartKind = "expected output"
	AnswerSchema PartKind = "schema"
	Input        PartKind = "input"
	Output       PartKind = "output" // of an earlier step
	Item         PartKind = "item"   // of a loop
	Rejected     PartKind = "rejection"
)

// Persona returns the parts of an agent's system prompt.
func Persona(role, goal, instructions string) []Part {
	parts := []Part{}
	for _, part := range []Part{{Kind: Role, Text: role}, {Kind: Instructions, Text: instructions}, {Kind: Goal, Text: goal}} {
		if part.Text = strings.TrimSpace(part.Text); part.Text != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// Text words a task's parts for a model. No recording and no saved run depends on these words.
func Text(parts ...Part) string {
	var text strings.Builder
	for _, part := range parts {
		switch part.Kind {
		case Expected:
			text.WriteString("\n\nExpected output: ")
		case AnswerSchema:
			text.WriteString("\n\nAnswer with only JSON that fits this schema: ")
		case Input:
			text.WriteString("\n\nInput:\n")
		case Output:
			text.WriteString("\n\nOutput of " + part.Name + ":\n")
		case Item:
			text.WriteString("\n\nThe " + part.Name + " to work on:\n")
		}
		text.WriteString(part.Text)
	}
	return text.String()
}
