package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"praison/internal/bot/bottest"
)

func TestBotNeedsNoFileAndTellsStrangersTheirID(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		prefix := strings.ToUpper(b.platform())
		b.env = []string{prefix + "_BOT_TOKEN=" + bottest.Token, prefix + "_API_URL=" + b.URL, prefix + "_ALLOWED_USERS=" + b.User(ann),
			"SLACK_APP_TOKEN=" + bottest.AppToken}
		b.start()
		b.ask(stranger, "hello", "not allowed.*"+b.User(stranger))
		b.tell(stranger, "hello again") // a stranger cannot make the bot flood
		b.ask(ann, "a < b && c", "^echo a < b && c$")
		b.AwaitTyping(b.DM(ann))
		b.AwaitAcknowledged()
		if b.model.Stats().Requests != 1 || !strings.Contains(b.log(), prefix+"_ALLOWED_USERS=") || !strings.Contains(b.log(), b.User(stranger)) {
			t.Error("the model saw the stranger, or the log does not say how to add them")
		}
	})
}

func TestBotRefusesAWrongToken(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.write("bot.yaml", "channels: {main: {"+strings.Replace(b.Keys(), bottest.Token, "4242:wrong-wrong-wrong", 1)+"}}")
		cmd := b.command()
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 6 || strings.Contains(string(output), "wrong-") {
			t.Errorf("exit %d: %s", cmd.ProcessState.ExitCode(), output)
		}
	})
}

func TestBotKeepsOrderWhileChatsRunSideBySide(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.tell(ann, "hold a, then first")
		b.tell(ann, "second")
		b.Repeat()
		b.ask(bob, "history", "^history$")
		b.release("a")
		b.expect(b.DM(ann), "^echo first$")
		b.expect(b.DM(ann), "^echo second$")

		b.tell(ann, "hold never, then lost")
		b.tell(ann, "next")
		b.tell(ann, "/stop")
		if replies := b.Next(b.DM(ann)).Text + b.Next(b.DM(ann)).Text; !strings.Contains(replies, "Stopped.") || !strings.Contains(replies, "echo next") {
			t.Errorf("after /stop came %q", replies)
		}
		b.ask(ann, "/stop", "Nothing is running")
		b.ask(ann, "/tools", "search_web.*skill_view\nWithout write_file")
		b.ask(ann, "/new", "new conversation")
		b.ask(ann, "history", "^history$")
	})
}

func TestBotRendersAndSplits(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		post := b.ask(ann, "say "+strconv.Quote("# Hi\n**bold** [site](https://example.com/?a=1&b=2) <b> _open `x<y` https://example.com/a|b @everyone <!everyone> <!here>"), "bold")
		want := map[string]string{"telegram": `<b>bold</b> <a href="https://example.com/?a=1&amp;b=2">site</a> &lt;b&gt; _open <code>x&lt;y</code>`,
			"slack": "*bold* <https://example.com/?a=1&amp;b=2|site> &lt;b&gt; _open `x&lt;y` <https://example.com/a%7Cb>", "discord": "**bold** [site](<https://example.com/?a=1&b=2>) <b> \\_open `x<y`"}
		if !strings.Contains(post.Raw, want[b.platform()]) {
			t.Errorf("the bot sent %q", post.Raw)
		}
		b.tell(ann, "say "+strconv.Quote(strings.Repeat("😀 ", 2000)+"\n```go\n"+strings.Repeat("a<b\n", 1500)+"```\nEND"))
		whole := ""
		for !strings.HasSuffix(whole, "END") {
			post := b.Next(b.DM(ann))
			if whole += post.Text; strings.Count(post.Raw, "```")%2 != 0 {
				t.Errorf("a fence is open in %q", post.Raw)
			}
		}
		if strings.Count(whole, "😀") != 2000 || strings.Count(whole, "a<b") != 1500 {
			t.Errorf("text was lost: %q", whole)
		}
	})
}

func TestBotInGroups(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		agents := "agents: {own: {instructions: private}, team: {instructions: public}}"
		b.serve(agents, "routing: {dm: own, group: team}")
		b.Say(bottest.Said{User: ann, Group: 1, Text: "not for the bot"})
		thread := b.askGroup(ann, 1, "", "one", "^echo one$").Thread
		b.AwaitTyping(b.Group(1))
		b.askGroup(bob, 1, thread, "history", "^one,history$")
		b.askGroup(bob, 1, "", "history", "^history$")
		b.askGroup(ann, 1, "", "who", "^public$")
		b.ask(ann, "who", "^private$")
		b.askGroup(stranger, 1, "", "hello", "not allowed")

		b.askGroup(ann, 1, "", `call store_memory {"content": "the group likes tea"}`, "result")
		b.ask(ann, `call store_memory {"content": "Ann likes rum"}`, "result")
		b.askGroup(bob, 1, "", `call search_memory {"query": "likes"}`, "^[^A]*tea[^A]*$")
		b.askGroup(ann, 2, "", `call search_memory {"query": "likes"}`, "^result: No")
		b.ask(bob, `call search_memory {"query": "likes"}`, "^result: No")

		b.stop(os.Interrupt)
		b.serve(agents, "group_policy: command_only")
		b.Say(bottest.Said{User: ann, Group: 3, Text: "only a mention", Mention: true})
		b.askGroup(ann, 3, "", "/ask this", "^echo this$")

		b.stop(os.Interrupt)
		b.serve(agents, fmt.Sprintf("group_policy: respond_all, allowed_channels: [%q], admin_users: BOB, user_allowed_commands: tools", b.Group(4)))
		b.Say(bottest.Said{User: ann, Group: 5, Text: "elsewhere", Mention: true})
		b.ask(ann, "/new", "Only an admin")
		b.ask(ann, "/tools", "^Tools")
		b.ask(bob, "/new", "new conversation")
		b.Say(bottest.Said{User: stranger, Group: 4, Text: "chatter"})
		b.Say(bottest.Said{User: ann, Group: 4, Text: "anything"})
		b.expect(b.Group(4), "^echo anything$")
	})
}

func TestBotKeepsAPrivateThreadToItself(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", fmt.Sprintf("allowed_channels: [%q]", b.Group(1)))
		private := b.PrivateThread(1)
		b.askGroup(ann, 1, private, `call store_memory {"content": "Bob's party is a surprise"}`, "Stored")
		b.askGroup(bob, 1, "", `call search_memory {"query": "party"}`, "^result: No")
		b.askGroup(ann, 1, private, `call search_memory {"query": "party"}`, "surprise")
	}, "discord")
}

func TestBotHearsAnAnonymousAdminAsTheirGroup(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		b.Say(bottest.Said{User: ann, Group: 1, Text: "hello", Mention: true,
			With: `{"from": {"id": 1087968824, "is_bot": true, "first_name": "Group"}, "sender_chat": {"id": ` + b.Group(1) + `, "title": "Team"}}`})
		b.expect(b.Group(1), "not allowed.*"+b.Group(1))
	}, "telegram")
}

func TestBotRunsAScheduleAsItsMaker(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		const add = `call schedule_add {"name": "%s", "schedule": "in 1 hour", "message": "%[1]s"}`
		first := b.askGroup(ann, 1, "", fmt.Sprintf(add, "Ann's"), "Saved").Thread
		b.askGroup(bob, 1, first, "Bob speaks last", "echo")
		second := b.askGroup(bob, 1, "", fmt.Sprintf(add, "Bob's"), "Saved").Thread
		b.askGroup(ann, 1, second, "Ann speaks last", "echo")
		b.askGroup(ann, 2, "", fmt.Sprintf(add, "elsewhere"), "Saved")
		b.stop(os.Interrupt)
		b.sql(`UPDATE schedules SET next = next - 3 * 3600000`)
		b.serve("", fmt.Sprintf("allowed_users: [ANN], allowed_channels: [%q]", b.Group(1)))
		if post := b.expect(b.Group(1), "^echo Ann's$"); post.Thread != first {
			t.Errorf("it fired into thread %q", post.Thread)
		}
		b.eventually("the other two to be passed over", func() bool { return strings.Count(b.log(), "no longer allowed") == 2 })
		b.askGroup(ann, 1, first, "verbatim", `schedule "Ann's" was due 2 hours ago`)
	}, "telegram")
}

func TestBotClarifiesWithButtons(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		long := strings.Repeat("a long choice ", 10) + "end"
		var choices []string
		for i := range 24 {
			choices = append(choices, strconv.Quote(fmt.Sprint("c", i)))
		}
		question := b.askGroup(ann, 1, "", `call clarify {"question": "Which?", "choices": ["`+long+`", `+strings.Join(choices, ",")+`]}`, "^Which.*1. "+long)
		b.stop(os.Interrupt)
		b.start()
		b.Press(bob, question, question.Buttons[0].Label)
		if post := b.expect(b.Group(1), "^echo "+long+"$"); post.Thread != question.Thread {
			t.Errorf("the answer is in thread %q", post.Thread)
		}
		b.AwaitButtonsRemoved()
		b.Press(ann, question, "2. c0")
		b.expect(b.Group(1), "no longer open")
		b.AwaitAcknowledged()
	})
}

func TestBotAsksForApproval(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		const write = `call write_file {"path": "a.txt", "content": "x"}`
		written := func() bool { return os.Remove(filepath.Join(b.dir, "work", "a.txt")) == nil }
		both := func(chat string, patterns ...string) {
			t.Helper()
			replies := b.Next(chat).Text + "\n" + b.Next(chat).Text
			for _, pattern := range patterns {
				if !regexp.MustCompile(pattern).MatchString(replies) {
					t.Fatalf("%q does not match %s", replies, pattern)
				}
			}
		}
		b.serve("workspace_dir: work\nauto_approve_tools: false", "approval_users: [BOB]")
		request := b.askGroup(ann, 1, "", write, `Approve this call.*write_file.*"a.txt"`)
		b.Press(ann, request, "Approve")
		b.expect(b.Group(1), "not among those")
		b.Press(bob, request, "Approve")
		if both(b.Group(1), "Approved", "result: "); !written() {
			t.Error("the approved call was not made")
		}
		second := b.askGroup(ann, 1, request.Thread, write, "Approve this call")
		b.Press(bob, request, "Approve")
		b.expect(b.Group(1), "no longer open")
		b.Press(bob, second, "Deny")
		both(b.Group(1), "Denied", "not approved")

		b.stop(os.Interrupt)
		b.serve("workspace_dir: work\nauto_approve_tools: false\napproval_timeout: 0.2", fmt.Sprintf("approval_channel: %q", b.Group(2)))
		if b.ask(ann, write, "not approved"); written() {
			t.Error("a call was made without approval")
		}
		b.expect(b.Group(2), "Approve this call for user .*"+b.User(ann))
	})
}

func TestBotShellRules(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		const run, auto = `call execute_command {"command": "echo $((6*7))"}`, "allow_shell: true, auto_approve_shell: true"
		b.env = []string{"PRAISON_NO_SANDBOX=true"} // the rules are the same on a machine that has none
		for _, c := range []struct{ top, channel, direct, group string }{
			{"", "allow_shell: true", "Approve", "Approve"},
			{"", auto, "42", "Approve"},
			{"gateway: {host: 127.0.0.1, port: 0}", auto + ", group_policy: mention_only", "Approve", "Approve"},
			{"", auto + ", group_policy: mention_only, auto_approve_shell_acknowledge_exposed: true", "42", "42"},
		} {
			b.home = t.TempDir()
			b.serve(c.top, c.channel)
			b.ask(ann, run, c.direct)
			b.askGroup(ann, 1, "", run, c.group)
			b.AwaitAcknowledged()
			b.stop(os.Kill)
		}
	}, "telegram")
}

func TestBotOpenToAllGivesEachChatAFolder(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("workspace_dir: work\nagent: {tools: [read_file, write_file, execute_command]}", `allowed_users: ["*"], blocklist: [BOB], rate_limit: 3`)
		b.tell(bob, "blocked")
		b.ask(ann, `call write_file {"path": "note.txt", "content": "only for Ann"}`, "result: [^E]")
		b.ask(ann, `call read_file {"path": "note.txt"}`, "only for Ann")
		found, _ := filepath.Glob(filepath.Join(b.dir, "work", "*", "note.txt"))
		if len(found) != 1 {
			t.Fatalf("the note is in %v", found)
		}
		b.ask(stranger, `call read_file {"path": "note.txt"}`, "result: Error")
		b.ask(stranger, `call read_file {"path": `+strconv.Quote(found[0])+`}`, "result: Error")
		b.ask(stranger, "/tools", "Without execute_command")
		b.ask(stranger, "fourth", "limit is 3")
	})
}

func (b *servedBot) gateway() string {
	return regexp.MustCompile(`gateway: (http://[^/]+)`).FindStringSubmatch(b.log())[1]
}

func (b *servedBot) awaitHealth(status int) {
	b.t.Helper()
	b.eventually("/healthz to be "+http.StatusText(status), func() bool {
		response, err := http.Get(b.gateway() + "/healthz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == status
	})
}

func TestBotAnswersSlacksSlashCommands(t *testing.T) {
	onPlatforms(t, func(t *testing.T, b *servedBot) {
		b.serve("", "")
		thread := b.askGroup(ann, 1, "", "one", "^echo one$").Thread
		b.Slash(ann, 1, "/new", true)
		b.expect(b.Group(1), "^Each thread .* keeps its history")
		b.askGroup(ann, 1, thread, "history", "^one,history$")
		b.askGroup(ann, 1, thread, "/new", "new conversation")
		b.askGroup(ann, 1, thread, "history", "^history$")
		b.Slash(ann, 2, "/tools", false)
		b.expect(b.Group(2), "^Tools: ")
	}, "slack")
}
