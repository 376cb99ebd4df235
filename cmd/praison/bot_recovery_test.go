package main

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"praison/internal/bot/bottest"
)

func TestBotAnswersOnceAfterACrash(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.tell(ann, "before")
		b.tell(ann, `hold a, then call todo_add {"task": "buy milk"}`)
		b.tell(ann, "queued")
		b.expect(b.DM(ann), "^echo before$")
		b.awaitRequests(3)
		b.AwaitAcknowledged()
		b.stop(os.Kill)

		b.tell(ann, "meanwhile")
		b.release("a")
		b.start()
		b.expect(b.DM(ann), "^result: ")
		b.expect(b.DM(ann), "^echo queued$")
		b.expect(b.DM(ann), "^echo meanwhile$")
		b.Repeat()
		b.ask(ann, "history", "^before,hold[^,]*,[^,]*,queued,meanwhile,history$")
		if todos := b.ask(ann, "call todo_list {}", "milk").Text; strings.Count(todos, "milk") != 1 {
			t.Errorf("the call was made again: %s", todos)
		}
	})
}

func TestBotFinishesAReplyAfterACrash(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.Fail(0, http.StatusBadGateway, http.StatusBadGateway)
		first, second := strings.Repeat("a", 1999), strings.Repeat("b", 1999)
		if b.platform() == "telegram" {
			first += first
		}
		b.ask(ann, "say "+strconv.Quote(first+"\n\n"+second), "^a+$")
		b.AwaitFailures(1)
		b.stop(os.Kill)
		b.start()
		b.expect(b.DM(ann), "^b+$")
		if asked := b.model.Stats().Requests; asked != 1 {
			t.Errorf("the model was asked %d times", asked)
		}
	})
}

func TestBotPostsOnceWhatItNeverHeardWasPosted(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		again := func(chat, pattern string) {
			if b.platform() == "telegram" { // which lets no bot read a chat
				b.expect(chat, pattern)
			}
		}
		b.serve("", "")
		b.ask(ann, "first", "^echo first$")
		b.Fail(bottest.NoResponse)
		b.ask(ann, "cut off", "^echo cut off$")
		b.PassMinutes()
		b.Drop()
		again(b.DM(ann), "^echo cut off$")
		b.ask(ann, "next", "^echo next$")

		b.Fail(bottest.NoResponse)
		thread := b.askGroup(ann, 1, "", "killed", "^echo killed$").Thread
		b.stop(os.Kill)
		b.PassMinutes()
		b.start()
		again(b.Group(1), "^echo killed$")
		b.askGroup(ann, 1, thread, "same", "^echo same$")

		b.Fail(http.StatusBadGateway) // an earlier reply with the same text is not this one
		b.askGroup(ann, 1, thread, "same", "^echo same$")
	})
}

func TestBotThatMayNotReadAChatLosesNoReply(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.HideHistory()
		b.Fail(bottest.NoResponse)
		b.ask(ann, "cut off", "^echo cut off$")
		b.Drop()
		if b.platform() == "slack" { // Discord knows the nonce
			if b.expect(b.DM(ann), "^echo cut off$"); !strings.Contains(b.log(), "may show twice: Slack refused: missing_scope") {
				t.Error("the owner is not told")
			}
		}
		b.ask(ann, "next", "^echo next$")
	}, "slack", "discord")
}

func TestBotCatchesUpPastAMessageOfANewKind(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.ask(ann, "before", "^echo before$")
		b.stop(os.Interrupt)
		b.Say(bottest.Said{User: ann, With: `{"author": {"id": "7", "bot": true}, "components": [{"type": 99}]}`})
		b.tell(ann, "meanwhile")
		b.start()
		b.expect(b.DM(ann), "^echo meanwhile$")
	}, "discord")
}

// TestBotOpensAStoreOfFormat1 has a sample that is never written again: a new format gets a new one.
func TestBotOpensAStoreOfFormat1(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		sample, err := os.ReadFile("testdata/bot/store.v1.sql")
		if err != nil {
			t.Fatal(err)
		}
		b.sql(string(sample))
		b.serve("", "")
		b.expect(b.DM(ann), "^the second part$")
		b.expect(b.DM(ann), "^echo unanswered.*has a photo")
		b.expect(b.DM(ann), "^echo tea time$")
		b.ask(ann, "history", "^earlier,unanswered.*,tea time,history$")
		b.ask(ann, `call search_memory {"query": "北京 cafe"}`, "Café in 北京")
		b.ask(ann, "call todo_list {}", `todo 1 \[pending, high priority, home\]: buy milk`)
		b.ask(ann, "call schedule_list {}", `"tea": every 87600h.*"morning": cron "0 9 \* \* \*", next at Fri 2100-01-01 09:00:00 CET`)
	}, "telegram")
}

func TestBotReconnectsAndWaits(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("gateway: {port: 0}", "")
		b.awaitHealth(http.StatusOK)
		b.Drop()
		b.ask(ann, "while it is away", "^echo while it is away$")
		b.awaitHealth(http.StatusOK)

		b.Fail(http.StatusTooManyRequests)
		b.tell(ann, "slowly")
		b.AwaitFailures(0)
		b.ask(bob, "another chat", "another chat")
		b.expect(b.DM(ann), "^echo slowly$")

		b.Fail(http.StatusForbidden) // a chat that refuses a reply does not hold up the next
		b.tell(bob, "refused")
		b.ask(bob, "next", "^echo next$")

		second := b.command()
		b.configure("", "")
		if output, _ := second.CombinedOutput(); !strings.Contains(string(output), "already running") {
			t.Errorf("a second process said: %s", output)
		}
	})
}

func TestBotFiresSchedulesOnceAfterDowntime(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		again := `call schedule_add {"name": "again", "schedule": "in 1 second"}`
		thread := b.askGroup(ann, 1, "", `call schedule_add {"name": "tea", "schedule": "in 1 hour", "message": `+strconv.Quote(again)+`}`, "Saved").Thread
		b.stop(os.Interrupt)
		b.sql(`UPDATE schedules SET next = next - 2 * 3600000`)
		b.start()
		if post := b.expect(b.Group(1), "cannot add schedules"); post.Thread != thread {
			t.Errorf("the schedule fired into thread %q", post.Thread)
		}
		b.stop(os.Interrupt)
		b.start()
		b.askGroup(ann, 1, thread, "call schedule_list {}", "no schedules")
	})
}
