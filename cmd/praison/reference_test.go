package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"praison/internal/toolbox"

	"github.com/tidwall/gjson"
)

var update = flag.Bool("update", false, "write the reference in docs/tools.md anew")

// TestToolReference keeps the reference in docs/tools.md equal to what the registry holds.
func TestToolReference(t *testing.T) {
	const page, marker = "../../docs/tools.md", "<!-- Generated from here on: go test ./cmd/praison -run ToolReference -update -->\n"
	list := exec.Command(binary(t), "tools", "list", "--json")
	list.Env = []string{"PRAISON_HOME=" + t.TempDir()}
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var tools []toolbox.ToolInfo
	if err := json.Unmarshal(output, &tools); err != nil {
		t.Fatal(err)
	}
	have, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(have), marker)
	want += marker
	for _, tool := range tools {
		if tool.AliasOf == "" {
			want += referenceEntry(tool, tools)
		}
	}
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(have) != want {
		t.Error("docs/tools.md is out of date: run go test ./cmd/praison -run ToolReference -update")
	}
}

func referenceEntry(tool toolbox.ToolInfo, all []toolbox.ToolInfo) string {
	entry := fmt.Sprintf("\n### %s\n\n%s\n", tool.Name, tool.Description)
	var aliases []string
	for _, other := range all {
		if other.AliasOf == tool.Name {
			aliases = append(aliases, "`"+other.Name+"`")
		}
	}
	if aliases != nil {
		entry += "\nAlso: " + strings.Join(aliases, ", ") + ".\n"
	}
	schema, heading := gjson.ParseBytes(tool.Parameters), "\n| Argument | Type | |\n|---|---|---|\n"
	for name, property := range schema.Get("properties").ForEach {
		kind := property.Get("type").String()
		if values := property.Get("enum"); values.Exists() {
			kind = strings.NewReplacer(`["`, "`", `","`, "`, `", `"]`, "`").Replace(values.Raw)
		}
		if slices.ContainsFunc(schema.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str }) {
			kind += ", required"
		}
		entry += fmt.Sprintf("%s| `%s` | %s | %s |\n", heading, name, kind, strings.ReplaceAll(property.Get("description").Str, "|", `\|`))
		heading = ""
	}
	return entry
}
