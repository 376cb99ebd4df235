package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"praison/internal/tools"
)

// Body is JSON that is being written. Each round sends the whole conversation again, so it is written in one pass,
// without reflection, and always to the same bytes, which providers' prompt caches need.
type Body struct{ Bytes []byte }

// NewBody returns an empty body with room for the request.
func NewBody(request *Request) *Body {
	const perMessage, rest = 96, 512
	size, _ := Size(request.Messages, request.Tools)
	size += size/16 + rest + perMessage*(len(request.Messages)+len(request.Tools))
	for i := range request.Messages {
		size += len(request.Messages[i].Extra)
		for _, image := range request.Messages[i].Images {
			size += base64.StdEncoding.EncodedLen(len(image.Data))
		}
	}
	return &Body{make([]byte, 0, size)}
}

// Size is about how many bytes the text of a prompt takes, and how many images it has.
func Size(messages []Message, offered []ToolSpec) (text, images int) {
	for i := range messages {
		text, images = text+len(messages[i].Text), images+len(messages[i].Images)
		for _, call := range messages[i].Calls {
			text += len(call.Name) + len(call.Args)
		}
	}
	for _, tool := range offered {
		text += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return text, images
}

// Raw writes JSON as it is.
func (b *Body) Raw(json string) *Body {
	b.Bytes = append(b.Bytes, json...)
	return b
}

// Str writes a string.
func (b *Body) Str(text string) *Body {
	b.Bytes = fastjson.AppendEscape(b.Bytes, text, 0)
	return b
}

// Next starts a member of a list or an object.
func (b *Body) Next(json string) *Body {
	if last := b.Bytes[len(b.Bytes)-1]; last != '[' && last != '{' {
		b.Raw(",")
	}
	return b.Raw(json)
}

// End returns the finished body, with the request's ExtraBody merged in.
func (b *Body) End(request *Request) []byte {
	return merge(b.Bytes, "", gjson.Parse(cmp.Or(request.ExtraBody, "{}")))
}

// merge applies a patch to the object at a path: objects are merged, null removes a member, and any other value replaces it.
func merge(body []byte, path string, patch gjson.Result) []byte {
	for key, value := range patch.ForEach {
		// The body is valid and the path is escaped, so sjson has nothing to refuse.
		switch at := path + gjson.Escape(key.Str); {
		case value.Type == gjson.Null:
			body, _ = sjson.DeleteBytes(body, at)
		case value.IsObject() && gjson.GetBytes(body, at).IsObject():
			body = merge(body, at+".", value)
		default:
			body, _ = sjson.SetRawBytes(body, at, []byte(value.Raw))
		}
	}
	return body
}

// DataURL writes an image as a string.
func (b *Body) DataURL(image tools.Image) *Body {
	b.Str("data:" + image.MIME + ";base64,")
	b.Bytes = base64.StdEncoding.AppendEncode(b.Bytes[:len(b.Bytes)-1], image.Data)
	return b.Raw(`"`)
}

// Sampling writes temperature, top_p and, under the name tokenLimit, the limit on output.
func (b *Body) Sampling(request *Request, tokenLimit string) {
	if request.Temperature != nil {
		b.Raw(`,"temperature":`).Raw(strconv.FormatFloat(*request.Temperature, 'f', -1, 64))
	}
	if request.TopP != nil {
		b.Raw(`,"top_p":`).Raw(strconv.FormatFloat(*request.TopP, 'f', -1, 64))
	}
	if request.MaxTokens > 0 {
		b.Raw(",").Str(tokenLimit).Raw(":").Raw(strconv.Itoa(request.MaxTokens))
	}
}

// Valid returns a call's name and arguments for a request. Servers refuse a history that has a model's own broken
// name or arguments in it, so those go back in a form that is valid and still shows the mistake.
func (c Call) Valid() (name, args string) {
	name, args = strings.Map(plain, c.Name), c.Args
	if !strings.HasPrefix(args, "{") || !gjson.Valid(args) {
		args = string(new(Body).Raw(`{"invalid_arguments":`).Str(args).Raw("}").Bytes)
	}
	return name[:min(len(name), 64)], args
}

func plain(r rune) rune {
	if r == '-' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
		return r
	}
	return '_'
}

// PlainID returns a call's id if it is at most 40 letters, digits, _ and -, and otherwise one that is.
func PlainID(id string) string {
	if len(id) > 40 || strings.Map(plain, id) != id {
		return ShortID(id)
	}
	return id
}

// ShortID makes an id that every provider accepts: nine letters and digits.
func ShortID(seed string) string {
	sum := sha256.Sum256([]byte(seed))
	return hex.EncodeToString(sum[:5])[:9]
}
