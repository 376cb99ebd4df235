package lua

import (
	"unsafe"

	glua "github.com/yuin/gopher-lua"
)

// tableParts has the layout of gopher-lua's LTable, whose fields are private. TestTableLayout holds the two equal.
//
// An LTable never frees the slot of a removed key, and its Next and Len step over every such slot,
// so emptying a table would take quadratic time. The functions here remember how many leading slots are empty.
type tableParts struct {
	metatable glua.LValue
	array     []glua.LValue // the values of the keys 1, 2, 3...
	others    map[glua.LValue]glua.LValue
	strings   map[string]glua.LValue
	keys      []glua.LValue       // of others and strings, in the order in which they were first set
	positions map[glua.LValue]int // of each key in keys
}

func partsOf(table *glua.LTable) *tableParts { return (*tableParts)(unsafe.Pointer(table)) }

// emptySlots is the key in positions under which a table keeps the count of empty slots at the start of array or keys.
// No script can make one.
type emptySlots struct {
	*glua.LNilType
	inArray bool
}

// keptSlots is how many removed keys before the first live one keep their place,
// so that a loop may remove its current key and put it back.
const keptSlots = 16

// arrayIndex returns a key as a position in array, counted from 1, or 0 if it belongs elsewhere.
func arrayIndex(key glua.LValue) int {
	if number, ok := key.(glua.LNumber); ok && number >= 1 && number <= maxItems && number == glua.LNumber(int(number)) {
		return int(number)
	}
	return 0
}

// luaNext is next(table, key).
func luaNext(L *glua.LState) int {
	table, key := L.CheckTable(1), L.Get(2)
	parts, slot := partsOf(table), 0
	if index := arrayIndex(key); index > 0 || key == glua.LNil {
		if index = parts.nextItem(index); index < len(parts.array) {
			return push(L, glua.LNumber(index+1), parts.array[index])
		}
	} else if at, known := parts.positions[key]; known {
		slot = at + 1
	}
	start := 0
	if slot < len(parts.keys) && parts.keys[slot] == glua.LNil {
		start = parts.positions[emptySlots{}]
	}
	fromStart := slot <= start
	for slot = max(slot, start); slot < len(parts.keys); slot++ {
		if value := table.RawGetH(parts.keys[slot]); value != glua.LNil {
			return push(L, parts.keys[slot], value)
		}
		if old := slot - keptSlots; fromStart && old >= start {
			delete(parts.positions, parts.keys[old]) // if it is set again, it goes to the end
			parts.keys[old], parts.positions[emptySlots{}] = glua.LNil, old+1
		}
	}
	return push(L, glua.LNil)
}

// nextItem returns the first slot of array, from the given one, that holds a value. It may lie past the end.
func (t *tableParts) nextItem(slot int) int {
	if slot >= len(t.array) || t.array[slot] != glua.LNil {
		return slot
	}
	start := t.positions[emptySlots{inArray: true}]
	fromStart := slot <= start
	for slot = max(slot, start); slot < len(t.array) && t.array[slot] == glua.LNil; {
		slot++
	}
	if fromStart && slot > keptSlots {
		if t.positions == nil {
			t.keys, t.positions = []glua.LValue{}, map[glua.LValue]int{}
		}
		t.positions[emptySlots{inArray: true}] = slot
	}
	return slot
}

// changed must follow any change to a list at an index or above it, in a table that a script may have walked.
func (t *tableParts) changed(index int) {
	if index > 0 && t.positions[emptySlots{inArray: true}] >= index {
		t.positions[emptySlots{inArray: true}] = index - 1
	}
}

// stored is changed for table[key] = value. It frees a last slot that was emptied, so that # need not step over it.
func stored(table *glua.LTable, key glua.LValue) {
	parts, index := partsOf(table), arrayIndex(key)
	if index == 0 {
		return
	}
	parts.changed(index)
	if index == len(parts.array) && parts.array[index-1] == glua.LNil {
		parts.array = parts.array[:index-1]
	}
}

func luaRawset(_ *call, L *glua.LState) int {
	table := L.CheckTable(1)
	L.RawSet(table, L.CheckAny(2), L.CheckAny(3))
	stored(table, L.Get(2))
	return push(L, table)
}
