package pdfium

import (
	"cmp"
	"slices"
	"unicode"
)

// PDFium guesses the order of right-to-left text from how it was drawn, and often turns words or whole lines round.
// So a line with such text is put in order by where its characters stand.

// glyph is what stands at one place: a character with its accents, the letters of a ligature, or a space.
type glyph []char

func isRightToLeft(r rune) bool {
	return r >= 0x590 && unicode.IsLetter(r) && unicode.In(r, unicode.Hebrew, unicode.Arabic, unicode.Syriac, unicode.Thaana, unicode.Nko)
}

func (g glyph) rightToLeft() bool { return isRightToLeft(g[0].r) }
func (g glyph) leftToRight() bool { return unicode.IsLetter(g[0].r) && !g.rightToLeft() }
func (g glyph) digit() bool       { return unicode.IsDigit(g[0].r) }

func (b box) middle() float32 { return (b.left + b.right) / 2 }

// glyphsOf returns the characters of a line from left to right, with a space wherever they stand apart.
func glyphsOf(chars []char) []glyph {
	var glyphs, spaced []glyph
	var accents []char
	drawsSpaces := false
	for _, c := range chars {
		switch last := len(glyphs) - 1; {
		case c.r == ' ' && c.right > c.left:
			glyphs, drawsSpaces = append(glyphs, glyph{c}), true
		case unicode.IsSpace(c.r), c.r == lineEndHyphen:
		case unicode.Is(unicode.Mn, c.r):
			accents = append(accents, c)
		case last >= 0 && glyphs[last][0].box == c.box && isRightToLeft(c.r): // PDFium has reversed the letters of a ligature too
			glyphs[last] = slices.Insert(glyphs[last], 0, c)
		case last >= 0 && glyphs[last][0].box == c.box:
			glyphs[last] = append(glyphs[last], c)
		default:
			glyphs = append(glyphs, glyph{c})
		}
	}
	slices.SortStableFunc(glyphs, func(a, b glyph) int { return cmp.Compare(a[0].middle(), b[0].middle()) })
	for _, c := range accents {
		i, _ := slices.BinarySearchFunc(glyphs, c.middle(), func(g glyph, x float32) int { return cmp.Compare(g[0].right, x) })
		i = min(i, len(glyphs)-1)
		glyphs[i] = append(glyphs[i], c)
	}
	space := false
	for _, g := range glyphs {
		if g[0].r == ' ' {
			space = true
			continue
		}
		if last := len(spaced) - 1; last >= 0 {
			// PDFium drops a space where the direction changes, and the boxes of joined Arabic letters need not touch.
			before, gap := spaced[last], g[0].gap(spaced[last][0].box)/g[0].height()
			joinedScript := drawsSpaces && g.rightToLeft() && before.rightToLeft()
			if space || gap > 0.4 || gap > 0.125 && !joinedScript {
				spaced = append(spaced, glyph{{r: ' '}})
			}
		}
		spaced, space = append(spaced, g), false
	}
	return spaced
}

// mixedLine makes a line of characters among which some run from right to left. Its cells stay in their order from the left.
func mixedLine(chars []char) (l line) {
	glyphs, balance := glyphsOf(chars), 0
	for _, g := range glyphs {
		if g.rightToLeft() {
			balance++
		} else if g.leftToRight() {
			balance--
		}
	}
	l.box, l.rightToLeft = glyphs[0][0].box, balance >= 0
	for start, end := 0, 0; start < len(glyphs); start = end + 1 {
		c := cell{box: glyphs[start][0].box}
		for end = start; end < len(glyphs); end++ {
			if glyphs[end][0].r != ' ' {
				c.box = c.with(glyphs[end][0].box)
			} else if c.apart(glyphs[end+1][0].box) {
				break
			}
		}
		if part := glyphs[start:end]; l.rightToLeft {
			reverse(part)
		} else {
			eachRun(part, glyph.rightToLeft, glyph.leftToRight, reverse)
		}
		for _, char := range pairBrackets(slices.Concat(glyphs[start:end]...)) {
			c.text = appendChar(c.text, char.r)
		}
		l.cells, l.box = append(l.cells, c), l.with(c.box)
	}
	return l
}

// reverse puts right-to-left text in reading order. Numbers, and words of other scripts, keep theirs.
func reverse(glyphs []glyph) {
	slices.Reverse(glyphs)
	eachRun(glyphs, func(g glyph) bool { return g.leftToRight() || g.digit() }, glyph.rightToLeft, func(run []glyph) {
		if slices.ContainsFunc(run, glyph.leftToRight) {
			slices.Reverse(run)
		} else {
			eachRun(run, glyph.digit, func(g glyph) bool { return g[0].r == ' ' }, slices.Reverse)
		}
	})
}

// pairBrackets turns each round bracket the way that its place asks for. Right-to-left text mirrors them, and files differ in which they name.
func pairBrackets(chars []char) []char {
	isBracket := func(c char) bool { return c.r == '(' || c.r == ')' }
	depth := 0
	for i, c := range chars {
		if !isBracket(c) {
			continue
		}
		startsWord := i > 0 && chars[i-1].r == ' ' && i+1 < len(chars) && chars[i+1].r != ' '
		if startsWord || depth == 0 && slices.ContainsFunc(chars[i+1:], isBracket) {
			chars[i].r, depth = '(', depth+1
		} else {
			chars[i].r, depth = ')', max(depth-1, 0)
		}
	}
	return chars
}

// eachRun calls do with each longest stretch that starts and ends with an edge, and holds no stop.
func eachRun(glyphs []glyph, edge, stop func(glyph) bool, do func([]glyph)) {
	first, last := -1, -1
	for i := 0; i <= len(glyphs); i++ {
		switch {
		case i == len(glyphs) || stop(glyphs[i]):
			if first >= 0 {
				do(glyphs[first : last+1])
			}
			first = -1
		case edge(glyphs[i]):
			last = i
			if first < 0 {
				first = i
			}
		}
	}
}
