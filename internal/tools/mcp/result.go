package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"praison/internal/tools"
)

// result turns a reply into data and images. What a model cannot take is named in the note, not dumped.
func (c *client) result(reply *sdk.CallToolResult) (tools.Result, error) {
	var result tools.Result
	var texts, notes []string
	binary := func(what, mime string, data []byte) {
		about := fmt.Sprintf("%s: %s, %d bytes", what, cmp.Or(mime, "binary"), len(data))
		if tools.IsImage(mime) && len(data) > 0 {
			result.Images = append(result.Images, tools.Image{MIME: mime, Data: data})
			notes = append(notes, "["+about+"]")
			return
		}
		notes = append(notes, "["+about+", which cannot be shown]")
		result.Incomplete = "a part of the result is not text (" + about + ")"
	}
	for _, content := range reply.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, content.Text)
		case *sdk.ImageContent:
			binary("image", content.MIMEType, content.Data)
		case *sdk.AudioContent:
			binary("audio", content.MIMEType, content.Data)
		case *sdk.ResourceLink:
			texts = append(texts, strings.TrimSpace(fmt.Sprintf("[%s](%s) %s", content.Name, content.URI, content.Description)))
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				binary("resource "+resource.URI, resource.MIMEType, resource.Blob)
			} else if resource != nil {
				texts = append(texts, resource.Text)
				notes = append(notes, "[resource "+resource.URI+"]")
			}
		}
	}
	result.Text = strings.Join(texts, "\n")
	if result.Text == "" && len(result.Images) > 0 {
		result.Incomplete = "the result is an image, which only a model can take"
	}
	structured, err := json.Marshal(reply.StructuredContent)
	if err != nil {
		return tools.Result{}, err
	}
	data := gjson.ParseBytes(structured)
	wrapped := onlyField(data)
	switch {
	case data.Type == gjson.Null:
	case len(texts) > 0 && (spells(result.Text, data) || spells(result.Text, wrapped)):
		// A text that happens to read as a number stays text.
		result.JSON = strings.IndexAny(result.Text, "{[") == 0 && json.Valid([]byte(result.Text))
	default:
		// The structured content is the data. Text that does more than repeat it is a remark: "Found 2 rows."
		if !wrapped.IsArray() || !slices.EqualFunc(texts, wrapped.Array(), spells) {
			notes = append(texts, notes...)
		}
		result.Text = data.Raw
		result.JSON = true
		result.NoteFirst = true
		result.Incomplete = ""
	}
	result.Note = strings.Join(notes, "\n")
	if reply.IsError {
		return tools.Result{}, errors.New(c.scrub(cmp.Or(result.Prose(), "the tool failed and did not say why")))
	}
	result.Text, result.Note, result.Incomplete = c.redact(result.Text), c.redact(result.Note), c.redact(result.Incomplete)
	return result, nil
}

// onlyField returns the value in {"result": value}, as which SDKs send what is no object.
func onlyField(data gjson.Result) gjson.Result {
	if values := data.Get("@values").Array(); data.IsObject() && len(values) == 1 {
		return values[0]
	}
	return gjson.Result{}
}

// spells reports whether text is the value, as a string or as JSON.
func spells(text string, value gjson.Result) bool {
	if value.Type == gjson.String {
		return text == value.Str
	}
	return value.Exists() && gjson.Valid(text) && reflect.DeepEqual(gjson.Parse(text).Value(), value.Value())
}
