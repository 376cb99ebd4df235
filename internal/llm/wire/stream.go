package wire

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

// ReadEvents gives each server-sent event but the pings to decode, until the draft has ended.
// A stream that breaks after the Finish has lost only the usage, which is no error.
func ReadEvents(body io.Reader, d *Draft, decode func(kind string, data []byte) error) error {
	// The blank line ends a last event that has none.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	for !d.Ended && events.Next() {
		event, finished := events.Event(), d.Finish != ""
		if data := bytes.TrimSpace(event.Data); event.Type != "ping" && len(data) > 0 {
			if err := decode(event.Type, data); err != nil {
				return err
			}
		}
		if d.Ended || !finished && d.Finish != "" {
			d.progress()
		}
	}
	switch {
	case d.Finish != "":
		return nil
	case events.Err() != nil:
		return events.Err()
	}
	return Malformed("ended its stream before the reply was finished")
}
