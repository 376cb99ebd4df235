package ooxml

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"praison/internal/plaintext"
)

// The limits of one tree.
const (
	maxDepth = 256
	maxNodes = 4 << 20
)

// Node is an XML element, known by its name without the prefix. Its methods take nil as an element with nothing in it.
type Node struct {
	Name     string
	Children []*Node
	attrs    []xml.Attr
	text     []byte
}

// Stream reads a part an element at a time.
type Stream struct{ tokens *xml.Decoder }

func newStream(r io.Reader) *Stream {
	tokens := xml.NewDecoder(plaintext.Reader(r))
	// A part is UTF-8 or UTF-16, and the second has been converted by now.
	tokens.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return &Stream{tokens}
}

// Next returns the next element of a name, or of any if that is empty, with all that it holds. At the end it returns nil.
func (s *Stream) Next(name string) (*Node, error) {
	var open []*Node
	for nodes := 0; ; {
		token, err := s.tokens.Token()
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, damaged(err)
		}
		last := len(open) - 1
		switch token := token.(type) {
		case xml.StartElement:
			if last < 0 && name != "" && token.Name.Local != name {
				continue
			}
			if nodes++; nodes > maxNodes || last >= maxDepth {
				return nil, fmt.Errorf("its XML is over the limit of %d elements, or of %d levels", maxNodes, maxDepth)
			}
			n := &Node{Name: token.Name.Local, attrs: token.Attr}
			open = append(open, n)
			if last >= 0 {
				open[last].Children = append(open[last].Children, n)
			}
		case xml.CharData:
			if last >= 0 && open[last].Children == nil {
				open[last].text = append(open[last].text, token...)
			}
		case xml.EndElement:
			if last == 0 {
				return open[0], nil
			}
			open = open[:max(last, 0)]
		}
	}
}

// Get follows a path of names, by the first child of each.
func (n *Node) Get(names ...string) *Node {
	if n == nil || len(names) == 0 {
		return n
	}
	for _, child := range n.Children {
		if child.Name == names[0] {
			return child.Get(names[1:]...)
		}
	}
	return nil
}

// All yields the outermost elements of a name below n. Of two forms of the same content it takes only the newer.
func (n *Node) All(name string) iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.all(name, yield) }
}

func (n *Node) all(name string, yield func(*Node) bool) bool {
	if n == nil {
		return true
	}
	for _, child := range n.Children {
		if child.Name == name && !yield(child) || child.Name != name && child.Name != "Fallback" && !child.all(name, yield) {
			return false
		}
	}
	return true
}

// Find returns the first of All, or nil.
func (n *Node) Find(name string) *Node {
	for found := range n.All(name) {
		return found
	}
	return nil
}

// Text returns the text of an element that holds no others.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return string(n.text)
}

// Attr returns an attribute's value, or "".
func (n *Node) Attr(name string) string { return n.attr(name, "") }

// Link returns the value of an attribute that holds the id of a Link. An element may have another of the same name.
func (n *Node) Link(name string) string { return n.attr(name, "/relationships") }

func (n *Node) attr(name, space string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.Name.Local == name && strings.HasSuffix(a.Name.Space, space) {
				return a.Value
			}
		}
	}
	return ""
}

// Int returns an attribute's number, or else the default.
func (n *Node) Int(name string, otherwise int) int {
	if number, err := strconv.ParseInt(n.Attr(name), 10, 32); err == nil {
		return int(number)
	}
	return otherwise
}

// Bool reports whether an attribute says yes.
func (n *Node) Bool(name string) bool { return n.Attr(name) == "1" || n.Attr(name) == "true" }
