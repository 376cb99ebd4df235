package files

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

type editArgs struct {
	Path       string `json:"path"`
	OldString  string `json:"old_string" jsonschema:"copied exactly from the file; must occur once"`
	NewString  string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty" jsonschema:"replace every occurrence"`
}

func editFile(_ context.Context, run *tools.Run, args editArgs) (tools.Result, error) {
	if args.OldString == "" {
		return tools.Result{}, fault.New(fault.Invalid, "old_string is empty").WithHint("give the text to replace")
	}
	var replaced, line int
	err := change(run.Guard, args.Path, args.NewString, func(text []byte) ([]byte, error) {
		found := occurrences(text, args.OldString, run.Guard.Env.SecretSpans(text))
		if len(found) == 0 {
			return nil, notFound(args, text, run.Guard.Env)
		}
		if len(found) > 1 && !args.ReplaceAll {
			return nil, ambiguous(args.Path, text, found)
		}
		replaced, line = 0, lineAt(text, found[0].Start)
		replacement := withLineEnd(args.NewString, lineEnd(text))
		edited, at := make([]byte, 0, len(text)+len(replacement)), 0
		for _, span := range found {
			if span.Start < at {
				continue
			}
			if edited = append(append(edited, text[at:span.Start]...), replacement...); len(edited) > 2*maxEdit {
				return nil, fault.New(fault.Invalid, "the edit would make %s larger than %d MiB, so nothing changed", args.Path, 2*maxEdit>>20)
			}
			at = span.End
			replaced++
		}
		return append(edited, text[at:]...), nil
	})
	if replaced > 1 {
		return done(err, "Replaced %d occurrences in %s.", replaced, args.Path)
	}
	return done(err, "Edited %s at line %d.", args.Path, line)
}

// occurrences finds every place where text holds wanted, overlapping ones too, with CRLF and LF taken as the same.
// One that touches a secret does not count: it would tell a guess from a miss, or alter the secret so that it is no longer masked.
func occurrences(text []byte, wanted string, secrets []guard.Span) []guard.Span {
	plain, needle := text, []byte(withLineEnd(wanted, "\n"))
	if bytes.Contains(text, []byte("\r\n")) {
		plain = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	starts, ends := offsets{text: text}, offsets{text: text}
	var found []guard.Span
	for at := 0; ; at++ {
		i := bytes.Index(plain[at:], needle)
		if i < 0 {
			return found
		}
		at += i
		span := guard.Span{Start: starts.of(at), End: ends.of(at + len(needle))}
		for len(secrets) > 0 && secrets[0].End <= span.Start {
			secrets = secrets[1:]
		}
		if len(secrets) == 0 || secrets[0].Start >= span.End {
			found = append(found, span)
		}
	}
}

// offsets turns rising offsets in a text whose CRLFs were made LFs into offsets in the text itself.
type offsets struct {
	text       []byte
	plain, own int
}

func (o *offsets) of(plain int) int {
	for ; o.plain < plain; o.plain++ {
		if o.text[o.own] == '\r' && o.own+1 < len(o.text) && o.text[o.own+1] == '\n' {
			o.own++
		}
		o.own++
	}
	return o.own
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func notFound(args editArgs, text []byte, env *guard.Env) error {
	err := fault.New(fault.Invalid, "old_string is not in %s, so nothing changed", args.Path)
	switch {
	case strings.Contains(args.OldString, guard.Mask):
		return err.WithHint("%s stands for a secret; use only the text before or after it", guard.Mask)
	case len(text) <= maxRead && strings.Contains(plaintext.OneLine(env.Redact(string(text))), plaintext.OneLine(args.OldString)):
		return err.WithHint("it differs in spaces, tabs or line breaks; copy it exactly")
	}
	return err.WithHint("read the file and copy the text exactly")
}

func ambiguous(name string, text []byte, found []guard.Span) error {
	const shown = 5
	var lines []string
	for _, span := range found[:min(len(found), shown)] {
		lines = append(lines, strconv.Itoa(lineAt(text, span.Start)))
	}
	if len(found) > shown {
		lines = append(lines, "…")
	}
	return fault.New(fault.Invalid, "old_string occurs %d times in %s (lines %s), so nothing changed", len(found), name, strings.Join(lines, ", ")).
		WithHint("add the text around the one you mean, or set replace_all")
}
