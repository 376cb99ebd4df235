package mcp

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
)

// minHidden is the length below which a value, such as 1, would be found all over a message.
const minHidden = 4

// expansion is a server with its variables filled in.
type expansion struct {
	filled Server
	unset  error             // names each variable that has no value
	hide   *strings.Replacer // turns each value back into its ${VAR}
	keys   *guard.Env        // masks what went into headers, which are credentials whatever their variables are named
}

// expand fills in ${VAR} and ${VAR:-default}. $${VAR} stands for the text ${VAR}.
func expand(server Server, env *guard.Env) expansion {
	var unset, used []string
	value := func(name string, optional bool) string {
		value, ok := env.Lookup(name)
		if !ok && !optional {
			unset = append(unset, name)
		}
		used = append(used, name)
		return value
	}
	fill := func(text string) string {
		parts := strings.Split(text, "$${")
		for i, part := range parts {
			parts[i] = guard.Expand(part, value)
		}
		return strings.Join(parts, "${")
	}
	fillAll := func(values map[string]string) map[string]string {
		values = maps.Clone(values)
		for key, value := range values {
			values[key] = fill(value)
		}
		return values
	}
	filled := Server{Headers: fillAll(server.Headers), OAuth: fillAll(server.OAuth)}
	var keys []string
	for _, name := range used {
		keys = append(keys, strings.TrimSpace(env.Get(name)))
	}
	filled.Command, filled.URL, filled.Env = fill(server.Command), fill(server.URL), fillAll(server.Env)
	for _, arg := range server.Args {
		filled.Args = append(filled.Args, fill(arg))
	}
	var errs []error
	for _, name := range slices.Compact(slices.Sorted(slices.Values(unset))) {
		errs = append(errs, server.fail(fault.MissingDeps, "needs the variable %s", name).WithHint("set it in the environment or in the recipe's .env"))
	}
	return expansion{filled, errors.Join(errs...), hider(env, used), guard.NewEnv(nil, keys...)}
}

func hider(env *guard.Env, names []string) *strings.Replacer {
	// Longest first, so that a value which holds another is hidden whole.
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(len(env.Get(b)), len(env.Get(a))) })
	var pairs []string
	for _, name := range names {
		if value := strings.TrimSpace(env.Get(name)); len(value) >= minHidden {
			for _, form := range []string{value, url.QueryEscape(value), url.PathEscape(value)} {
				pairs = append(pairs, form, "${"+name+"}")
			}
		}
	}
	return strings.NewReplacer(pairs...)
}
