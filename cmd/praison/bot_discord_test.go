package main

import (
	"os"
	"testing"
	"time"

	"praison/internal/bot/bottest"
)

func TestBotResumesItsDiscordSession(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.ask(ann, "first", "^echo first$")
		// Each group is new to the bot, so only a resumed session can bring its message.
		b.Drop()
		b.askGroup(ann, 1, "", "dropped", "^echo dropped$")
		b.Interrupt("reconnect")
		b.askGroup(ann, 2, "", "reconnect", "^echo reconnect$")
		b.Heartbeat(500 * time.Millisecond)
		b.Interrupt("going away")
		b.askGroup(ann, 3, "", "going away", "^echo going away$")
		b.Interrupt("go silent")
		b.askGroup(ann, 4, "", "silent", "^echo silent$")
	}, "discord")
}

func TestBotCatchesUpWhenDiscordEndsItsSession(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.ask(ann, "first", "^echo first$")
		for _, how := range []string{"invalidate", "time out"} {
			b.Interrupt(how)
			b.ask(ann, how, "^echo "+how+"$")
		}
	}, "discord")
}

func TestBotHearsAMentionOfItsRole(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		mention := func(role string) {
			b.Say(bottest.Said{User: ann, Group: 1, Text: "<@&" + role + "> /ask hello", With: `{"mention_roles": ["` + role + `"]}`})
		}
		b.serve("", "")
		mention(bottest.TeamRole)
		mention(bottest.BotRole)
		b.expect(b.Group(1), "mentions my role instead of me")
		b.stop(os.Interrupt)
		b.serve("", "group_policy: command_only")
		mention(bottest.BotRole)
		b.expect(b.Group(1), "^echo hello$")
	}, "discord")
}

func TestBotReadsAReplyToAMessageOfANewKind(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.Say(bottest.Said{User: ann, Text: "what is that?", With: `{"type": 19, "referenced_message": {"id": "1", "components": [{"type": 99}]}}`})
		b.expect(b.DM(ann), "^echo what is that.*a quoted message")
	}, "discord")
}
