package cli

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"praison/internal/tools/lua"
)

// section is the part of a page that describes one Go type.
type section struct{ title, typeName, intro string }

// specsOf returns the declarations of the package under internal that a name such as "llm.Usage" is in, and the name's last part.
func specsOf(t *testing.T, typeName string) (specs []ast.Spec, name string) {
	folder, name, _ := strings.Cut(typeName, ".")
	files, _ := filepath.Glob(filepath.Join("..", folder, "*.go"))
	deeper, _ := filepath.Glob(filepath.Join("..", "*", folder, "*.go"))
	for _, file := range append(files, deeper...) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range parsed.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok {
				specs = append(specs, group.Specs...)
			}
		}
	}
	return specs, name
}

func comment(beside, above *ast.CommentGroup) string {
	return prose(strings.TrimSpace(cmp.Or(beside.Text(), above.Text())))
}

// constantsOf returns the value and the comment of each constant of a string type.
func constantsOf(t *testing.T, typeName string) (rows [][]string) {
	specs, name := specsOf(t, typeName)
	for _, spec := range specs {
		if value, ok := spec.(*ast.ValueSpec); ok && value.Type != nil && types.ExprString(value.Type) == name && value.Values != nil {
			rows = append(rows, []string{strings.Trim(types.ExprString(value.Values[0]), `"`), comment(value.Comment, value.Doc)})
		}
	}
	return rows
}

// keysOf returns the key, by the given tag, and the comment of each field of a struct. A field links to the section on its type.
func keysOf(t *testing.T, typeName, tagName string, sections []section) (rows [][]string) {
	specs, name := specsOf(t, typeName)
	for _, spec := range specs {
		declared, ok := spec.(*ast.TypeSpec)
		if !ok || declared.Name.Name != name {
			continue
		}
		if declared.Assign.IsValid() {
			return keysOf(t, types.ExprString(declared.Type), tagName, sections)
		}
		fields, ok := declared.Type.(*ast.StructType)
		if !ok {
			return nil
		}
		for _, field := range fields.Fields.List {
			kind := strings.TrimLeft(types.ExprString(field.Type), "[]*")
			if !strings.Contains(kind, ".") {
				kind = strings.TrimSuffix(typeName, name) + kind
			}
			if field.Names == nil {
				rows = append(rows, keysOf(t, kind, tagName, sections)...)
			}
			if field.Tag == nil {
				continue
			}
			key, options, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get(tagName), ",")
			if key == "-" {
				continue
			}
			key, meaning := code(key), comment(field.Comment, field.Doc)
			if options != "" {
				key += " (optional)"
			}
			for _, s := range sections {
				if s.typeName == kind {
					title := strings.ToLower(s.title)
					meaning = strings.TrimPrefix(fmt.Sprintf("%s; see [%s](#%s)", meaning, title, strings.ReplaceAll(title, " ", "-")), "; ")
				}
			}
			rows = append(rows, []string{key, meaning})
		}
		return rows
	}
	t.Fatalf("there is no type %s", typeName)
	return nil
}

// luaPage reads the definitions that editors get. Blank lines part their entries, and each module's come together.
func luaPage(_ *testing.T, p *page) {
	p.add("# Lua's host functions\n\n[Lua tools](../lua.md) has examples and limits. A `?` marks what may be left out or be `nil`.")
	var (
		module   = regexp.MustCompile(`(?m)^(\w+) = \{\}$`)
		member   = regexp.MustCompile(`(?m)^(?:function )?([\w.]+)(\(| = )`)
		class    = regexp.MustCompile(`(?m)^---@class (\S+)`)
		alias    = regexp.MustCompile(`(?m)^---@alias (\S+) (.*)`)
		describe = regexp.MustCompile(`(?m)^--- (.*)`)
		// A type ends at the first space that is outside brackets and follows no colon or comma.
		typed   = `((?:\{[^}]*\}|\([^)]*\)|<[^>]*>|[:,] |\S)+) ?(.*)`
		param   = regexp.MustCompile(`(?m)^---@param (\S+) ` + typed)
		field   = regexp.MustCompile(`(?m)^---@field (\S+) ` + typed)
		returns = regexp.MustCompile(`(?m)^---@return ` + typed)
	)
	var functions [][]string
	var classes page
	flush := func() {
		p.table([]string{"Function", "Returns", "Meaning"}, functions)
		functions = nil
	}
	p.add("## Global functions")
	for entry := range strings.SplitSeq(lua.Definitions(), "\n\n") {
		var notes []string
		for _, line := range describe.FindAllStringSubmatch(entry, -1) {
			notes = append(notes, line[1])
		}
		about := prose(strings.Join(notes, " "))
		if m := module.FindStringSubmatch(entry); m != nil {
			flush()
			p.add("## " + m[1])
			p.add(about)
		} else if m := member.FindStringSubmatch(entry); m != nil {
			var arguments, results []string
			for _, line := range param.FindAllStringSubmatch(entry, -1) {
				if arguments = append(arguments, line[1]+": "+line[2]); line[3] != "" {
					about += " " + code(strings.TrimSuffix(line[1], "?")) + ": " + sentence(line[3])
				}
			}
			for _, line := range returns.FindAllStringSubmatch(entry, -1) {
				results = append(results, strings.TrimSpace(code(line[1])+" "+prose(line[2])))
			}
			if m[2] == "(" {
				m[1] += "(" + strings.Join(arguments, ", ") + ")"
			}
			functions = append(functions, []string{code(m[1]), strings.Join(results, ", "), about})
		} else if m := class.FindStringSubmatch(entry); m != nil {
			var rows [][]string
			for _, line := range field.FindAllStringSubmatch(entry, -1) {
				rows = append(rows, []string{code(line[1]), code(line[2]), prose(line[3])})
			}
			classes.add("## " + m[1])
			classes.add(about)
			classes.table([]string{"Field", "Type", "Meaning"}, rows)
		} else if m := alias.FindStringSubmatch(entry); m != nil {
			classes.add("## " + m[1])
			classes.add("This stands for " + code(m[2]) + ".")
		}
	}
	flush()
	p.Write(classes.Bytes())
}
