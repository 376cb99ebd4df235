package recipe

import (
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Ask puts a question to a person. Its output is the answer.
type Ask struct {
	Question template.Text
	Choices  []template.Text // each fills to an answer that is allowed, or a list of them; with none, any is
}

// Approval says which of an agent's calls a person must allow first.
type Approval struct {
	All   bool
	Tools []Name
}

func (d *decoder) ask(f *yamldoc.Fields) *Ask {
	question, choices := f.Need("ask"), f.Get("choices")
	ask := &Ask{Question: d.text(question)}
	if strings.TrimSpace(ask.Question.Source) == "" && !question.IsList() && !question.IsMap() {
		_ = question.Errorf("the question is empty")
	}
	for _, choice := range choices.List() {
		ask.Choices = append(ask.Choices, d.text(choice))
	}
	if choices.Present() && ask.Choices == nil {
		_ = choices.Errorf("choices is empty").WithHint("leave it out to allow any answer")
	}
	return ask
}

func (d *decoder) approval(f *yamldoc.Fields) Approval {
	f.Refuse("approval lists the tools that need asking; PraisonAI's approve lists those that need none", "approve")
	n := f.Get("approval")
	if n.IsScalar() {
		switch strings.ToLower(n.Text()) {
		case "true", "false", "yes", "no", "on", "off":
			return Approval{All: n.Bool()}
		}
	}
	return Approval{Tools: d.names(n)}
}

// approve reads PraisonAI's key of that name, which a reader could take for a gate.
func (d *decoder) approve(n yamldoc.Node) {
	if n.Exists() && !n.IsOff() {
		d.warn(n.KeyPos(), "to have a person asked first, give the agent approval: true or approval: [TOOLS]",
			"approve lists the tools that need no asking, so it stops no call; here every tool that an agent lists runs unasked")
	}
}

// Fill returns the values of texts, where one that is a placeholder for a list stands for its items.
func Fill(lookup template.Lookup, texts ...template.Text) (values []string, err error) {
	for _, text := range texts {
		value, err := text.Value(lookup)
		if err != nil {
			return nil, err
		}
		list, ok := value.Data()
		if !ok || !list.IsArray() || list.Raw != strings.TrimSpace(value.Text) || text.Refs() == nil {
			values = append(values, value.Text)
			continue
		}
		for _, item := range list.Array() {
			values = append(values, item.String())
		}
	}
	return values, nil
}
