package yamldoc

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"praison/internal/fault"
)

// Node is a value in a Doc, with aliases followed. It may be absent: its readers then return zero values.
type Node struct {
	doc  *Doc
	node *yaml.Node // nil if absent
	key  *yaml.Node // its own key or, for an item, its list's
	item bool
}

// Doc returns the document that the value is in, which has the mistakes that its readers found.
func (n Node) Doc() *Doc { return n.doc }

func (n Node) child(node, key *yaml.Node, item bool) Node {
	if node.Alias != nil {
		node = node.Alias
	}
	return Node{doc: n.doc, node: node, key: key, item: item}
}

// Present reports whether the value's key is written, even with nothing after it.
func (n Node) Present() bool { return n.node != nil }

// Exists reports whether there is a value, and it is not null.
func (n Node) Exists() bool { return n.node != nil && n.node.Tag != "!!null" }

// IsMap reports whether the value is a map.
func (n Node) IsMap() bool { return n.Exists() && n.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.Exists() && n.node.Kind == yaml.SequenceNode }

// IsScalar reports whether the value is a text, a number or a boolean.
func (n Node) IsScalar() bool { return n.Exists() && n.node.Kind == yaml.ScalarNode }

// IsNumber reports whether the value is a number without quotes.
func (n Node) IsNumber() bool {
	return n.IsScalar() && (n.node.Tag == "!!int" || n.node.Tag == "!!float")
}

// IsQuoted reports whether a scalar is in quotes, is a block or has a tag.
func (n Node) IsQuoted() bool { return n.IsScalar() && n.node.Style != 0 }

// IsItem reports whether the value is an item of a list.
func (n Node) IsItem() bool { return n.item }

// IsOff reports whether the value asks for nothing: it is absent, null, false, 0, empty, or holds only such values.
func (n Node) IsOff() bool {
	switch {
	case n.IsScalar():
		on, ok := ParseBool(n.node.Value)
		return ok && !on || n.node.Value == ""
	case n.IsMap():
		return !slices.ContainsFunc(n.Entries(), func(each Node) bool { return !each.IsOff() })
	default:
		return !slices.ContainsFunc(n.List(), func(each Node) bool { return !each.IsOff() })
	}
}

// Key returns the key that the value, or the list that it is in, stands under.
func (n Node) Key() string {
	if n.key == nil {
		return ""
	}
	return n.key.Value
}

// Pos returns the position of a scalar or an item, and of any other value's key.
func (n Node) Pos() fault.Pos {
	switch {
	case n.key != nil && !n.item && !n.IsScalar():
		return n.KeyPos()
	case n.node != nil:
		return n.doc.pos(n.node.Line, n.node.Column)
	}
	return n.doc.pos(0, 0)
}

// KeyPos returns the position of the value's key.
func (n Node) KeyPos() fault.Pos {
	if n.key == nil || n.item {
		return n.Pos()
	}
	return n.doc.pos(n.key.Line, n.key.Column)
}

// Errorf records a mistake at the value and returns it, so that a hint can be added.
func (n Node) Errorf(format string, args ...any) *fault.Error {
	return n.doc.Report(fault.New(fault.Invalid, format, args...).At(n.Pos()))
}

// Want records that the value is not what it must be, such as "a list".
func (n Node) Want(what string) *fault.Error {
	subject, found := n.Key(), "empty"
	if n.item {
		subject = "an item of " + subject
	} else if n.key == nil {
		subject = "the file"
	}
	switch {
	case n.IsMap():
		found = "a map"
	case n.IsList():
		found = "a list"
	case n.IsScalar():
		found = fmt.Sprintf("%.40q", n.node.Value)
	}
	err := n.Errorf("%s must be %s, not %s", subject, what, found)
	if n.isBarePlaceholder() {
		return err.WithHint(quoteHint)
	}
	return err
}

// isBarePlaceholder recognizes {{name}} without quotes, which YAML reads as a map whose key is a map.
func (n Node) isBarePlaceholder() bool {
	return n.IsMap() && len(n.node.Content) == 2 && n.node.Content[0].Kind == yaml.MappingNode
}

// Text returns a scalar as it was typed: 007 and 1.10 stay as they are.
func (n Node) Text() string {
	if n.IsScalar() {
		return n.node.Value
	}
	if n.Exists() {
		if err := n.Want("text"); n.IsMap() && err.Hint == "" {
			_ = err.WithHint(`put quotes around a text that holds ": " or starts with "{"`)
		}
	}
	return ""
}

// ParseBool reads the spellings of yes and no, in any letter case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// read parses a scalar, quoted or not, and records a mistake if it is not what is wanted.
func read[T any](n Node, want string, parse func(string) (T, bool)) (zero T) {
	if n.IsScalar() {
		if value, ok := parse(strings.TrimSpace(n.node.Value)); ok {
			return value
		}
	}
	if n.Exists() {
		_ = n.Want(want)
	}
	return zero
}

// Bool reads true or false, yes or no, on or off.
func (n Node) Bool() bool { return read(n, "true or false", ParseBool) }

// Int reads a whole number that is least or more.
func (n Node) Int(least int) int {
	return read(n, "a whole number from "+strconv.Itoa(least), func(text string) (int, bool) {
		value, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
		return value, err == nil && value >= least
	})
}

// Float reads a number from least to most. It is nil if there is none.
func (n Node) Float(least, most float64) *float64 {
	if !n.Exists() {
		return nil
	}
	return read(n, fmt.Sprintf("a number from %g to %g", least, most), func(text string) (*float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return &value, err == nil && value >= least && value <= most
	})
}

// ParseDuration reads a time above zero, such as 90s or 5m. A bare number is seconds.
func ParseDuration(text string) (value time.Duration, ok bool) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		value = time.Duration(seconds * float64(time.Second))
		return value, value > 0 && seconds < math.MaxInt32
	}
	value, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	return value, err == nil && value > 0
}

// Duration reads a time as ParseDuration does.
func (n Node) Duration() time.Duration {
	return read(n, "a number of seconds or a time such as 5m", ParseDuration)
}

// Choice reads one of the choices, in any letter case.
func (n Node) Choice(choices ...string) string {
	text := strings.TrimSpace(n.Text())
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice
		}
	}
	if n.IsScalar() {
		_ = n.Want("one of "+strings.Join(choices, ", ")).Suggest(text, choices)
	}
	return ""
}

// List returns a list's items, without the null ones. Any other value is a list of one.
func (n Node) List() []Node {
	if !n.IsList() {
		if n.Exists() {
			return []Node{n}
		}
		return nil
	}
	items := make([]Node, 0, len(n.node.Content))
	for _, node := range n.node.Content {
		if item := n.child(node, n.key, true); item.Exists() {
			items = append(items, item)
		}
	}
	return items
}

// Texts reads a list of scalars, or one.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.List() {
		texts = append(texts, item.Text())
	}
	return texts
}

// TextMap reads a map of scalars. It is nil if there is none.
func (n Node) TextMap() map[string]string {
	if !n.Exists() {
		return nil
	}
	texts := map[string]string{}
	for _, entry := range n.Entries() {
		texts[entry.Key()] = entry.Text()
	}
	return texts
}
