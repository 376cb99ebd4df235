package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"praison/internal/bot/bottest"
)

func TestBotWebhook(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		fails := func(want string) {
			t.Helper()
			cmd := b.command()
			if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 3 || !strings.Contains(string(output), want) {
				t.Errorf("exit %d: %s", cmd.ProcessState.ExitCode(), output)
			}
		}
		b.RefuseWebhook("Webhook can be set up only on ports 80, 88, 443 or 8443", "Failed to resolve host: Temporary failure in name resolution")
		b.configure("gateway: {port: 0}", "webhook_url: 'https://bot.example/hooks/telegram'")
		fails("only on ports")
		b.start()
		b.awaitHealth(http.StatusOK)
		b.tell(ann, "hello")
		b.Repeat()
		if wrong, right, again := b.PostWebhook(b.gateway(), "guess"), b.PostWebhook(b.gateway(), ""), b.PostWebhook(b.gateway(), ""); wrong != 401 || right != 200 || again != 200 {
			t.Errorf("the statuses are %d, %d and %d", wrong, right, again)
		}
		b.expect(b.DM(ann), "^echo hello$")

		// A second deployment that polls leaves the webhook alone.
		first := b.home
		b.home = t.TempDir()
		b.configure("", "")
		fails("/deleteWebhook")
		b.home = first
		b.tell(ann, "history")
		b.PostWebhook(b.gateway(), "")
		b.expect(b.DM(ann), "^hello,history$")
	}, "telegram")
}

func (b *servedBot) askBasicGroup(text, pattern string) {
	b.t.Helper()
	b.Say(bottest.Said{User: ann, Group: bottest.BasicGroup, Text: text, Mention: true})
	b.expect(b.Group(bottest.BasicGroup), pattern)
}

func TestBotFollowsAGroupThatBecomesASupergroup(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.Unlimit()
		b.serve("workspace_dir: work", fmt.Sprintf("allowed_users: '*', allowed_channels: [%q]", b.Group(bottest.BasicGroup)))
		b.askBasicGroup(`call store_memory {"content": "we like tea"}`, "Stored")
		b.askBasicGroup(`call write_file {"path": "a.txt", "content": "our file"}`, "result: [^E]")
		b.askBasicGroup(`call schedule_add {"name": "tea", "schedule": "every 2 hours", "message": "tea time"}`, "Saved")
		b.askBasicGroup("/new", "new conversation")
		b.Say(bottest.Said{User: ann, Group: bottest.BasicGroup, Text: "hold a, then before", Mention: true})
		b.awaitRequests(7)
		b.Upgrade(true)
		b.Say(bottest.Said{User: ann, Group: bottest.BasicGroup, Text: "history", Mention: true})
		b.AwaitAcknowledged()
		b.release("a")
		b.expect(b.Group(bottest.BasicGroup), "^echo before$")
		b.expect(b.Group(bottest.BasicGroup), "^hold a, then before,history$")

		b.stop(os.Interrupt)
		b.sql(`UPDATE schedules SET next = next - 3 * 3600000`)
		b.start()
		b.expect(b.Group(bottest.BasicGroup), "^echo tea time$")
		b.askBasicGroup(`call search_memory {"query": "tea"}`, "we like tea")
		b.askBasicGroup(`call read_file {"path": "a.txt"}`, "our file")
		b.askBasicGroup(`call schedule_remove {"name": "tea"}`, "Removed")
	}, "telegram")
}

func TestBotLearnsOfASupergroupFromARefusedReply(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.Unlimit()
		b.serve("", "")
		fill := func(when, hours string) {
			b.askBasicGroup(`call store_memory {"content": "tea `+when+`"}`, "Stored")
			b.askBasicGroup(`call todo_add {"task": "milk `+when+`"}`, "result")
			b.askBasicGroup(`call schedule_add {"name": "tea", "schedule": "every `+hours+` hours", "message": "`+when+`"}`, "Saved")
		}
		fill("before", "2")
		b.Upgrade(false)
		fill("after", "9")
		b.stop(os.Interrupt)
		b.sql(`UPDATE schedules SET next = next - 3 * 3600000`)
		b.start()
		b.expect(b.Group(bottest.BasicGroup), "^echo before$")
		b.askBasicGroup(`call search_memory {"query": "tea"}`, "tea before.*tea after")
		b.askBasicGroup("call todo_list {}", "milk after.*milk before")
		b.askBasicGroup(`call schedule_remove {"name": "tea (1)"}`, "Removed")
	}, "telegram")
}
