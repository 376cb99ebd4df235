package lua

import (
	"context"
	"reflect"
	"runtime/metrics"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
)

const (
	maxMemory      = 512 << 20 // that one state's values may take
	memoryInterval = 10 * time.Millisecond
	// minGrowth is how much the process must allocate before a state that is near its limit is measured again.
	minGrowth = 64 << 20
)

// memoryWatch says when to measure a state. Go cannot charge memory to a goroutine, and other rows share the heap,
// so a state is measured by walking its values. That is slow, and is done only when the state could be over its limit.
type memoryWatch struct {
	due       atomic.Bool
	measureAt uint64 // a count of the bytes that the process has ever allocated
}

func (w *memoryWatch) schedule() { time.AfterFunc(memoryInterval, func() { w.due.Store(true) }) }

// watchedContext is a call's context for the interpreter, which has no hook but asks Done before each instruction.
type watchedContext struct {
	context.Context
	call *call
	done <-chan struct{}
}

func (c *call) watched() context.Context { return &watchedContext{c.ctx, c, c.ctx.Done()} }

func (w *watchedContext) Done() <-chan struct{} {
	if w.call.memory.due.Load() { // spares each instruction a call
		w.call.checkMemory()
	}
	return w.done
}

// checkMemory stops the call if its state holds more than maxMemory. Only the call whose turn it is may check.
func (c *call) checkMemory() {
	if !c.memory.due.Load() {
		return
	}
	c.memory.due.Store(false)
	defer c.memory.schedule()
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	heap, allocated := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if heap <= maxMemory || allocated < c.memory.measureAt {
		return
	}
	size := c.size()
	c.memory.measureAt = allocated + uint64(max(maxMemory-size, minGrowth))
	if size > maxMemory {
		c.stop(fault.New(fault.Failed, "out of memory: Lua may use %d MiB", maxMemory>>20))
	}
}

// What Go takes for each kind of value, in round numbers of bytes.
const (
	slotSize   = 16   // a value in a list or on a stack
	objectSize = 96   // a table or a function, without what it holds
	fieldSize  = 128  // a key in a table's two maps and its list of keys
	tableFloor = 1500 // a table with any key that is a string: gopher-lua makes room for 32
	threadSize = 4096
)

// size estimates the bytes of all that the state's globals, modules, tools and running calls can reach.
func (st *state) size() (size int) {
	var pending []glua.LValue
	seen, texts := map[glua.LValue]bool{}, map[*byte]int{}
	add := func(values ...glua.LValue) {
		for _, value := range values {
			switch value := value.(type) {
			case glua.LString:
				data := unsafe.StringData(string(value))
				if more := len(value) - texts[data]; more > 0 {
					size += more
					if len(value) >= slotSize {
						texts[data] = len(value)
					}
				}
			case glua.LNumber:
				size += 8
			case *glua.LTable, *glua.LFunction, *glua.LState:
				if !seen[value] {
					seen[value], pending = true, append(pending, value)
				}
			}
		}
	}
	add(st.root.G.Global)
	for _, module := range st.modules {
		add(module)
	}
	for _, e := range st.entries {
		add(e.fn)
	}
	for thread := range st.busy {
		add(thread)
	}
	for len(pending) > 0 && size <= maxMemory {
		value := pending[len(pending)-1]
		pending, size = pending[:len(pending)-1], size+objectSize
		switch value := value.(type) {
		case *glua.LTable:
			parts := partsOf(value)
			size += slotSize*(cap(parts.array)+len(parts.keys)) + fieldSize*len(parts.positions)
			if parts.strings != nil {
				size += tableFloor
			}
			add(parts.metatable)
			add(parts.array...)
			add(parts.keys...)
			for _, key := range parts.keys {
				add(value.RawGetH(key))
			}
		case *glua.LFunction:
			if value.Env != nil {
				add(value.Env)
			}
			for _, upvalue := range value.Upvalues {
				if upvalue != nil {
					add(upvalue.Value())
				}
			}
		case *glua.LState:
			stack := stackOf(value)
			size += threadSize + slotSize*len(stack)
			add(stack...)
		}
	}
	return size
}

// stackOf returns a thread's locals and temporaries, in all of its frames.
func stackOf(thread *glua.LState) []glua.LValue {
	field := reflect.ValueOf(thread).Elem().FieldByName("reg").Elem().FieldByName("array")
	return *(*[]glua.LValue)(field.Addr().UnsafePointer())
}

// substring copies a small part of a text, which would otherwise keep all of it in memory, unseen by size.
func substring(part, whole string) glua.LString {
	if len(part) < len(whole)/2 {
		part = strings.Clone(part)
	}
	return glua.LString(part)
}
