package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"praison/internal/guard/sandbox"
	"praison/internal/testenv"
)

func TestSteps(t *testing.T) {
	if _, err := sandbox.Available(); err != nil {
		testenv.Missing(t, "no sandbox: "+err.Error())
	}
	runScripts(t, "steps", testscript.Params{Setup: func(env *testscript.Env) error {
		env.Setenv("PYENV_ROOT", os.Getenv("PYENV_ROOT")) // a Python on PATH may lie there
		return nil
	}})
}
