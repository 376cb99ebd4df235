package python

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"praison/internal/fault"
	"praison/internal/plaintext"
)

// maxFile is the size of the largest Python file that is read.
const maxFile = 8 << 20

// sources is the text of the author's files, by path. It is only searched here: what it means is for Python to say.
type sources map[string]string

// sources reads the given files, and each of the project's files that an import statement in them may name,
// even one inside a function. It returns nil if the project's only file is not there.
func (p project) sources(files []string) (sources, error) {
	if len(p.Files) == 1 {
		if _, err := os.Stat(p.Files[0]); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
	}
	imports := regexp.MustCompile(`(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:\\\n|.)*)`)
	found := sources{}
	for files = slices.Clone(files); len(files) > 0; files = files[1:] {
		file := files[0]
		if _, seen := found[file]; seen {
			continue
		}
		text, err := readSource(file)
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err).At(p.pos(location{File: file}))
		}
		found[file] = text
		for _, match := range imports.FindAllStringSubmatch(text, -1) {
			from := match[1]
			files = append(files, p.moduleFiles(file, from)...)
			if strings.Trim(from, ".") != "" {
				from += "."
			}
			for _, name := range strings.FieldsFunc(match[2], func(r rune) bool { return !isLetterOrDigit(r) && r != '_' && r != '.' }) {
				files = append(files, p.moduleFiles(file, from+strings.Trim(name, "."))...)
			}
		}
	}
	return found, nil
}

func readSource(file string) (string, error) {
	info, err := os.Stat(file)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", errors.New("this is not a file of at most 8 MB")
	}
	text, err := os.ReadFile(file)
	if bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("this file is UTF-16 or binary, which Python cannot run; save it as UTF-8")
	}
	return plaintext.UnixLines(strings.TrimPrefix(string(text), "\ufeff")), err
}

// moduleFiles returns the project's files that run when importer imports a module: its own, and its packages'.
func (p project) moduleFiles(importer, module string) (files []string) {
	name := strings.TrimLeft(module, ".")
	roots := p.Roots
	if dots := len(module) - len(name); dots > 0 {
		roots = []string{filepath.Join(importer, strings.Repeat("../", dots))}
	}
	for _, stem := range roots {
		for _, part := range strings.FieldsFunc(name, func(r rune) bool { return r == '.' }) {
			stem = filepath.Join(stem, part)
			for _, file := range []string{filepath.Join(stem, "__init__.py"), stem + ".py"} {
				if _, err := os.Stat(file); err == nil {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

// digest changes when any of the files does, and not when their folder is moved.
func (s sources) digest() string {
	hash := sha256.New()
	for _, file := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintf(hash, "%d\n%s", len(s[file]), s[file])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// mention reports whether a file has the name as a whole word, or in the form "Order Lookup" for order_lookup.
func (s sources) mention(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return !isLetterOrDigit(r) })
	pattern := regexp.MustCompile(`(?i)(^|\W)` + strings.Join(words, `[\W_]+`) + `(\W|$)`)
	for _, text := range s {
		for line := range strings.Lines(strings.ToLower(text)) {
			if len(words) > 0 && strings.Contains(line, strings.ToLower(words[0])) && pattern.MatchString(line) {
				return true
			}
		}
	}
	return false
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
