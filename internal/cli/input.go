package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"praison/internal/document"
	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/template"
)

// maxVarFile is the size of the largest file that can be a variable, in bytes.
const maxVarFile = 64 << 20

// inputFlags are the ways to give a recipe its variables.
type inputFlags struct {
	vars, files []string
	text        string
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.vars, "var", nil, "a variable, as `K=V`")
	cmd.Flags().StringArrayVar(&f.files, "var-file", nil, "a variable from a text file, a document or an image, as `K=PATH`; - is stdin")
	cmd.Flags().StringVarP(&f.text, "input", "i", "", "a JSON object of variables, or `TEXT` for input, task and topic")
}

// read returns the variables. Those that are named win over those of the input, which may also be an argument.
func (f *inputFlags) read(ctx context.Context, documents *document.Reader, r *recipe.Recipe, argument string) (in runner.Input, err error) {
	if f.text != "" && argument != "" {
		return in, fault.New(fault.Invalid, "the input is given twice, as an argument and with --input").WithHint("quote text that has spaces")
	}
	errs := []error{in.SetInput(f.text + argument)}
	if !utf8.ValidString(f.text + argument) {
		errs = append(errs, notUTF8("the input"))
	}
	stdinRead := false
	for _, pair := range f.files {
		name, path, err := splitPair("--var-file", pair, "PATH")
		if err == nil && path == "-" && stdinRead {
			err = fault.New(fault.Invalid, "--var-file %s: stdin can be read only once", pair)
		}
		var data []byte
		stdinRead = stdinRead || path == "-"
		if err == nil {
			data, err = awaitFile(ctx, "--var-file", path)
		}
		if err == nil {
			err = in.SetFromFile(ctx, documents, r, name, path, data)
		}
		errs = append(errs, err)
	}
	for _, pair := range f.vars {
		name, value, err := splitPair("--var", pair, "VALUE")
		if err == nil && !utf8.ValidString(value) {
			err = notUTF8("--var " + name)
		}
		in.Set(name, template.Value{Text: value})
		errs = append(errs, err)
	}
	return in, errors.Join(errs...)
}

func notUTF8(what string) error {
	return fault.New(fault.Invalid, "%s is not UTF-8 text", what).WithHint("pass it through iconv; if it was cut to a length, the cut may have split a character")
}

func splitPair(flag, pair, what string) (name, value string, err error) {
	name, value, ok := strings.Cut(pair, "=")
	if name = strings.TrimSpace(name); !ok || name == "" {
		return "", "", fault.New(fault.Invalid, "%s needs NAME=%s", flag, what).WithHint("it got %q", oneLine(pair, 10))
	}
	return name, value, nil
}

// awaitFile gives up on a pipe when the context ends. A read cannot be stopped, so its goroutine ends with the process.
func awaitFile(ctx context.Context, flag, path string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = readFile(flag, path)
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, fault.Within("waiting for "+flag+" "+path, context.Cause(ctx))
	}
}

func readFile(flag, path string) ([]byte, error) {
	if path == "-" {
		return plaintext.ReadAtMost(os.Stdin, "stdin", maxVarFile)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s: %w", flag, err)
	}
	defer file.Close()
	data, err := plaintext.ReadAtMost(file, path, maxVarFile)
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s: %w", flag, err)
	}
	return data, nil
}
