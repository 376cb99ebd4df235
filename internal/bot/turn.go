package bot

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"praison/internal/plaintext"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

const (
	choicePrefix = "choice:"
	// maxLabel is how many bytes of a choice a button shows.
	maxLabel = 40
)

// turn is the work on one message. It is also the user, as that message's tools see them.
type turn struct {
	*channel
	*pending
	state   conversation
	changed bool // the state has to be saved
	asked   bool // the model was

	owner toolbox.Owner

	answers    *question // of a recipe, if the message comes after one
	answerText string
}

// reply is what is sent for a message. Its JSON form is stored.
type reply struct {
	Location Location `json:"place"`
	Parts    []string `json:"parts"`             // rendered
	Buttons  []Button `json:"buttons,omitempty"` // under the last
}

func (t *turn) agent() *channelAgent { return t.agents[t.route(t.Kind)] }

// reply returns the message's reply once it is stored, with the conversation as that leaves it.
func (t *turn) reply() (r reply, err error) {
	if t.entry.Reply != nil {
		return r, json.Unmarshal(t.entry.Reply, &r)
	}
	text := t.Notice
	if text == "" {
		if text, r.Buttons, err = t.answer(); t.running.Err() != nil && err != nil {
			return r, err
		}
	} else if strings.HasPrefix(t.Press, approvalPrefix) && t.approvers.has(t.From) {
		t.removeButtons()
	}
	if err != nil && !errors.Is(err, stopped{}) {
		t.fail(t.pending, err)
		switch text = "Sorry, that did not work"; {
		case t.Platform == "terminal":
			text = "" // stdout is for answers, and the error is on stderr
		case t.allowed.everyone():
			text += "." // the cause may name files and servers
		default:
			text += ": " + tools.Clip(t.bot.box.Env.Conceal(err.Error()), 500)
		}
	}
	r.Location = t.Location
	if text != "" {
		r.Parts = t.platform.Render(text)
	}
	var state []byte
	if t.changed {
		state = encode(t.state)
	}
	t.entry.Reply = encode(r)
	return r, t.inbox.Answer(storeContext(), t.entry, state)
}

// answer decides what a message asks for, and does it.
func (t *turn) answer() (text string, buttons []Button, err error) {
	if err := t.load(); err != nil {
		return "", nil, err
	}
	if !t.admits(t.From) || !t.listensIn(t.Location) { // the lists may have changed since the message or the schedule was stored
		t.Warn(fmt.Sprintf("nothing is sent to user %s in chat %s, who is no longer allowed there", t.From.ID, t.Chat))
		return "", nil, nil
	}
	command, prompt := cutCommand(t.Text)
	unread := strings.Join(t.Unread, " and ")
	switch {
	case t.Schedule != "":
		t.state.Private = t.state.Private || t.state.EverPrivate // the model wrote the schedule's text
		return t.converse(t.Text)
	case t.Press != "":
		t.removeButtons()
		if prompt = t.state.Question.choice(t.Press); prompt == "" {
			return "That question is no longer open.", nil, nil
		}
	case command != "" && command != "ask" || prompt == "":
		if command != "" || unread == "" {
			text = t.runCommand(cmp.Or(command, "help"))
		}
		if unread != "" {
			text = strings.TrimSpace(text + "\nYour message has " + unread + ", which I cannot read.")
		}
		return text, nil, nil
	default:
		t.state.vouchFor(prompt)
		if unread != "" {
			prompt += "\n[The message also has " + unread + ", which you cannot see. Tell the user so.]"
		}
	}
	if open := t.state.Question; open != nil && open.Waiting != nil {
		t.answers, t.answerText = open, prompt
	}
	t.state.Question = nil
	if t.Kind != Direct {
		prompt = "[" + plaintext.OneLine(cmp.Or(t.From.Name, t.From.ID)) + "] " + prompt
	}
	return t.converse(prompt)
}

// converse has the agent answer, and returns its text or its question.
func (t *turn) converse(prompt string) (text string, buttons []Button, err error) {
	t.changed, t.asked = true, true
	defer t.showTyping()()
	select {
	case t.bot.turns <- struct{}{}:
		defer func() { <-t.bot.turns }()
	case <-t.ctx.Done():
		return "", nil, context.Cause(t.ctx)
	}
	outcome, err := t.runAgent(prompt)
	if err != nil {
		return "", nil, err
	}
	text = outcome.Answer
	if outcome.Question != nil {
		t.state.Question = &question{ID: rand.Text()[:8], Choices: outcome.Question.Choices, Waiting: outcome.Question.Waiting}
		text, buttons = t.state.Question.show(outcome.Question.Text)
	}
	return text, buttons, nil
}

// removeButtons takes the buttons off a message, so that nobody presses them in vain.
func (t *turn) removeButtons() {
	ctx, cancel := context.WithTimeout(t.running, cosmeticTimeout)
	defer cancel()
	_ = t.platform.RemoveButtons(ctx, t.Message) // a later press is told that it is too late
}

// question is the one that the conversation's next message answers.
type question struct {
	ID      string          `json:"id"`
	Choices []string        `json:"choices,omitempty"`
	Waiting json.RawMessage `json:"waiting,omitempty"` // a waitingRun, if a recipe asks
}

// show returns the question with its buttons. Choices that a button would cut short are also listed in the text.
func (q *question) show(text string) (string, []Button) {
	long := slices.ContainsFunc(q.Choices, func(choice string) bool { return len(choice) > maxLabel })
	var buttons []Button
	for i, choice := range q.Choices {
		if long {
			choice = fmt.Sprintf("%d. %s", i+1, choice)
			text += "\n" + choice
		}
		buttons = append(buttons, Button{tools.Clip(plaintext.OneLine(choice), maxLabel), choicePrefix + q.ID + ":" + strconv.Itoa(i)})
	}
	return text, buttons
}

// choice returns what a press chose, or "" if it was under another question.
func (q *question) choice(press string) string {
	if q == nil {
		return ""
	}
	i, err := strconv.Atoi(strings.TrimPrefix(press, choicePrefix+q.ID+":"))
	if err != nil || i < 0 || i >= len(q.Choices) {
		return ""
	}
	return q.Choices[i]
}
