package lua

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	glua "github.com/yuin/gopher-lua"
	"zombiezen.com/go/sqlite"

	"praison/internal/fault"
	"praison/internal/tools"
)

// The limits of a call.
const (
	maxFrames = 4000      // nested function calls
	maxLevels = 64        // nested pcalls and coroutines
	maxValues = 1 << 18   // values on one stack, as from unpack
	maxString = 64 << 20  // bytes that a library function or host module builds or reads
	maxItems  = 2_000_000 // of a list
)

// boundArrays makes gopher-lua keep whole-number keys above maxItems in a map. Below its bound it reserves a slot
// for every smaller key, so that by default one order number of eight digits costs up to a gigabyte.
// A list would silently end at the bound, so whatever lengthens one calls checkItems.
var boundArrays sync.Once

var errTooManyItems = errors.New("out of memory: a list may hold 2,000,000 items")

func checkItems(L *glua.LState, count int) {
	if count > maxItems {
		L.RaiseError("%s", errTooManyItems)
	}
}

// state is the Lua interpreter of one run. Its calls take turns: one runs until it ends or waits.
type state struct {
	source *Source
	run    *tools.Run // nil while tools are listed

	turn    chan struct{} // holds a token while a call runs Lua
	running atomic.Pointer[call]
	memory  *memoryWatch

	// The rest belongs to the call whose turn it is.
	root    *glua.LState // owns the globals, and runs nothing
	idle    []*glua.LState
	busy    map[*glua.LState]bool // the threads of the calls that have not ended
	chunks  map[string]*chunk
	modules map[string]glua.LValue
	shapes  shapes
	entries map[string]*entry
	names   []string // of the entries, in order
	ready   bool     // the top-level code has ended
	readEnv bool
}

func newState(source *Source, run *tools.Run) *state {
	boundArrays.Do(func() { glua.MaxArrayIndex = maxItems + 1 })
	st := &state{
		source: source, run: run, turn: make(chan struct{}, 1), memory: &memoryWatch{}, busy: map[*glua.LState]bool{},
		chunks: map[string]*chunk{}, modules: map[string]glua.LValue{}, entries: map[string]*entry{},
		root: glua.NewState(glua.Options{
			SkipOpenLibs: true, CallStackSize: maxFrames, MinimizeStackMemory: true,
			RegistrySize: 128, RegistryGrowStep: 2048, RegistryMaxSize: maxValues,
		}),
	}
	st.openGlobals()
	st.memory.schedule()
	return st
}

// call is a tool call, or the top-level code.
type call struct {
	*state
	run     *tools.Run // the state's, held to the step that calls
	ctx     context.Context
	stop    context.CancelCauseFunc
	levels  int
	steps   uint
	raised  raised
	opened  map[database]*sqlite.Conn
	written []func() // each tells the guard that a database has been closed
	closed  []func() // tell the guard that a database has been changed
}

// enter waits for a turn and runs work in it.
func (st *state) enter(ctx context.Context, work func(*call) error) error {
	select {
	case st.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c := &call{state: st, ctx: ctx, stop: cancel}
	if st.run != nil {
		c.run = st.run.For(ctx)
	}
	st.running.Store(c)
	defer c.leave()
	err := work(c)
	if closeErr := c.closeDatabases(); err == nil {
		err = closeErr
	}
	return err
}

func (c *call) leave() {
	c.running.Store(nil)
	<-c.turn
}

// wait lets other calls run while this one does something that does not touch Lua.
// Only now may the reply's next call start, so its timeout is not spent on this call's computing.
func (c *call) wait(do func()) {
	thread := c.root.G.CurrentThread
	c.leave()
	tools.Started(c.ctx)
	defer func() {
		c.turn <- struct{}{}
		c.running.Store(c)
		c.root.G.CurrentThread = thread
	}()
	do()
}

// step is for loops in Go, which the interpreter's own check of the context does not reach.
func (c *call) step(L *glua.LState) {
	if c.steps++; c.steps%1024 == 0 {
		c.checkStopped(L)
	}
}

func (c *call) checkStopped(L *glua.LState) {
	c.checkMemory()
	if c.ctx.Err() != nil {
		L.RaiseError("%s", context.Cause(c.ctx))
	}
}

// protect calls a function, and returns its results or the value that it raised.
// It uses a thread of its own, because an error in gopher-lua detaches every captured variable of its thread.
func (c *call) protect(fn glua.LValue, args ...glua.LValue) (results []glua.LValue, thrown glua.LValue) {
	thread := c.thread()
	c.levels++
	c.busy[thread] = true
	defer func() {
		c.levels--
		delete(c.busy, thread)
		switch cause := recover().(type) {
		case nil:
		case *glua.ApiError:
			thrown = cause.Object
		default:
			thrown = glua.LString(prefix(where(thread, 1)) + fmt.Sprint(cause))
		}
	}()
	c.checkLevels(thread)
	thread.Push(fn)
	for _, arg := range args {
		thread.Push(arg)
	}
	thread.Call(len(args), glua.MultRet)
	results = arguments(thread, 1)
	thread.SetTop(0)
	c.idle = append(c.idle, thread)
	return results, nil
}

func (c *call) checkLevels(L *glua.LState) {
	if c.levels > maxLevels {
		L.RaiseError("stack overflow: more than %d nested pcalls and coroutines", maxLevels)
	}
}

func (c *call) thread() *glua.LState {
	var thread *glua.LState
	if last := len(c.idle) - 1; last >= 0 {
		thread, c.idle = c.idle[last], c.idle[:last]
	} else {
		thread, _ = c.root.NewThread()
		// The default builds a traceback, which takes as long as the recursion that ran away.
		thread.Panic = func(L *glua.LState) { panic(&glua.ApiError{Type: glua.ApiErrorRun, Object: L.Get(-1)}) }
	}
	thread.SetContext(c.watched())
	return thread
}

// host is a Go function that Lua can call.
type host func(c *call, L *glua.LState) int

func (st *state) function(fn host) *glua.LFunction {
	return st.root.NewFunction(func(L *glua.LState) int { return fn(st.running.Load(), L) })
}

// fill adds functions to a table, and returns it.
func (st *state) fill(table *glua.LTable, functions ...member) *glua.LTable {
	for _, each := range functions {
		table.RawSetString(each.name, st.function(each.fn))
	}
	return table
}

func (st *state) library(functions ...member) *glua.LTable {
	return st.fill(st.root.CreateTable(0, len(functions)), functions...)
}

type member struct {
	name string
	fn   host
}

// inCall refuses I/O to top-level code, which also runs when a stranger's recipe is only looked at.
func inCall(fn host) host {
	return func(c *call, L *glua.LState) int {
		if !c.ready {
			c.raise(L, fault.New(fault.Failed, "top-level code cannot wait or do I/O").WithHint("move this into a tool's function"))
		}
		return fn(c, L)
	}
}

// arguments returns the values on the stack, from the nth.
func arguments(L *glua.LState, n int) []glua.LValue {
	values := make([]glua.LValue, 0, max(L.GetTop()-n+1, 0))
	for ; n <= L.GetTop(); n++ {
		values = append(values, L.Get(n))
	}
	return values
}

func push(L *glua.LState, values ...glua.LValue) int {
	for _, value := range values {
		L.Push(value)
	}
	return len(values)
}

// asFault returns a copy of an error that can take a position, with the given status if it has none.
func asFault(err error, status fault.Status) *fault.Error {
	if e, ok := errors.AsType[*fault.Error](err); ok {
		return new(*e)
	}
	return &fault.Error{Status: status, Err: err}
}
