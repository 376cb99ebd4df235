package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"praison/internal/fault"
)

// Interpreter returns the path of the Python that would run the recipe's tools:
// that of the recipe's .venv, else of the active environment, else python3.
func Interpreter(options Options) (string, error) {
	venv := environment(options)
	if venv == "" {
		return onPath()
	}
	program := filepath.Join(venv, "bin", "python")
	if runtime.GOOS == "windows" {
		program = filepath.Join(venv, "Scripts", "python.exe")
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", fault.New(fault.MissingDeps, "the environment %s has no Python that works", venv).
			WithHint("make it again with `python3 -m venv --clear %s`", venv)
	}
	return program, nil
}

// environment returns the folder of the virtual environment to use, or "".
func environment(options Options) string {
	own := filepath.Join(absolute(options.Dir), ".venv")
	if info, err := os.Stat(own); options.Dir != "" && err == nil && info.IsDir() {
		return own
	}
	if active := options.Env.Get("VIRTUAL_ENV"); active != "" {
		return absolute(active)
	}
	return ""
}

func onPath() (string, error) {
	name := "python3"
	if runtime.GOOS == "windows" {
		name = "python" // python3 there only opens the Store
	}
	program, err := exec.LookPath(name)
	if err != nil {
		return "", fault.New(fault.MissingDeps, "the recipe's Python tools need %s, and it is not on PATH", name).
			WithHint("install Python 3.9 or later")
	}
	return program, nil
}

// startHost starts a child that may run the recipe's code. A parent gets its control socket; any other, nil.
func startHost(options Options, p project, log func(string), control *os.File) (*child, error) {
	program, err := Interpreter(options)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "-u", "-X", "utf8")
	// It starts away from the current folder, which Python itself would import from.
	cmd.Dir = filepath.Dir(program)
	cmd.Env = append(options.Env.Environ(), "PYTHONPATH="+strings.Join(importPath(options), string(os.PathListSeparator)))
	if control != nil {
		cmd.ExtraFiles = []*os.File{control}
	}
	if venv := environment(options); venv != "" {
		cmd.Env = append(cmd.Env, "VIRTUAL_ENV="+venv, "PATH="+cmd.Dir+string(os.PathListSeparator)+options.Env.Get("PATH"))
	}
	cache := ""
	if options.Cache != "" {
		cache = filepath.Join(absolute(options.Cache), "python")
	}
	return start(cmd, p, cache, log, options.Env.Redact)
}

// importPath is PYTHONPATH without the entries that depend on the current folder.
func importPath(options Options) []string {
	return slices.DeleteFunc(filepath.SplitList(options.Env.Get("PYTHONPATH")), func(entry string) bool { return !filepath.IsAbs(entry) })
}

// startReader starts a child that only parses. Nothing of the recipe reaches it, neither its .venv nor its .env,
// and it loads no site-packages and writes no bytecode.
func startReader(p project) (*child, error) {
	program, err := onPath()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "-I", "-S", "-B", "-X", "utf8")
	cmd.Dir = filepath.Dir(program)
	return start(cmd, p, "", nil, func(text string) string { return text })
}
