package lua

import (
	"regexp"

	glua "github.com/yuin/gopher-lua"
)

// maxCachedPatterns bounds the expressions that a state keeps compiled.
const maxCachedPatterns = 256

func reModule(st *state) glua.LValue {
	cache := map[string]*regexp.Regexp{}
	with := func(fn func(c *call, L *glua.LState, text string, re *regexp.Regexp) int) host {
		return func(c *call, L *glua.LState) int {
			text, pattern := L.CheckString(1), L.CheckString(2)
			re := cache[pattern]
			if re == nil {
				var err error
				re, err = regexp.Compile(pattern)
				c.check(L, err)
				if len(cache) >= maxCachedPatterns {
					clear(cache)
				}
				cache[pattern] = re
			}
			return fn(c, L, text, re)
		}
	}
	return st.library(
		member{"test", with(func(_ *call, L *glua.LState, text string, re *regexp.Regexp) int {
			return push(L, glua.LBool(re.MatchString(text)))
		})},
		member{"match", with(reMatch)}, member{"find_all", with(reFindAll)},
		member{"replace", with(reReplace)}, member{"split", with(reSplit)},
		member{"escape", func(_ *call, L *glua.LState) int { return push(L, glua.LString(regexp.QuoteMeta(L.CheckString(1)))) }},
	)
}

// groups returns a match's groups, or the whole match if there are none. A group that took no part is "".
func groups(text string, spans []int) []glua.LValue {
	if len(spans) > 2 {
		spans = spans[2:]
	}
	values := make([]glua.LValue, len(spans)/2)
	for i := range values {
		values[i] = substring(text[max(spans[2*i], 0):max(spans[2*i+1], 0)], text)
	}
	return values
}

// allMatches refuses more matches and groups than a list could hold.
func allMatches(L *glua.LState, text string, re *regexp.Regexp) [][]int {
	limit := maxItems / max(re.NumSubexp(), 1)
	all := re.FindAllStringSubmatchIndex(text, limit)
	if len(all) == limit {
		L.RaiseError("out of memory: %d matches or more", limit)
	}
	return all
}

func reMatch(_ *call, L *glua.LState, text string, re *regexp.Regexp) int {
	if spans := re.FindStringSubmatchIndex(text); spans != nil {
		return push(L, groups(text, spans)...)
	}
	return push(L, glua.LNil)
}

func reFindAll(c *call, L *glua.LState, text string, re *regexp.Regexp) int {
	all := allMatches(L, text, re)
	list := c.newArray(len(all))
	for _, spans := range all {
		c.step(L)
		values := groups(text, spans)
		if len(values) == 1 {
			list.Append(values[0])
			continue
		}
		row := c.newArray(len(values))
		for _, value := range values {
			row.Append(value)
		}
		list.Append(row)
	}
	return push(L, list)
}

func reReplace(c *call, L *glua.LState, text string, re *regexp.Regexp) int {
	L.CheckTypes(3, glua.LTString, glua.LTTable, glua.LTFunction)
	all, out, copied := allMatches(L, text, re), capped{L: L}, 0
	for _, spans := range all {
		c.step(L)
		out.add(text[copied:spans[0]])
		if template, ok := L.Get(3).(glua.LString); ok {
			out.add(string(re.ExpandString(nil, string(template), text, spans)))
		} else {
			out.add(replacement(L, L.Get(3), text[spans[0]:spans[1]], groups(text, spans)))
		}
		copied = spans[1]
	}
	out.add(text[copied:])
	return push(L, out.value(), glua.LNumber(len(all)))
}

func reSplit(c *call, L *glua.LState, text string, re *regexp.Regexp) int {
	return push(L, c.newTexts(re.Split(text, len(allMatches(L, text, re))+1)))
}

func (st *state) newTexts(texts []string) *glua.LTable {
	list := st.newArray(len(texts))
	for _, text := range texts {
		list.Append(glua.LString(text))
	}
	return list
}
