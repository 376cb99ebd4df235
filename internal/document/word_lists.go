package document

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"praison/internal/ooxml"
)

const listLevels = 9

func listLevel(level int) int { return min(max(level, 0), listLevels-1) }

func indent(level int) string { return strings.Repeat("  ", level) }

// lists gives the items of a Word file the numbers that Word shows, by which people cite a clause. The key is a list's id.
type lists map[string]*list

type list struct {
	levels   [listLevels]*ooxml.Node
	restarts map[int]int      // the number at which a level starts again, when this list first uses it
	counts   *[listLevels]int // the next number of each level, or 0 before its first; lists of one definition share them
}

func readLists(root *ooxml.Node, styles map[string]*ooxml.Node) lists {
	definitions, all, bases := map[string]list{}, lists{}, map[string]string{}
	for n := range root.All("num") {
		bases[n.Attr("numId")] = n.Get("abstractNumId").Attr("val")
	}
	linked := map[string]string{} // a definition may only name a style, whose list has the levels
	for n := range root.All("abstractNum") {
		l := list{counts: new([listLevels]int)}
		for level := range n.All("lvl") {
			l.levels[listLevel(level.Int("ilvl", 0))] = level
		}
		definitions[n.Attr("abstractNumId")] = l
		if link := n.Get("numStyleLink"); link != nil {
			linked[n.Attr("abstractNumId")] = bases[styles[link.Attr("val")].Get("pPr", "numPr", "numId").Attr("val")]
		}
	}
	for n := range root.All("num") {
		base := bases[n.Attr("numId")]
		l, ok := definitions[cmp.Or(linked[base], base)]
		if !ok {
			continue
		}
		l.restarts = map[int]int{}
		for override := range n.All("lvlOverride") {
			level := listLevel(override.Int("ilvl", 0))
			l.levels[level] = cmp.Or(override.Get("lvl"), l.levels[level])
			if start := override.Get("startOverride"); start != nil {
				l.restarts[level] = start.Int("val", 1)
			}
		}
		all[n.Attr("numId")] = &l
	}
	return all
}

// next counts an item, and returns its bullet or number, or "" if it has none.
func (all lists) next(id string, level int) string {
	const maxPattern = 100
	l := all[id]
	if l == nil || l.levels[level] == nil {
		return ""
	}
	for i := range level + 1 {
		if l.counts[i] == 0 {
			l.counts[i] = l.levels[i].Get("start").Int("val", 1) + 1
		} else if i == level {
			l.counts[i]++
		}
	}
	if start, ok := l.restarts[level]; ok {
		l.counts[level] = start + 1
		delete(l.restarts, level)
	}
	clear(l.counts[level+1:])
	marker := l.levels[level].Get("lvlText").Attr("val")
	if l.levels[level].Get("numFmt").Attr("val") == "bullet" || len(marker) > maxPattern {
		return "-"
	}
	for i := range level + 1 {
		format := l.levels[i].Get("numFmt").Attr("val")
		if l.levels[level].Get("isLgl") != nil {
			format = "decimal"
		}
		marker = strings.ReplaceAll(marker, "%"+strconv.Itoa(i+1), ordinal(l.counts[i]-1, format))
	}
	return strings.TrimSpace(marker)
}

func ordinal(n int, format string) (text string) {
	switch {
	case format == "none":
		return ""
	case n < 1 || n > 3999:
		return strconv.Itoa(n)
	case strings.HasSuffix(format, "Letter"): // after z comes aa, then bb
		text = strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case strings.HasSuffix(format, "Roman"):
		numerals := strings.Fields("m cm d cd c xc l xl x ix v iv i")
		for i, value := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
			text, n = text+strings.Repeat(numerals[i], n/value), n%value
		}
	case format == "decimalZero":
		return fmt.Sprintf("%02d", n)
	default:
		return strconv.Itoa(n)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
