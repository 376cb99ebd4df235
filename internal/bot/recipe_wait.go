package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"praison/internal/fault"
	"praison/internal/runner"
	"praison/internal/tools"
)

// maxButtons is as many as every platform shows under one message.
const maxButtons = 25

// waitingRun is a recipe's run whose question is open in a conversation. Its JSON form is stored.
type waitingRun struct {
	Recipe   string `json:"recipe"` // as the bot's file lists it
	ID       string `json:"id"`
	Question string `json:"question"` // its id
}

// recipeResult returns how a run ended as the result of a call. If it waits for a person, its question ends the turn.
func recipeResult(listed string, ended runner.Result) (tools.Result, error) {
	if errors.Is(ended.Err, fault.ErrUnrecoverable) { // that has ended the recipe's own run, and the turn goes on to say so
		return tools.Result{}, fault.New(ended.Status, "%v", ended.Err)
	}
	if ended.Waiting == nil || ended.Waiting.Question == nil || !ended.Resumable {
		return ended.AsCall()
	}
	q := ended.Waiting.Question
	question := &tools.Question{Text: q.Text, Choices: q.Choices, Waiting: encode(waitingRun{listed, ended.RunID, q.ID})}
	if len(q.Choices) > maxButtons {
		question.Text, question.Choices = q.Text+"\n"+strings.Join(q.Choices, "\n"), nil
	}
	return tools.Result{Text: "The recipe has asked the user this, and goes on with their answer: " + q.Text, Question: question}, nil
}

// goOn gives a message to the run that waits for it. It returns what the model is told of that, or the run's next question.
// A message that is not among the choices leaves the question open.
func (t *turn) goOn(ctx context.Context, open *question, message string) (note string, next *tools.Question) {
	result, err := t.resume(ctx, open, message)
	if err != nil {
		result.Text = "Error: " + err.Error()
	} else if result.Note != "" {
		result.Text += "\n[" + result.Note + "]"
	}
	text := tools.Clip(t.bot.box.Env.Conceal(result.Text), tools.DefaultMaxOutput)
	return "\n[The recipe that asked was given this message as its answer. Its result, which the user has not seen:]\n" + text, result.Question
}

func (t *turn) resume(ctx context.Context, open *question, message string) (tools.Result, error) {
	var waiting waitingRun
	if err := json.Unmarshal(open.Waiting, &waiting); err != nil {
		return tools.Result{}, err
	}
	r := t.bot.config.Recipe.Calls(waiting.Recipe)
	if r == nil {
		return tools.Result{}, fault.New(fault.Invalid, "the bot no longer has %s", waiting.Recipe)
	}
	opened := t.bot.opened.Called(r)
	past, err := runner.Claim(opened.Host.Runs, opened.Recipe, waiting.ID)
	if err != nil {
		return tools.Result{}, err
	}
	defer past.Close()
	options := runner.Options{Owner: t.owner}
	if err := past.Restore(opened.Env, &options); err != nil {
		return tools.Result{}, err
	}
	options.User = (unasked{t})
	if options.Private {
		options.Vouch = t.vouch
	}
	// After a crash this message comes again, and must not answer the run's next question too.
	if q, err := past.Question(); err != nil {
		return tools.Result{}, err
	} else if q != nil && q.ID == waiting.Question {
		if _, err := q.Accept(message); err != nil {
			t.state.Question = open
			return tools.Result{}, fmt.Errorf("%w; it still waits for the user to give one", err)
		}
		options.Answer = &message
	}
	return recipeResult(waiting.Recipe, opened.Run(ctx, options))
}
