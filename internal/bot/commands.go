package bot

import (
	"slices"
	"strings"
	"unicode"
)

const help = `Write to me, or use a command:
/new forgets this conversation (memories, todos and schedules stay)
/tools lists what I can use
/stop ends what I am doing
/ask TEXT is a message, in a group where I hear only commands
/whoami shows your id`

// cutCommand splits a text into the bot's command, if it starts with one, and the rest. Any other /word is plain text.
func cutCommand(text string) (command, rest string) {
	first := text
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		first, rest = text[:end], strings.TrimSpace(text[end:])
	}
	name, slash := strings.CutPrefix(strings.ToLower(first), "/")
	if slash && slices.Contains([]string{"new", "tools", "stop", "ask", "help", "start", "whoami"}, name) {
		return name, rest
	}
	return "", text
}

func commandOf(m Message) string {
	if m.Press != "" {
		return ""
	}
	command, _ := cutCommand(m.Text)
	return command
}

// runCommand returns the reply to a command that needs no model.
func (t *turn) runCommand(command string) string {
	switch {
	case !t.mayUse(t.From, command):
		return "Only an admin can use /" + command + "."
	case command == "new":
		t.state.History = nil
		t.state.Question = nil
		t.state.Private = false
		t.changed = true
		if t.ReplyURL != "" && t.Kind != Direct {
			return "Each thread is a conversation of its own, and keeps its history. Start a new thread, or mention me in one and add /new."
		}
		return "This is a new conversation."
	case command == "tools":
		lines := []string{"Tools: " + t.agent().toolNames()}
		for _, reason := range t.agent().leftOut {
			lines = append(lines, "Without "+reason)
		}
		return strings.Join(lines, "\n")
	case command == "whoami":
		return "Your id is `" + t.From.ID + "`, and this chat's is `" + t.Chat + "`."
	}
	return help
}
