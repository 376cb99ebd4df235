// Package agent runs one agent on one task: model, tools, model, answer.
// Recipes, rows, bots and delegated tasks all use this loop, which takes a history and returns a longer one.
package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"praison/internal/journal"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/tools"
)

// DefaultMaxIter is how many model calls a task may take, unless its agent says otherwise.
const DefaultMaxIter = 25

// Agent is a model with its instructions and its tools.
type Agent struct {
	Name       string
	Role       string // how other agents know it
	System     string
	Persona    []Part // if set, what the author wrote of System
	Model      llm.Model
	Tools      []*tools.Tool
	Knowledge  tools.Knowledge
	Coworkers  []*Agent // whom delegate_task hands work to; with none, to a copy of this agent
	MaxIter    int
	MaxTime    time.Duration // for one task; 0 is no limit
	Compaction recipe.Compaction
	Approval   *Approval // nil if no call needs it
	ToolSearch *bool     // if set, whether it searches for its tools, however many they are
}

// Task is one piece of work.
type Task struct {
	Step       string        // its path in the journal
	History    []llm.Message // the conversation so far, without the system message
	Prompt     string
	Parts      []Part // if set, what the author and the world wrote of Prompt
	Images     []tools.Image
	ToolChoice string
	Schema     json.RawMessage // asks for a JSON answer; Check holds the answer to it
	Shared     []llm.Prefix    // the starts of its prompt that other tasks have too

	// Check, if set, returns the answer as it is to be kept, or a Rejection that goes back to the model
	// up to MaxRetries times. Any other error ends the task.
	Check func(ctx context.Context, answer string) (string, error)
	// Verify, if set, tests the work itself before anything else is asked of an answer. Its errors are those of Check.
	Verify          func(ctx context.Context) error
	MaxRetries      int
	Live            bool // its requests cannot wait for a batch service
	AllowToolErrors bool // accept an answer although no tool could work
}

// Rejection is a check's reason for sending an answer back.
type Rejection string

func (r Rejection) Error() string { return string(r) }

// Feedback is a person's reason for sending an answer back. Unlike a Rejection, it uses up no attempt.
type Feedback string

func (f Feedback) Error() string { return string(f) }

// Outcome is how a task ended: with an answer, or with a question for the user of a chat.
type Outcome struct {
	Answer   string
	Question *tools.Question
	History  []llm.Message // each call in it has its result, so the conversation can go on
}

// Loop takes tasks through the agent loop. The agents of a run share one.
type Loop struct {
	Tools   *tools.Run
	Journal *journal.Journal
	OnText  func(step, delta string) // if set, gets the model's text as it streams
}

// SystemPrompt joins the parts of a persona. It is short, because every request pays for it.
func SystemPrompt(role, goal, instructions string) string {
	var lines []string
	if role = strings.TrimSpace(role); role != "" {
		lines = append(lines, "You are "+strings.TrimSuffix(role, ".")+".")
	}
	if instructions = strings.TrimSpace(instructions); instructions != "" {
		lines = append(lines, instructions)
	}
	if goal = strings.TrimSpace(goal); goal != "" {
		lines = append(lines, "Your goal: "+goal)
	}
	return strings.Join(lines, "\n")
}

// withInstructions adds to a system prompt what the tools' makers say about using them.
func withInstructions(system string, offered []*tools.Tool) string {
	var parts []string
	if system != "" {
		parts = append(parts, system)
	}
	for _, tool := range offered {
		if tool.Instructions != "" && !slices.Contains(parts, tool.Instructions) {
			parts = append(parts, tool.Instructions)
		}
	}
	return strings.Join(parts, "\n\n")
}

// specsOf returns tools as a model sees them.
func specsOf(list []*tools.Tool) []llm.ToolSpec {
	var specs []llm.ToolSpec
	for _, tool := range list {
		specs = append(specs, spec(tool))
	}
	return specs
}

func spec(tool *tools.Tool) llm.ToolSpec {
	return llm.ToolSpec{Name: tool.Name, Description: tool.Description, Schema: tool.Schema()}
}
