package pyread

import (
	"slices"
	"strings"
)

// nodeKind says what a node is, and so what its text and kids are.
type nodeKind int

const (
	nOther     nodeKind = iota // an expression whose value is never known; kids are its operands
	nName                      // text
	nText                      // text
	nNumber                    // text
	nString                    // nText and expressions in turn
	nList                      // items; also a tuple or a set
	nDict                      // nPair and nStar
	nPair                      // key, value
	nStar                      // text is * or **; operand
	nKeyword                   // text; value, which a parameter may lack
	nAttribute                 // text; owner
	nIndex                     // owner, key
	nCall                      // callee, arguments
	nBinary                    // text; left, right
	nNot                       // operand
	nChoice                    // test, then, else
	nEach                      // a comprehension: item or nPair, target, source, tests

	nBlock  // statements
	nAssign // value, targets
	nUpdate // text is the operator; target, value
	nReturn // value, if any
	nJump   // text is break, continue or raise
	nGlobal // text is global or nonlocal; names
	nImport // text is the module after from, if any; nKeyword for each name, whose kid is its alias
	nDef    // text; decorators, parameters, body
	nClass  // text; decorators, bases, body
	nIf     // test, then, else
	nFor    // target, source, body
	nMaybe  // blocks that may or may not run: while, match
)

type node struct {
	kind nodeKind
	text string
	kids []*node
	line int
}

// parser reads statements. It takes some that Python refuses, and drops what cannot affect a crew.
type parser struct {
	tokens []token
	at     int
	depth  int
}

// parse returns the block of a file's statements, or fails.
func parse(source string) *node {
	p := &parser{tokens: (&lexer{rest: source, line: 1}).file()}
	return p.statements(tEnd)
}

func (p *parser) peek() token {
	if p.at < len(p.tokens) {
		return p.tokens[p.at]
	}
	return token{line: p.tokens[len(p.tokens)-1].line}
}

func (p *parser) sees(texts ...string) bool { return slices.Contains(texts, p.peek().text) }

func (p *parser) take(texts ...string) bool {
	seen := p.sees(texts...)
	if seen {
		p.at++
	}
	return seen
}

func (p *parser) want(text string) {
	if !p.take(text) {
		fail(p.peek().line, "%q is missing here", text)
	}
}

func (p *parser) next(kind tokenKind) token {
	next := p.peek()
	if next.kind != kind {
		fail(next.line, "this is not Python's syntax")
	}
	p.at++
	return next
}

func (p *parser) make(kind nodeKind, text string, kids ...*node) *node {
	return &node{kind: kind, text: text, kids: kids, line: p.peek().line}
}

// deeper counts one more level of nesting until the returned function is called.
func (p *parser) deeper() func() {
	if p.depth++; p.depth > maxNesting {
		fail(p.peek().line, "code is nested deeper than the limit of %d", maxNesting)
	}
	return func() { p.depth-- }
}

func (p *parser) statements(end tokenKind) *node {
	block := &node{kind: nBlock}
	for len(p.tokens) > 0 && p.peek().kind != end {
		block.kids = append(block.kids, p.statement())
	}
	p.at++
	return block
}

// suite reads a colon and the block after it.
func (p *parser) suite() *node {
	defer p.deeper()()
	if p.want(":"); p.peek().kind != tNewline {
		return p.simpleLine()
	}
	p.at++
	p.next(tIndent)
	return p.statements(tDedent)
}

// clause reads an optional clause such as else.
func (p *parser) clause(word string) *node {
	if p.take(word) {
		return p.suite()
	}
	return p.make(nBlock, "")
}

// skipTo passes over tokens up to one that stands outside all brackets.
func (p *parser) skipTo(texts ...string) {
	for depth := 0; p.peek().kind != tNewline && p.peek().kind != tEnd && (depth > 0 || !p.sees(texts...)); p.at++ {
		if p.sees("(", "[", "{") {
			depth++
		} else if p.sees(")", "]", "}") {
			depth--
		}
	}
}

func (p *parser) statement() *node {
	decorators := p.make(nList, "")
	for p.take("@") {
		decorators.kids = append(decorators.kids, p.expression())
		p.next(tNewline)
	}
	p.take("async")
	switch n := p.make(nBlock, ""); {
	case p.sees("def", "class"):
		return p.definition(decorators)
	case p.take("if"):
		return p.branch()
	case p.take("for"):
		n.kids = []*node{p.make(nFor, "", p.targets(), p.list(), p.suite()), p.make(nMaybe, "", p.clause("else"))}
		return n
	case p.take("while"):
		return p.make(nMaybe, "", p.make(nBlock, "", p.expression(), p.suite()), p.clause("else"))
	case p.take("with"):
		return p.with()
	case p.take("try"): // what a crew is meant to be is what it is when nothing is raised
		for n.kids = []*node{p.suite()}; p.take("except"); p.suite() {
			p.skipTo(":")
		}
		n.kids = append(n.kids, p.clause("else"), p.clause("finally"))
		return n
	case p.sees("match", "case") && p.opensBlock():
		p.skipTo(":")
		return p.make(nMaybe, "", p.suite())
	}
	return p.simpleLine()
}

// opensBlock tells the soft keywords match and case from variables of those names.
func (p *parser) opensBlock() bool {
	start := p.at
	defer func() { p.at = start }()
	p.skipTo(":", "=")
	return p.sees(":") && p.at > start+1
}

func (p *parser) branch() *node {
	defer p.deeper()()
	n := p.make(nIf, "", p.expression(), p.suite())
	if p.take("elif") {
		n.kids = append(n.kids, p.branch())
	} else {
		n.kids = append(n.kids, p.clause("else"))
	}
	return n
}

func (p *parser) with() *node {
	n, start := p.make(nBlock, ""), p.at
	grouped := p.take("(")
	if grouped {
		p.skipTo(")")
		grouped = p.take(")") && p.sees(":")
	}
	if p.at = start; grouped {
		p.at++
	}
	for more := true; more && !p.sees(")"); more = p.take(",") {
		item := p.make(nAssign, "", p.expression())
		if p.take("as") {
			item.kids = append(item.kids, p.postfix())
		}
		n.kids = append(n.kids, item)
	}
	p.take(")")
	n.kids = append(n.kids, p.suite())
	return n
}

func (p *parser) definition(decorators *node) *node {
	n, inputs := p.make(nClass, ""), p.make(nList, "")
	if p.take("def") {
		n.kind = nDef
	} else {
		p.at++
	}
	n.text = p.next(tName).text
	if p.skipTo("(", ":"); p.take("(") {
		if n.kind == nDef {
			inputs.kids = p.parameters()
		} else {
			inputs.kids = p.items(")")
		}
	}
	p.skipTo(":")
	n.kids = []*node{decorators, inputs, p.suite()}
	return n
}

func (p *parser) parameters() (all []*node) {
	for more := true; more && !p.sees(")"); more = p.take(",") {
		stars := ""
		if p.sees("*", "**", "/") {
			if stars = p.next(tOperator).text; p.peek().kind != tName {
				continue
			}
		}
		parameter := p.make(nKeyword, stars+p.next(tName).text)
		if p.skipTo(",", "=", ")"); p.take("=") {
			parameter.kids = []*node{p.expression()}
		}
		all = append(all, parameter)
	}
	p.want(")")
	return all
}

func (p *parser) simpleLine() *node {
	block := p.make(nBlock, "", p.simple())
	for p.take(";") && p.peek().kind != tNewline {
		block.kids = append(block.kids, p.simple())
	}
	p.next(tNewline)
	return block
}

func (p *parser) simple() *node {
	n := p.make(nBlock, p.peek().text)
	switch {
	case p.take("pass", "assert") || p.sees("type") && p.tokens[p.at+1].kind == tName:
		p.skipTo(";")
	case p.take("raise", "break", "continue"):
		n.kind = nJump
		p.skipTo(";")
	case p.take("del"):
		n.kind, n.kids = nAssign, []*node{p.make(nOther, ""), p.list()}
	case p.take("global", "nonlocal"):
		n.kind, n.kids = nGlobal, p.names()
	case p.take("return"):
		if n.kind = nReturn; !p.atEndOfList() {
			n.kids = []*node{p.list()}
		}
	case p.take("import"):
		n.kind, n.text, n.kids = nImport, "", p.names()
	case p.take("from"):
		n.kind, n.text = nImport, p.dotted()
		p.want("import")
		p.take("(")
		n.kids = p.names()
		p.take(")")
	default:
		return p.assignment()
	}
	return n
}

func (p *parser) dotted() string {
	var name strings.Builder
	for p.sees(".", "...", "*") || p.peek().kind == tName && !p.sees("import", "as") {
		name.WriteString(p.next(p.peek().kind).text)
	}
	return name.String()
}

func (p *parser) names() (all []*node) {
	for more := true; more && !p.sees(")"); more = p.take(",") {
		name := p.make(nKeyword, p.dotted())
		if p.take("as") {
			name.kids = []*node{p.make(nName, p.next(tName).text)}
		}
		all = append(all, name)
	}
	return all
}

func (p *parser) assignment() *node {
	n := p.make(nAssign, "", p.list())
	if p.take(":") {
		if p.skipTo("=", ";"); !p.sees("=") {
			return p.make(nBlock, "")
		}
	}
	if operator, ok := strings.CutSuffix(p.peek().text, "="); ok && operator != "" {
		p.at++
		n.kind, n.text, n.kids = nUpdate, operator, append(n.kids, p.list())
		return n
	}
	for p.take("=") {
		n.kids = append(n.kids, p.list())
	}
	slices.Reverse(n.kids)
	return n
}
