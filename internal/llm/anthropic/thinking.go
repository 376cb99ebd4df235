package anthropic

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/tidwall/gjson"

	"praison/internal/llm/wire"
)

// A reply with thinking keeps a layout as its Extra:
//
//	{"after": CHECKSUM, "text_bytes": 12, "blocks": [{"type": "thinking", ...}, 12, "call"]}
//
// Thinking blocks stand in it whole. A text stands as its length and a call as a word, because both are in the message.
//
// Claude signs thinking together with all that came before it, and refuses a request in which any of that has changed,
// as it does when old results are cleared or a tool is added. The checksum tells, so that such thinking is left out
// and all other thinking goes back.

// keepLayout returns the Extra of a reply to the request.
func keepLayout(request *wire.Request, blocks []string, textBytes int) json.RawMessage {
	_, checksum := checkLayouts(request)
	return request.Keep(fmt.Sprintf(`{"after":%d,"text_bytes":%d,"blocks":[%s]}`, checksum, textBytes, strings.Join(blocks, ",")))
}

// validLayouts returns the layouts that may go back, by the index of their message.
func validLayouts(request *wire.Request) map[int]gjson.Result {
	for i := range request.Messages {
		if len(request.Messages[i].Extra) > 0 {
			layouts, _ := checkLayouts(request)
			return layouts
		}
	}
	return nil
}

// checkLayouts also returns the checksum of the whole prompt.
func checkLayouts(request *wire.Request) (layouts map[int]gjson.Result, checksum uint32) {
	var buffer []byte
	add := func(texts ...string) {
		for _, text := range texts {
			buffer = append(append(buffer[:0], text...), 0)
			checksum = crc32.Update(checksum, crc32.IEEETable, buffer)
		}
	}
	for _, tool := range request.Tools {
		add(tool.Name, tool.Description, string(tool.Schema))
	}
	add(fmt.Sprint(request.Cache.Shared)) // they split a text into blocks
	layouts = map[int]gjson.Result{}
	for i := range request.Messages {
		message := &request.Messages[i]
		layout := gjson.Parse(request.Kept(message.Extra))
		if layout.Exists() && layout.Get("after").Uint() == uint64(checksum) && request.May(wire.Reasoning) {
			layouts[i] = layout
			add("with thinking")
		}
		add(string(message.Role), message.Text, message.CallID)
		for _, call := range message.Calls {
			add(call.ID, call.Name, call.Args)
		}
		for _, image := range message.Images {
			checksum = crc32.Update(checksum, crc32.IEEETable, image.Data)
		}
	}
	return layouts, checksum
}
