package files

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// maxEdit is the size of the largest file that can be changed in part, which is done in memory.
const maxEdit = 128 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Append  bool   `json:"append,omitempty" jsonschema:"add to the end instead"`
}

func writeFile(_ context.Context, run *tools.Run, args writeArgs) (tools.Result, error) {
	g := run.Guard
	if err := mayWrite(g, args.Path, args.Content); err != nil {
		return tools.Result{}, err
	}
	if args.Append {
		err := g.Append(args.Path, func() ([]byte, error) { return addition(g, args.Path, args.Content) })
		return done(err, "Added %s to %s.", size(int64(len(args.Content))), args.Path)
	}
	var data []byte
	err := g.Rewrite(args.Path, func() ([]byte, error) {
		if strings.Contains(args.Content, "\uFFFD") {
			old, _ := readWhole(g, args.Path) // what cannot be read was not shown
			if text, _ := decode(old); !utf8.Valid(text) {
				return nil, fault.New(fault.Invalid, "%s was not written: it is not UTF-8, and \uFFFD would replace the characters that it stands for", args.Path).
					WithHint("change the text around them with edit_file, or write a new file")
			}
		}
		data = []byte(args.Content)
		if old, err := g.Open(args.Path); err == nil { // what cannot be read has no style to keep
			head, _ := readHead(old)
			old.Close()
			if isText(head) {
				text, charset := decode(head)
				data = encode([]byte(withLineEnd(args.Content, lineEnd(text))), charset)
			}
		}
		return data, nil
	})
	return done(err, "Wrote %s to %s.", size(int64(len(data))), args.Path)
}

// addition returns the bytes that add content to a file, in the encoding and with the line ends that its start has.
func addition(g *guard.Guard, name, content string) ([]byte, error) {
	file, err := g.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return []byte(content), nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	head, err := readHead(file)
	if err != nil {
		return nil, err
	}
	if !isText(head) {
		return nil, notText(name)
	}
	text, charset := decode(head)
	if charset == nil && !isASCII(content) {
		if ok, err := startsAsUTF8(file); err != nil || !ok {
			return nil, cmp.Or(err, wouldMix(name))
		}
	}
	// The encoder writes a byte order mark before the first character, so that character is one to drop.
	lead := encode([]byte("\n"), charset)
	return encode([]byte("\n"+withLineEnd(content, lineEnd(text))), charset)[len(lead):], nil
}

// startsAsUTF8 judges a file by the chunk that holds its first character beyond ASCII, so that a longer file costs no more.
func startsAsUTF8(file io.ReaderAt) (bool, error) {
	buf := make([]byte, chunkSize)
	for at := int64(0); ; at += chunkSize {
		n, err := file.ReadAt(buf, at)
		if err != nil && err != io.EOF {
			return false, err
		}
		if first := slices.IndexFunc(buf[:n], func(c byte) bool { return c >= utf8.RuneSelf }); first > 0 {
			at += int64(first) - chunkSize // read again from there, so that the chunk's end does not split it
		} else if first == 0 || err == io.EOF {
			text := buf[:n]
			for len(text) > chunkSize-utf8.UTFMax && !utf8.Valid(text) { // the chunk's end may split a later one
				text = text[:len(text)-1]
			}
			return utf8.Valid(text), nil
		}
	}
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func notText(name string) error {
	return fault.New(fault.Invalid, "%s is not a text file, so it cannot be changed in part", name)
}

func wouldMix(name string) error {
	return fault.New(fault.Invalid, "%s is not UTF-8, so only ASCII text can be put in it, and nothing changed", name).
		WithHint("use only ASCII characters, or have the user save the file as UTF-8")
}

type insertArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Line    *int   `json:"line,omitempty" jsonschema:"insert after this line; 0 is the top; default: the end"`
}

func insertFile(_ context.Context, run *tools.Run, args insertArgs) (tools.Result, error) {
	var after int
	err := change(run.Guard, args.Path, args.Content, func(text []byte) ([]byte, error) {
		at := 0
		after = 0
		for line := range bytes.Lines(text) {
			if args.Line != nil && after == *args.Line {
				break
			}
			at += len(line)
			after++
		}
		if args.Line != nil && after != *args.Line {
			return nil, fault.New(fault.Invalid, "%s has %s, so there is no line %d", args.Path, plaintext.Count(after, "line"), *args.Line).
				WithHint("leave line out to add at the end")
		}
		if slices.ContainsFunc(run.Guard.Env.SecretSpans(text), func(s guard.Span) bool { return s.Start < at && at < s.End }) {
			return nil, fault.New(fault.Denied, "line %d of %s is inside a secret", after, args.Path).WithHint("choose another line")
		}
		end := cmp.Or(lineEnd(text), lineEnd([]byte(args.Content)), "\n")
		added := strings.TrimSuffix(withLineEnd(args.Content, end), end)
		if at > 0 && text[at-1] != '\n' { // a file with no last line end stays so
			added = end + added
		} else {
			added += end
		}
		return slices.Insert(text, at, []byte(added)...), nil
	})
	return done(err, "Inserted %s after line %d of %s.", plaintext.Count(strings.Count(strings.TrimSuffix(args.Content, "\n"), "\n")+1, "line"), after, args.Path)
}

// mayWrite refuses a change before the file is looked at, so that the refusal is the error that the model gets.
func mayWrite(g *guard.Guard, name, added string) error {
	if _, err := g.Resolve(name, true); err != nil {
		return err
	}
	return guard.CheckMask(name, []byte(added))
}

// change replaces a file's text by what edit makes of it, in the file's own encoding. added is the text that edit puts in.
// edit is called again if another program changes the file meanwhile.
func change(g *guard.Guard, name, added string, edit func(text []byte) ([]byte, error)) error {
	if err := mayWrite(g, name, added); err != nil {
		return err
	}
	file, _, err := openFile(g, name) // before Rewrite, which would create the folders of a mistaken path
	if err != nil {
		return err
	}
	file.Close()
	return g.Rewrite(name, func() ([]byte, error) {
		data, err := readWhole(g, name)
		if err != nil {
			return nil, err
		}
		text, charset := decode(data)
		if !isText(data) || charset != nil && !bytes.Equal(encode(text, charset), data) {
			return nil, notText(name)
		}
		if !isASCII(added) && !utf8.Valid(text) {
			return nil, wouldMix(name)
		}
		text, err = edit(text)
		return encode(text, charset), err
	})
}

func readWhole(g *guard.Guard, name string) ([]byte, error) {
	file, info, err := openFile(g, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > maxEdit {
		return nil, fault.New(fault.Invalid, "%s is %s, and only files up to %d MiB can be changed in part", name, size(info.Size()), maxEdit>>20)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(file)
	return data.Bytes(), guard.PathError(name, err)
}

// decode returns a file's text, and its encoding if a byte order mark names one.
// Bytes that are not UTF-8 pass through, so that an edit leaves them as they were.
func decode(data []byte) ([]byte, encoding.Encoding) {
	charset := charsetOf(data)
	switch charset {
	case nil:
	case unicode.UTF8BOM:
		data = data[len("\ufeff"):]
	default:
		data, _ = charset.NewDecoder().Bytes(data) // it replaces what it cannot decode
	}
	return data, charset
}

// encode undoes decode.
func encode(text []byte, charset encoding.Encoding) []byte {
	switch charset {
	case nil:
	case unicode.UTF8BOM:
		text = append([]byte("\ufeff"), bytes.TrimPrefix(text, []byte("\ufeff"))...)
	default:
		text, _ = charset.NewEncoder().Bytes(text) // UTF-16 holds every character
	}
	return text
}

// done is the result of a change that ended with err.
func done(err error, format string, args ...any) (tools.Result, error) {
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf(format, args...)
}
