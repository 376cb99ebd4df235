package lua

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"

	"praison/internal/tools"
)

func open(t testing.TB, code string) ([]*tools.Tool, error) {
	return New(fstest.MapFS{File: {Data: []byte(code)}}, "demo", tools.FromRecipe).Open(t.Context(), nil)
}

func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	var a, b any
	must(t, json.Unmarshal([]byte(got), &a))
	must(t, json.Unmarshal([]byte(want), &b))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

const declarations = `
---@class Item
---@field sku string The product
--- How many
---@field count? integer
---@field private cost number

---@class (exact) Gift: Item
---@field ["to whom"] string

---@class Node
---@field children Node[]

---@alias Speed
---| "fast" # no checks
---| '"safe"'

`

func typeSamples() map[string]string {
	return map[string]string{
		`x string The name`:            `{"type":"string","description":"The name"}`,
		`x number # [0, 1]`:            `{"type":"number","description":"[0, 1]"}`,
		"x integer one\n--- two":       `{"type":"integer","description":"one two"}`,
		`x boolean[][]`:                `{"type":"array","items":{"type":"array","items":{"type":"boolean"}}}`,
		`x "a" | 'b c' Which`:          `{"type":"string","enum":["a","b c"],"description":"Which"}`,
		`x 1|2|-3`:                     `{"type":"integer","enum":[1,2,-3]}`,
		`x (string|integer)[]`:         `{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"integer"}]}}`,
		`x table<string, number>`:      `{"type":"object","additionalProperties":{"type":"number"}}`,
		"x\u00a0integer\u00a0Pasted":   `{"type":"integer","description":"Pasted"}`,
		`x table`:                      `{"type":"object"}`,
		`x any`:                        `{"description":"Any value"}`,
		`x [number, number]`:           `{"type":"array","items":{"type":"number"},"minItems":2,"maxItems":2}`,
		`x { a: string, b?: integer }`: `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"integer"}},"required":["a"]}`,
		`x Speed`:                      `{"type":"string","enum":["fast","safe"],"description":"\"fast\": no checks"}`,
		"x\n---| \"on\"\n---| \"off\"": `{"type":"string","enum":["on","off"]}`,
		`x Node`:                       `{"type":"object","properties":{"children":{"type":"array","items":{"type":"object"}}},"required":["children"]}`,
		`x Gift`: `{"type":"object","required":["sku","to whom"],"properties":{"sku":{"type":"string","description":"The product"},
			"count":{"type":"integer","description":"How many"},"to whom":{"type":"string"}}}`,
	}
}

func TestTypes(t *testing.T) {
	for param, want := range typeSamples() {
		t.Run(param, func(t *testing.T) {
			list, err := open(t, declarations+"---@param "+param+"\nfunction f(x) end")
			must(t, err)
			sameJSON(t, gjson.GetBytes(list[0].Schema(), "properties.x").Raw, want)
		})
	}
}

func TestWhatIsATool(t *testing.T) {
	list, err := open(t, `#!/usr/bin/env lua
-- About the file.

--- Look up an order.
--- By its number.
---@param b? string
---@param c string?
---@param d string|nil
---@return table order
function lookup(z, b, c, d, a, ...) end
function _hidden() end
local function helper() end
unpack = table.unpack
--[[
  In a block.
  @param n integer
--]]
block = function(n) end
-- Uses t[u[1]]
function plain() end
function both(args) end
tool { name = "both", description = "Explicit.", run = both, input_schema = { properties = {}, required = {} } }
`)
	must(t, err)
	var got []string
	for _, tool := range list {
		got = append(got, fmt.Sprintf("%s %s:%d %q %s %s", tool.Name, tool.Pos.File[:4], tool.Pos.Line, tool.Description,
			gjson.GetBytes(tool.Schema(), "properties.@keys"), gjson.GetBytes(tool.Schema(), "required")))
	}
	want := []string{
		`both demo:22 "Explicit." [] []`,
		`lookup demo:10 "Look up an order.\nBy its number." ["z","b","c","d","a"] ["z","a"]`,
		`block demo:18 "In a block." ["n"] ["n"]`,
		`plain demo:20 "Uses t[u[1]]" [] `,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func FuzzAnnotations(f *testing.F) {
	for param := range typeSamples() {
		f.Add(declarations + "---@param " + param)
	}
	f.Add("--[[ a\n@param x {[string]: A}]]")
	f.Add("---@alias A [A,B]|B\n---@class B: A, B\n---@param x A")
	f.Fuzz(func(t *testing.T, text string) {
		c := &chunk{name: File, lines: strings.Split(text, "\n")}
		_, schema, err := newTypes([]*chunk{c}).function("f", c.commentAbove(len(c.lines)+1), []string{"x"})
		if err != nil {
			if !strings.HasPrefix(err.Error(), File+":") {
				t.Errorf("the error has no line: %v", err)
			}
			return
		}
		raw, err := json.Marshal(schema)
		must(t, err)
		_, err = tools.NewChecker(raw)
		must(t, err)
	})
}
