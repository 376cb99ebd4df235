package toolbox

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/recipe"
)

// DotEnv returns the variables of the .env in a recipe's own folder, if it has one.
func DotEnv(folder recipe.Folder) (map[string]string, error) {
	if folder.Dir == "" {
		return nil, nil
	}
	file := path.Join(folder.Label, ".env")
	data, err := fs.ReadFile(folder.FS, ".env")
	if info, statErr := fs.Stat(folder.FS, ".env"); errors.Is(err, fs.ErrNotExist) || statErr == nil && info.IsDir() {
		return nil, nil // a folder of that name is a Python environment
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%w", err).At(fault.Pos{File: file})
	}
	text, err := plaintext.Decode(file, data)
	if err != nil {
		return nil, err
	}
	vars, err := parseDotEnv(text, file)
	if roots := vars["SSL_CERT_FILE"]; roots != "" && !filepath.IsAbs(roots) { // the current folder must not choose whom to trust
		vars["SSL_CERT_FILE"] = filepath.Join(folder.Dir, roots)
	}
	return vars, err
}

// parseDotEnv reads the form that recipes' files were written in, which is python-dotenv's.
// Go's dotenv libraries would cut a password short at a # or a $.
func parseDotEnv(text, file string) (map[string]string, error) {
	const (
		name  = `(?:export[ \t]+)?([\w.-]+)[ \t]*[=:]`
		value = `(?:[ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)")|([ \t]*[^\s'"].*?)??)`
	)
	entry := regexp.MustCompile(`^(?:\s+|#.*|` + name + value + `(?:[ \t]+(?:#.*)?)?\n)`)
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r", `\t`, "\t")
	text = plaintext.UnixLines(text) + "\n"
	vars := map[string]string{}
	for rest := text; rest != ""; {
		match := entry.FindStringSubmatch(rest)
		if match == nil { // the line itself may hold a secret, so it is not shown
			return nil, fault.New(fault.Invalid, "this line is not NAME=value, or its quotes do not close at the value's end").
				At(fault.Pos{File: file, Line: 1 + strings.Count(text[:len(text)-len(rest)], "\n")})
		}
		rest = rest[len(match[0]):]
		if match[1] == "" {
			continue
		}
		vars[match[1]] = match[2] + guard.Expand(unescape.Replace(match[3])+strings.TrimSpace(match[4]), func(name string, _ bool) string {
			return cmp.Or(os.Getenv(name), vars[name]) //nolint:forbidigo // the guard.Env is built from this result
		})
	}
	return vars, nil
}
