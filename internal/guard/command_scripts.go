package guard

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Scripts returns patterns for WithProtected: the workspace's files that a command line runs, as its program or as an
// interpreter's script. It does not look into them, and leaves out a compiled program, which the line may have to build.
func (g *Guard) Scripts(line, cwd string, env map[string]string) (patterns []string) {
	s := &scriptSearch{variable: func(name string) string { return cmp.Or(env[name], g.Env.Get(name)) }}
	s.line(line, under(g.Policy.Workspace, cwd))
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
	for _, file := range s.found {
		for _, abs := range []string{file, resolved(file)} {
			if info, err := os.Stat(abs); g.Rel(abs) != abs && (err != nil || !info.IsDir()) {
				patterns = append(patterns, "./"+literal.Replace(g.Rel(abs)))
			}
		}
	}
	return slices.Compact(patterns)
}

type scriptSearch struct {
	variable func(name string) string
	lines    []string // those that have been read, since a variable can lead back to itself
	found    []string // absolute paths
}

func under(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// line reads a command line that starts in dir. One that cannot be parsed is the shell's to report.
func (s *scriptSearch) line(line, dir string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err == nil && !slices.Contains(s.lines, line) {
		s.lines = append(s.lines, line)
		s.walk(file, dir)
		s.lines = s.lines[:len(s.lines)-1]
	}
}

func (s *scriptSearch) walk(root syntax.Node, dir string) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst: // a cd in these ends with them
			if node != root {
				s.walk(node, dir)
				return false
			}
		case *syntax.CallExpr:
			if words := s.words(node, dir); len(words) > 1 && words[0] == "cd" {
				dir = under(dir, words[len(words)-1])
			} else if len(words) > 0 {
				s.call(words, dir)
			}
		}
		return true
	})
}

// words returns a call's words up to the first that only running it can tell.
func (s *scriptSearch) words(call *syntax.CallExpr, dir string) (words []string) {
	config := &expand.Config{Env: expand.FuncEnviron(func(name string) string {
		if name == "PWD" {
			return dir
		}
		return s.variable(name)
	})}
	for _, word := range call.Args {
		fields, err := expand.Fields(config, word)
		if err != nil {
			break
		}
		words = append(words, fields...)
	}
	return words
}

func (s *scriptSearch) call(words []string, dir string) {
	if program := under(dir, words[0]); strings.Contains(words[0], "/") && isText(program) {
		s.found = append(s.found, program)
	}
	args := words[1:]
	switch name := filepath.Base(words[0]); cmp.Or(strings.TrimRight(name, "0123456789."), name) {
	case "env", "exec", "command", "time", "timeout", "nice", "nohup", "uv", "poetry", "pipenv", "bundle", "npx":
		if i := slices.IndexFunc(args, startsCommand); i >= 0 {
			s.call(args[i:], dir)
		}
	case "sh", "bash", "dash", "zsh", "ksh", ".", "source":
		i := slices.IndexFunc(args, func(arg string) bool {
			return !strings.HasPrefix(arg, "--") && isOption(arg) && strings.Contains(arg, "c")
		})
		if i >= 0 && i+1 < len(args) && !slices.ContainsFunc(args[:i], func(arg string) bool { return isFile(under(dir, arg)) }) {
			s.line(args[i+1], dir)
		} else {
			s.script(args, dir, "-n")
		}
	case "python", "pypy", "node", "tsx", "ruby", "perl", "php", "lua", "Rscript":
		s.script(args, dir, "-c", "-e", "-m", "-l", "--check", "--eval")
	}
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// startsCommand reports whether a word after a program such as timeout or uv is the command that it runs.
func startsCommand(word string) bool {
	isNumber := strings.IndexAny(word, "0123456789") == 0
	return !isOption(word) && !isNumber && !strings.Contains(word, "=") && word != "run" && word != "exec"
}

// script takes an interpreter's operands up to the first that is a file, since those before it may be options' values
// or a script that is still missing. After one of the options in none, no file is run as a script.
func (s *scriptSearch) script(args []string, dir string, none ...string) {
	for _, arg := range args {
		if slices.Contains(none, arg) {
			return
		}
		if file := under(dir, arg); !isOption(arg) {
			s.found = append(s.found, file)
			if _, err := os.Stat(file); err == nil {
				return
			}
		}
	}
}

// isText reports whether a path is a file with no NUL near its start, which is how a shell tells a script.
func isText(path string) bool {
	if !isFile(path) {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 80))
	return err == nil && !bytes.Contains(head, []byte{0})
}
