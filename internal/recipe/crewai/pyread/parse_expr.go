package pyread

import "slices"

// list reads an expression, or a tuple without brackets.
func (p *parser) list() *node { return p.tuple(p.item) }

// targets reads what a for sets, and the word in.
func (p *parser) targets() *node {
	n := p.tuple(func() *node {
		if p.take("*") {
			return p.make(nStar, "*", p.postfix())
		}
		return p.postfix()
	})
	p.want("in")
	return n
}

func (p *parser) tuple(item func() *node) *node {
	n := p.make(nList, "", item())
	if !p.sees(",") {
		return n.kids[0]
	}
	for p.take(",") && !p.atEndOfList() {
		n.kids = append(n.kids, item())
	}
	return n
}

func (p *parser) atEndOfList() bool {
	return p.peek().kind == tNewline || p.peek().kind == tEnd || p.sees("=", ":", ";", ")", "in")
}

func (p *parser) item() *node {
	if stars := p.peek().text; p.take("*", "**") {
		return p.make(nStar, stars, p.expression())
	}
	return p.expression()
}

// items reads what stands between brackets, and the closing one.
func (p *parser) items(closer string) (all []*node) {
	for more := true; more && !p.sees(closer); more = p.take(",") {
		n := p.item()
		if n.kind == nName && p.take("=") {
			n = &node{kind: nKeyword, text: n.text, kids: []*node{p.expression()}, line: n.line}
		} else if p.take(":") {
			n = p.make(nPair, "", n, p.expression())
		}
		all = append(all, p.comprehension(n))
	}
	p.want(closer)
	return all
}

func (p *parser) comprehension(item *node) *node {
	for loops := 0; p.take("async") || p.sees("for"); loops++ {
		p.want("for")
		item = &node{kind: nEach, line: item.line, kids: []*node{item, p.targets(), p.binary(0)}}
		for p.take("if") {
			item.kids = append(item.kids, p.binary(0))
		}
		if loops > 0 {
			item.kind, item.kids = nOther, nil
		}
	}
	return item
}

func (p *parser) expression() *node {
	defer p.deeper()()
	n := p.make(nOther, "")
	switch {
	case p.take("lambda"):
		p.skipTo(":")
		p.want(":")
		p.expression()
		return n
	case p.take("yield"):
		if p.take("from"); !p.atEndOfList() {
			p.list()
		}
		return p.make(nReturn, "", n) // so that a generator's value is unknown
	}
	switch n = p.binary(0); {
	case p.take(":="):
		return p.make(nAssign, "", p.expression(), n)
	case p.take("if"):
		test := p.binary(0)
		p.want("else")
		return &node{kind: nChoice, line: n.line, kids: []*node{test, n, p.expression()}}
	}
	return n
}

// binary reads the operators of a level and above. Arithmetic is one level, since only + is ever computed.
func (p *parser) binary(level int) *node {
	const comparison, arithmetic = 2, 3
	if level > arithmetic {
		return p.unary()
	}
	if level == comparison && p.take("not") {
		defer p.deeper()()
		return p.make(nNot, "", p.binary(level))
	}
	n := p.binary(level + 1)
	for {
		operator := p.peek().text
		switch {
		case level == 0 && p.take("or"), level == 1 && p.take("and"):
		case level == comparison && p.take("==", "!=", "<", ">", "<=", ">=", "in", "is", "not"):
			if operator == "is" && p.take("not") || operator == "not" && p.take("in") {
				operator += " " + p.tokens[p.at-1].text
			}
		case level == arithmetic && p.take("+", "-", "*", "/", "//", "%", "**", "@", "|", "&", "^", "<<", ">>"):
		default:
			return n
		}
		n = &node{kind: nBinary, text: operator, line: n.line, kids: []*node{n, p.binary(level + 1)}}
	}
}

func (p *parser) unary() *node {
	if p.sees("-") && p.at+1 < len(p.tokens) && p.tokens[p.at+1].kind == tNumber {
		p.at++
		return p.make(nNumber, "-"+p.next(tNumber).text)
	}
	signed := false
	for p.sees("-", "+", "~", "await") {
		signed = p.next(p.peek().kind).text != "await" || signed
	}
	n := p.postfix()
	if signed {
		return &node{kind: nOther, line: n.line, kids: []*node{n}}
	}
	return n
}

func (p *parser) postfix() *node {
	for n := p.atom(); ; {
		outer := &node{line: n.line, kids: []*node{n}}
		switch {
		case p.take("."):
			outer.kind, outer.text = nAttribute, p.next(tName).text
		case p.take("("):
			outer.kind, outer.kids = nCall, append(outer.kids, p.items(")")...)
		case p.take("["):
			if !p.sees(":") {
				if key := p.item(); p.sees("]") {
					outer.kind, outer.kids = nIndex, append(outer.kids, key)
				}
			}
			p.skipTo("]")
			p.want("]")
		default:
			return n
		}
		n = outer
	}
}

func (p *parser) atom() *node {
	defer p.deeper()()
	n := p.make(nList, "")
	switch {
	case p.peek().kind == tString:
		for n.kind = nString; p.peek().kind == tString; {
			n.kids = append(n.kids, p.next(tString).parts...)
		}
	case p.peek().kind == tNumber:
		n.kind, n.text = nNumber, p.next(tNumber).text
	case p.take("..."):
		n.kind = nOther
	case p.take("("):
		if n.kids = p.items(")"); len(n.kids) == 1 && p.tokens[p.at-2].text != "," {
			return n.kids[0]
		}
	case p.take("["):
		n.kids = p.items("]")
	case p.take("{"):
		n.kids = p.items("}")
		if len(n.kids) == 0 || slices.ContainsFunc(n.kids, func(kid *node) bool { return kid.kind == nPair || kid.kind == nStar && kid.text == "**" }) {
			n.kind = nDict
		}
	default:
		n.kind, n.text = nName, p.next(tName).text
	}
	if n.kind == nList && len(n.kids) == 1 && n.kids[0].kind == nEach {
		return n.kids[0]
	}
	return n
}
