package main

import (
	"os"
	"path/filepath"
	"testing"

	"praison/internal/bot/bottest"
)

func TestBotAsksARecipesQuestionAndApprovesItsCallOnce(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		if err := os.Mkdir(filepath.Join(b.dir, "press"), 0o700); err != nil {
			t.Fatal(err)
		}
		b.write("press/agents.yaml", `
agents: {clerk: {tools: [todo_list], approval: true}}
steps:
  - {agent: clerk, action: "call todo_list {}"}
  - {ask: "Publish?", choices: [now, never]}
`)
		b.serve("agent: {tools: [./press]}\nauto_approve_tools: false", "")
		chat := b.Group(1)
		b.Press(ann, b.askGroup(ann, 1, "", "call press {}", "Approve this call.*press"), "Approve")
		b.Press(ann, b.withButtons(chat), "Approve")
		question := b.withButtons(chat)
		if question.Buttons[0].Label != "now" {
			t.Fatalf("after two approvals came %+v", question)
		}
		b.stop(os.Interrupt)
		b.start()
		b.Press(ann, question, "never")
		b.expect(chat, "^echo never.*has not seen.*never$")
		b.AwaitAcknowledged()
	})
}

// withButtons reads a chat's next two posts, which may come in either order: the note of an approval, and one with buttons.
func (b *servedBot) withButtons(chat string) bottest.Post {
	first, second := b.Next(chat), b.Next(chat)
	if first.Buttons != nil {
		return first
	}
	return second
}
