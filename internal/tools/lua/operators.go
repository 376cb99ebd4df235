package lua

import (
	"strings"

	glua "github.com/yuin/gopher-lua"
)

// join is the .. operator, within maxString. It works from the right, as metamethods expect.
func join(L *glua.LState) int {
	for L.GetTop() > 1 {
		first, size := L.GetTop()+1, 0
		for ; first > 1 && glua.LVCanConvToString(L.Get(first-1)); first-- {
			size += len(textOf(L.Get(first - 1)))
		}
		var result glua.LValue
		if first < L.GetTop() {
			checkSize(L, float64(size))
			var text strings.Builder
			text.Grow(size)
			for i := first; i <= L.GetTop(); i++ {
				text.WriteString(textOf(L.Get(i)))
			}
			result = glua.LString(text.String())
		} else {
			first, result = L.GetTop()-1, metamethod(L, "__concat", "concatenate", L.Get(-2), L.Get(-1))
		}
		L.SetTop(first - 1)
		L.Push(result)
	}
	return 1
}

// metamethod applies an operator of which at least one operand is neither a string nor a number.
func metamethod(L *glua.LState, name, verb string, a, b glua.LValue) glua.LValue {
	culprit := a
	for _, operand := range [...]glua.LValue{a, b} {
		if glua.LVCanConvToString(operand) {
			continue
		}
		if method := L.GetMetaField(operand, name); method != glua.LNil {
			return apply(L, method, a, b)
		}
		if glua.LVCanConvToString(culprit) {
			culprit = operand
		}
	}
	L.RaiseError("attempt to %s a %s value", verb, culprit.Type())
	return nil
}

// store is table[key] = value, within maxItems.
func store(L *glua.LState) int {
	if table, ok := L.Get(1).(*glua.LTable); ok && L.Get(2) == glua.LNumber(maxItems+1) && L.Get(3) != glua.LNil {
		checkItems(L, table.Len()+1)
	}
	L.SetTable(L.Get(1), L.Get(2), L.Get(3))
	// The value may have gone on to the table that __newindex names.
	for owner, hops := L.Get(1), 0; hops < glua.MaxTableGetLoop && owner != glua.LNil && arrayIndex(L.Get(2)) > 0; hops++ {
		if table, ok := owner.(*glua.LTable); ok {
			stored(table, L.Get(2))
		}
		owner = L.GetMetaField(owner, "__newindex")
	}
	return 0
}

// extend ends a constructor. Its arguments are the table, the count of its items so far, and the rest of them.
func extend(L *glua.LState) int {
	table, count := L.CheckTable(1), L.CheckInt(2)
	for i, item := range arguments(L, 3) {
		table.RawSetInt(count+i+1, item)
	}
	return push(L, table)
}

// loopNumber gives a bound of a numeric for. What is no number is left for the loop to refuse.
func loopNumber(L *glua.LState) int {
	readNumbers(L, 1)
	return 1
}
