package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"sync"

	"praison/internal/journal"
)

// actionsLog keeps what models and tools wrote from acting as workflow commands. The runner of GitHub Actions obeys
// a line of stdout or stderr that begins with "::NAME" after any white space, or that has "##[NAME" anywhere.
type actionsLog struct {
	altered bool   // stdout did not get the exact text
	open    []byte // the start of a line, held back since a command may go on in the next write
}

// commandNames are the commands that the runner knows. It takes them in any letter case.
const commandNames = `(?i:add-mask|add-matcher|add-path|debug|echo|endgroup|error|group|internal-set-repo-path|notice|` +
	`remove-matcher|save-state|set-env|set-output|stop-commands|warning)`

// lineStart is where the runner looks for "::". It ends lines at \r too, and skips a byte order mark.
const lineStart = `((?:^|[\r\n])[\pZ\pC]*)`

var (
	anyCommand   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(lineStart + `(::)|(##)(\[)`) })
	knownCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(lineStart + `(::` + commandNames + `[: ])|(##)(\[` + commandNames + `[\] ])`)
	})
	jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })
)

// defuse puts a backslash into all that looks like a command. It is for text that only people read.
func defuse(text string) string { return breakUp(text, anyCommand) }

func breakUp(text string, command func() *regexp.Regexp) string {
	if !strings.Contains(text, "::") && !strings.Contains(text, "##[") {
		return text
	}
	return command().ReplaceAllString(text, `$1$3\$2$4`)
}

// guard returns what to write to stdout for data. A file gets it exactly.
// A pipe cannot be told from the log, so there a backslash goes into each command that the runner knows.
func (a *actionsLog) guard(data []byte) []byte {
	if stdout, err := os.Stdout.Stat(); err == nil && stdout.Mode().IsRegular() {
		return data
	}
	end := bytes.LastIndexByte(data, '\n') + 1
	if end == 0 {
		a.open = append(a.open, data...)
		return nil
	}
	a.open = append(a.open, data[:end]...)
	lines := a.flush()
	a.open = append(a.open, data[end:]...)
	return lines
}

// flush returns what is held back, made safe.
func (a *actionsLog) flush() []byte {
	data := a.open
	a.open = nil
	safe := defuseData(string(data))
	a.altered = a.altered || safe != string(data)
	return []byte(safe)
}

// defuseData breaks up the known commands. JSON stays JSON, and holds none that jq -r would let out.
func defuseData(text string) string {
	if !strings.Contains(text, "::") && !strings.Contains(text, "##[") && !strings.Contains(text, `\u00`) {
		return text
	}
	if isJSON(text) {
		return jsonString().ReplaceAllStringFunc(text, defuseString)
	}
	var lines strings.Builder
	for line := range strings.Lines(text) {
		if isJSON(line) {
			lines.WriteString(jsonString().ReplaceAllStringFunc(line, defuseString))
		} else {
			lines.WriteString(breakUp(line, knownCommand))
		}
	}
	return lines.String()
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }

// defuseString is defuseData for a string of JSON, in its quotes.
func defuseString(quoted string) string {
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // it is from valid JSON
	safe := defuseData(text)
	if safe == text {
		return quoted
	}
	return string(journal.JSON(safe))
}
