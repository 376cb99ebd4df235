package files

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxStates bounds an automaton's memory. At that many it forgets them all, and so is never worse than linear.
const maxStates = 4096

// endOfLine stands for the character before a line or after it.
const endOfLine = -1

// automaton runs a regular expression's program as a deterministic machine, whose states it makes as the text needs them.
type automaton struct {
	program *syntax.Prog
	states  map[string]*state
	start   *state
	matched *state // stands for the step that completes a match
	wide    int    // how many steps on characters beyond ASCII are kept
}

// state is where the program may be between two characters.
type state struct {
	ascii  [utf8.RuneSelf]*state // where each character leads, once known
	others map[rune]*state
	atEnd  *state
	places []uint32
	before rune // a character of the same kind as the last, for ^ and \b
}

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, matched: &state{}}
	a.forget()
	return a
}

func (a *automaton) forget() {
	a.states, a.wide = map[string]*state{}, 0
	a.start = &state{before: endOfLine}
}

// firstEnd returns where in line the first match to be complete ends, or -1.
func (a *automaton) firstEnd(line []byte) int {
	at, matched := a.start, a.matched
	for i := 0; i < len(line); {
		var next *state
		width := 1
		if c := line[i]; c < utf8.RuneSelf {
			if next = at.ascii[c]; next == nil {
				next = a.step(at, rune(c))
				at.ascii[c] = next
			}
		} else {
			next, width = a.stepWide(at, line[i:])
		}
		if next == matched {
			return i
		}
		at, i = next, i+width
	}
	if at.atEnd == nil {
		at.atEnd = a.step(at, endOfLine)
	}
	if at.atEnd == matched {
		return len(line)
	}
	return -1
}

func (a *automaton) stepWide(at *state, text []byte) (*state, int) {
	r, width := utf8.DecodeRune(text)
	next := at.others[r]
	if next == nil {
		if at.others == nil {
			at.others = map[rune]*state{}
		}
		next = a.step(at, r)
		at.others[r] = next
		a.wide++
	}
	return next, width
}

// step works out the state that r leads to.
func (a *automaton) step(from *state, r rune) *state {
	holds := syntax.EmptyOpContext(from.before, r)
	seen := make([]bool, len(a.program.Inst))
	var places []uint32
	for todo := append(slices.Clone(from.places), uint32(a.program.Start)); len(todo) > 0; { // a match may start anywhere
		place := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[place] {
			continue
		}
		seen[place] = true
		switch inst := &a.program.Inst[place]; inst.Op {
		case syntax.InstMatch:
			return a.matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				todo = append(todo, inst.Out)
			}
		default:
			if inst.MatchRune(r) {
				places = append(places, inst.Out)
			}
		}
	}
	slices.Sort(places)
	places = slices.Compact(places)
	before := ' '
	if syntax.IsWordChar(r) {
		before = 'a'
	}
	name := append(make([]byte, 0, 1+4*len(places)), byte(before))
	for _, place := range places {
		name = binary.LittleEndian.AppendUint32(name, place)
	}
	key := string(name)
	if len(a.states) >= maxStates || a.wide >= 64*maxStates {
		a.forget()
	}
	if a.states[key] == nil {
		a.states[key] = &state{places: places, before: before}
	}
	return a.states[key]
}
