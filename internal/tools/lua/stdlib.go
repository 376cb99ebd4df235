package lua

import (
	"math"
	"math/rand/v2"
	"sort"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
	glua "github.com/yuin/gopher-lua"
)

// tableLibrary replaces the functions that gopher-lua runs over slots that were set to nil, or on its bounded stack.
func tableLibrary(st *state) glua.LValue {
	library := st.fill(stock(st, glua.OpenTable),
		member{"concat", tableConcat}, member{"insert", tableInsert}, member{"remove", tableRemove}, member{"sort", tableSort})
	library.RawSetString("unpack", st.root.G.Global.RawGetString("unpack"))
	takesNumbers(library, "concat", 3, 4)
	takesNumbers(library, "remove", 2)
	return library
}

func tableConcat(c *call, L *glua.LState) int {
	list, separator := L.CheckTable(1), L.OptString(2, "")
	out := capped{L: L}
	for i, last := L.OptInt(3, 1), L.OptInt(4, list.Len()); i <= last; i++ {
		c.step(L)
		item := list.RawGet(glua.LNumber(i))
		if !glua.LVCanConvToString(item) {
			L.RaiseError("invalid value (%s) at index %d in table for concat", item.Type(), i)
		}
		out.add(textOf(item))
		if i < last {
			out.add(separator)
		}
	}
	return push(L, out.value())
}

func tableInsert(_ *call, L *glua.LState) int {
	list := L.CheckTable(1)
	end := list.Len() + 1
	checkItems(L, end)
	at := end
	if L.GetTop() <= 2 {
		list.RawSetInt(at, L.CheckAny(2))
	} else if at = int(checkNumber(L, 2)); at >= end {
		list.RawSetInt(at, L.Get(3))
	} else {
		list.Insert(at, L.Get(3))
	}
	partsOf(list).changed(at)
	return 0
}

func tableRemove(_ *call, L *glua.LState) int {
	list := L.CheckTable(1)
	length := list.Len()
	if at := L.OptInt(2, length); at >= 1 && at <= length {
		partsOf(list).changed(at)
		return push(L, list.Remove(at))
	}
	return push(L, glua.LNil)
}

func tableSort(c *call, L *glua.LState) int {
	list, less := L.CheckTable(1), L.OptFunction(2, nil)
	values := items(list)
	sort.Slice(values, func(i, j int) bool {
		c.step(L)
		if less == nil {
			return L.LessThan(values[i], values[j])
		}
		return glua.LVAsBool(apply(L, less, values[i], values[j]))
	})
	for i, value := range values {
		list.RawSetInt(i+1, value)
	}
	partsOf(list).changed(1)
	return 0
}

// apply calls a function for its first result.
func apply(L *glua.LState, fn glua.LValue, args ...glua.LValue) glua.LValue {
	L.Push(fn)
	L.Call(push(L, args...), 1)
	result := L.Get(-1)
	L.Pop(1)
	return result
}

// mathLibrary gives each state its own generator, so that a seed holds and reaches no other run.
func mathLibrary(st *state) glua.LValue {
	source := rand.NewPCG(rand.Uint64(), rand.Uint64())
	random := rand.New(source)
	library := st.fill(stock(st, glua.OpenMath),
		member{"log", func(_ *call, L *glua.LState) int { // with the base of later versions, which 5.1 would ignore
			number := float64(L.CheckNumber(1))
			switch base := float64(L.OptNumber(2, math.E)); base {
			case 2:
				return push(L, glua.LNumber(math.Log2(number)))
			case 10:
				return push(L, glua.LNumber(log10(number)))
			default:
				return push(L, glua.LNumber(math.Log(number)/math.Log(base)))
			}
		}},
		member{"log10", func(_ *call, L *glua.LState) int { return push(L, glua.LNumber(log10(float64(L.CheckNumber(1))))) }},
		member{"randomseed", func(_ *call, L *glua.LState) int {
			source.Seed(math.Float64bits(float64(L.CheckNumber(1))), 0)
			return 0
		}},
		member{"random", func(_ *call, L *glua.LState) int {
			if L.GetTop() == 0 {
				return push(L, glua.LNumber(random.Float64()))
			}
			low, high := int64(1), L.CheckInt64(1)
			if L.GetTop() > 1 {
				low, high = high, L.CheckInt64(2)
			}
			if high-low+1 <= 0 {
				L.ArgError(L.GetTop(), "interval is empty")
			}
			return push(L, glua.LNumber(low+random.Int64N(high-low+1)))
		}})
	library.RawSetString("huge", glua.LNumber(math.Inf(1)))
	for name := range pairs(library) {
		takesNumbers(library, name.String())
	}
	return library
}

// log10 is exact for a power of ten, where Go's can fall just short and so miscount a number's digits.
func log10(number float64) float64 {
	power := math.Log10(number)
	if whole := math.Round(power); math.Pow(10, whole) == number {
		return whole
	}
	return power
}

func osLibrary(st *state) glua.LValue {
	library := st.library(member{"getenv", envGet},
		member{"execute", absent("os.execute", `use sh.run({"program", "argument"})`)},
		member{"exit", absent("os.exit", `end the call with return, or with error("why")`)},
		member{"remove", absent("os.remove", "use fs.remove")},
		member{"rename", absent("os.rename", "use fs.move")},
		member{"tmpname", absent("os.tmpname", "use fs.write with a path in the workspace")},
	)
	whole := stock(st, glua.OpenOs)
	for _, name := range [...]string{"clock", "difftime"} {
		library.RawSetString(name, whole.RawGetString(name))
	}
	st.fill(library, member{"date", osDate}, member{"time", osTime})
	takesNumbers(library, "date", 2)
	takesNumbers(library, "difftime")
	return library
}

// now returns the time, which a batch cannot compare as it does a file.
func (c *call) now() int64 {
	if c.run != nil {
		c.run.Guard.NoteUnseen("the clock")
	}
	return time.Now().Unix()
}

func osDate(c *call, L *glua.LState) int {
	format, utc := strings.CutPrefix(L.OptString(1, "%c"), "!")
	seconds := L.OptInt64(2, 0)
	if L.Get(2) == glua.LNil {
		seconds = c.now()
	}
	moment := time.Unix(seconds, 0)
	if utc {
		moment = moment.UTC()
	}
	if !strings.HasPrefix(format, "*t") {
		return push(L, glua.LString(strftime.Format(format, moment))) // gopher-lua's lacks %T, %j, %e and more
	}
	parts := L.CreateTable(0, 9)
	values := [...]int{moment.Year(), int(moment.Month()), moment.Day(), moment.Hour(), moment.Minute(), moment.Second(),
		int(moment.Weekday()) + 1, moment.YearDay()}
	for i, name := range [...]string{"year", "month", "day", "hour", "min", "sec", "wday", "yday"} {
		parts.RawSetString(name, glua.LNumber(values[i]))
	}
	parts.RawSetString("isdst", glua.LBool(moment.IsDST()))
	return push(L, parts)
}

// osTime refuses a date that lacks a part, as after a match that failed. gopher-lua would make one up.
func osTime(c *call, L *glua.LState) int {
	date := L.OptTable(1, nil)
	if date == nil {
		return push(L, glua.LNumber(c.now()))
	}
	part := func(name string, otherwise glua.LValue) int {
		value := date.RawGetString(name)
		if value == glua.LNil || value == glua.LString("") {
			value = otherwise
		}
		number, ok := toNumber(value, 10)
		if !ok {
			L.RaiseError("the date has no number for %q", name)
		}
		return int(number)
	}
	moment := time.Date(part("year", glua.LNil), time.Month(part("month", glua.LNil)), part("day", glua.LNil),
		part("hour", glua.LNumber(12)), part("min", glua.LNumber(0)), part("sec", glua.LNumber(0)), 0, time.Local)
	return push(L, glua.LNumber(moment.Unix()))
}

func ioLibrary(st *state) glua.LValue {
	library := st.library()
	library.Metatable = st.library(member{"__index", absent("io", "use fs.read and fs.write for files, sh.run for commands, and log for messages")})
	return library
}

// debugLibrary has only what xpcall(f, debug.traceback) needs. A message already names its line.
func debugLibrary(st *state) glua.LValue {
	return st.library(member{"traceback", func(_ *call, L *glua.LState) int {
		if L.GetTop() == 0 {
			return push(L, glua.LString(where(L, 1).String()))
		}
		return push(L, L.Get(1))
	}})
}

// coroutineLibrary runs a coroutine under the call that resumes it, which may not be the one that made it.
func coroutineLibrary(st *state) glua.LValue {
	library := stock(st, glua.OpenCoroutine)
	create := library.RawGetString("create")
	resumeStock := library.RawGetString("resume").(*glua.LFunction).GFunction
	resume := func(c *call, L *glua.LState) int {
		thread := L.CheckThread(1)
		if thread.Parent != nil {
			return push(L, glua.LFalse, glua.LString("cannot resume a running coroutine"))
		}
		c.levels++
		defer func() { c.levels-- }()
		c.checkLevels(L)
		thread.SetContext(c.watched())
		defer c.checkStopped(L)
		return resumeStock(L)
	}
	return st.fill(library, member{"resume", resume}, member{"wrap", func(_ *call, L *glua.LState) int {
		thread := apply(L, create, L.CheckFunction(1))
		return push(L, L.NewClosure(func(L *glua.LState) int {
			L.Insert(thread, 1)
			n := resume(st.running.Load(), L)
			if L.Get(-n) == glua.LFalse {
				L.Error(L.Get(-1), 0)
			}
			return n - 1
		}, thread)) // as an upvalue, the thread counts as the state's memory
	}})
}
