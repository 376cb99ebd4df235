package lua

import (
	"reflect"
	"runtime"
	"testing"

	glua "github.com/yuin/gopher-lua"

	"praison/internal/fault"
)

func TestTableLayout(t *testing.T) {
	theirs, ours := reflect.TypeFor[glua.LTable](), reflect.TypeFor[tableParts]()
	if theirs.NumField() != ours.NumField() {
		t.Fatalf("LTable has %d fields", theirs.NumField())
	}
	for i := range ours.NumField() {
		if a, b := theirs.Field(i), ours.Field(i); a.Type != b.Type || a.Offset != b.Offset {
			t.Errorf("field %d of LTable is %s %s", i, a.Name, a.Type)
		}
	}
	stack, _ := reflect.TypeFor[glua.LState]().FieldByName("reg")
	if values, _ := stack.Type.Elem().FieldByName("array"); values.Type != reflect.TypeFor[[]glua.LValue]() {
		t.Errorf("a thread's stack is a %v", values.Type)
	}
}

// Whatever is done to a table between walks, each walk must meet every key that has a value, once.
func TestNextMeetsEveryKey(t *testing.T) {
	newRig(t, `function check()
  math.randomseed(1)
  for round = 1, 150 do
    local t, all = {}, { "fixed" }
    for i = 1, 150 do all[#all + 1] = i; all[#all + 1] = "k" .. i end
    for i = 1, 60 do t[i] = i; if round % 2 == 0 then t["k" .. i] = i end end
    local proxy = setmetatable({}, { __newindex = setmetatable({}, { __newindex = t }) })
    local function drain() for _ = 1, math.random(50) do local k = next(t); if k then t[k] = nil end end end
    local changes = {
      drain, drain, drain,
      function() t[1] = 1 end, function() t.fixed = 1 end, function() t["k" .. math.random(60)] = 1 end,
      function() t[math.random(90)] = 1 end, function() t[#t] = nil end, function() t[1], t[2] = 1, 2 end,
      function() rawset(t, math.random(60), 1) end, function() proxy[math.random(60)] = 1 end,
      function() table.insert(t, 1) end, function() table.insert(t, 1, 1) end,
      function() table.remove(t) end, function() table.remove(t, 1) end,
      function() table.sort(t, function(a, b) return (a or 1e9) < (b or 1e9) end) end,
    }
    for _ = 1, 12 do
      changes[math.random(#changes)]()
      local want, met, clear = {}, {}, math.random(12) == 1
      for _, k in ipairs(all) do want[k] = t[k] ~= nil end
      for k in pairs(t) do
        assert(want[k] and not met[k], k)
        met[k] = true
        local v = t[k]
        t[k] = nil
        next(t)
        if not clear then t[k] = v end
      end
      for _, k in ipairs(all) do assert(want[k] == (met[k] or false), k) end
    end
  end
  return "ok"
end`).expect("check", "{}", "ok")
}

func TestMemoryIsCountedForEachState(t *testing.T) {
	r := newRig(t, `
function modest()
  local s, t = ("x"):rep(1e6), {}
  for i = 1, 1000 do t[i] = s; t[-i] = (s .. i):sub(1, 5); if i == 500 then log("grow") end end
  return #t
end
function hidden()
  coroutine.wrap(function() local s, t = ("x"):rep(1e6), {} while true do t[#t + 1] = s .. #t end end)()
end`)
	var otherRows []byte
	r.run.Log = func(string) { otherRows = make([]byte, 2*maxMemory) } // never touched, so the system gives it no pages
	r.expect("modest", "{}", "1000")
	runtime.KeepAlive(otherRows)
	r.expectError("hidden", "{}", fault.Failed, "out of memory: Lua may use 512 MiB")
}
