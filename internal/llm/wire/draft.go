package wire

import (
	"encoding/json"
	"strings"
)

// Draft is a reply while it arrives.
type Draft struct {
	OnText     func(delta string) // if set, gets the answer as it streams
	OnProgress func()             // if set, is called when the model has written more, at the Finish and at the end

	Refusal strings.Builder
	Calls   []*DraftCall
	Extra   json.RawMessage
	Written int    // bytes that the model wrote, reasoning included
	Finish  string // the reason, once there is one
	Ended   bool   // nothing more will come

	Usage       Usage  // zero if the server gave none
	LongWrites  int    // those of Usage.CacheWrites that are kept for an hour or more
	Tier        string // the service tier that answered, if that changes the price: flex, batch or priority
	Billed      bool   // the server stated Usage.Cost
	Fingerprint string

	text answerText
}

// DraftCall is a call of a tool while it arrives.
type DraftCall struct {
	ID, Name string
	Args     []byte
	Extra    json.RawMessage
}

// Count notes that the model wrote so many bytes. AddText does that by itself.
func (d *Draft) Count(bytes int) {
	d.Written += bytes
	if bytes > 0 {
		d.progress()
	}
}

func (d *Draft) progress() {
	if d.OnProgress != nil {
		d.OnProgress()
	}
}

// AddText adds a piece of the text.
func (d *Draft) AddText(delta string) {
	if strings.TrimSpace(delta) == "" { // a server may send spaces to keep the connection open
		d.Written += len(delta)
	} else {
		d.Count(len(delta))
	}
	if shown := d.text.add(delta); shown != "" && d.OnText != nil {
		d.OnText(shown)
	}
}

// SetText puts the whole text in place of its pieces.
func (d *Draft) SetText(text string) {
	if streamed := d.text.all.Len(); streamed > 0 {
		d.text, d.OnText, d.Written = answerText{}, nil, d.Written-streamed
	}
	d.AddText(text)
}

// Text returns the text without a <think> block at its start.
func (d *Draft) Text() string { return d.text.String() }
