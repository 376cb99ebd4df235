package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"praison/internal/fault"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Condition is a test on variables. A model's text is a value in it, never code.
type Condition struct {
	Source string

	program *vm.Program     // nil for a word, which must be the latest output's verdict
	texts   []template.Text // its quoted texts that hold placeholders
	refs    []*template.Ref
	words   []string // bare words that it compares as text
	pos     fault.Pos

	bareOutput bool // it names output outside a placeholder
	ownOutput  bool // the recipe has a variable named output
}

// variable returns the variable that a name in the condition means. The recipe alone decides what output is,
// so that a caller's variable or a row's column of that name cannot stand in for the answer that is being judged.
func (c *Condition) variable(name string) string {
	if name == latestOutput && !c.ownOutput {
		return previousOutput
	}
	return name
}

// Holds evaluates the condition. The lookup gives the latest output as previous_output.
// A missing variable or field is an error, never false.
func (c *Condition) Holds(lookup template.Lookup) (bool, error) {
	var result any
	var err error
	if c.program != nil {
		result, err = vm.Run(c.program, c.environment(lookup))
	} else {
		var text string
		text, err = template.Text{Source: "{{" + previousOutput + "}}"}.Render(lookup)
		answer := template.Value{Text: text}
		result = hasVerdict(answer, c.Source) && !overruled(answer, c.Source)
	}
	if err != nil {
		return false, fault.New(fault.Failed, "cannot tell whether %s: %s", c.Source, exprMessage(err)).At(c.pos)
	}
	return truth(result), nil
}

// IsVerdict reports whether the condition is a plain word, and no expression.
func (c *Condition) IsVerdict() bool { return c.program == nil }

// reads lists the variables that the condition names, with the fields that must exist in them.
func (c *Condition) reads() []template.Ref {
	if c == nil {
		return nil
	}
	var refs []template.Ref
	for _, ref := range c.refs {
		refs = append(refs, template.Ref{Name: ref.Name, Path: ref.Path, Raw: strings.Join(append([]string{ref.Name}, ref.Path...), ".")})
	}
	for _, text := range c.texts {
		refs = append(refs, text.Refs()...)
	}
	return refs
}

func exprMessage(err error) string {
	if e, ok := errors.AsType[*file.Error](err); ok {
		return e.Message
	}
	return err.Error()
}

// until reads the end of a repeat: an expression, or the verdict that the output must give.
func (d *decoder) until(n yamldoc.Node) *Condition {
	if !n.IsScalar() {
		return d.condition(n)
	}
	source := strings.TrimSpace(n.Text())
	looksLikeCode := regexp.MustCompile(`[=<>{(&|]|\w[.[]\w|\s(contains|matches|startsWith|endsWith)\s|["']\s+(not\s+)?in\s|\sin\s+(\[|output|previous_output)`)
	if source == "" || looksLikeCode.MatchString(source) {
		return d.condition(n)
	}
	return &Condition{Source: strings.Trim(source, `"'`), pos: n.Pos()}
}

// condition reads an expression. It is nil if there is none.
func (d *decoder) condition(n yamldoc.Node) *Condition {
	if !n.Exists() {
		return nil
	}
	c := &Condition{Source: strings.TrimSpace(n.Text()), pos: n.Pos()}
	if err := c.compile(); err != nil && n.IsScalar() {
		_ = n.Errorf("%s is not a valid condition: %s", n.Key(), exprMessage(err)).
			WithHint(`write it like score >= 80 and verdict == "pass"`)
		c.refs = nil
	}
	return c
}

func (c *Condition) compile() error {
	code, hasPlaceholders := c.code()
	for _, ref := range c.reads() {
		if _, err := ref.Filter(template.Value{}); err != nil {
			return err
		}
	}
	tree, err := parser.Parse(code)
	if err != nil {
		return err
	}
	ast.Walk(&tree.Node, visitor(loosenNot))
	if hasPlaceholders {
		ast.Walk(&tree.Node, visitor(c.quoteWords))
	}
	r := &rewriter{Condition: c, refOf: map[ast.Node]*template.Ref{}}
	ast.Walk(&tree.Node, r)
	if r.err != nil {
		return r.err
	}
	c.program, err = compiler.Compile(tree, nil)
	return err
}

// code returns the expression with a call in place of each placeholder, so that no value is ever parsed.
func (c *Condition) code() (code string, hasPlaceholders bool) {
	var out strings.Builder
	for rest := quotePhrase(c.Source); rest != ""; {
		size := 1
		piece := rest[:1]
		if strings.Contains("\"'`", piece) {
			size = quotedLength(rest)
			piece = rest[:size]
			if text := (template.Text{Source: strings.TrimSuffix(piece[1:], piece[:1])}); hasRequiredRef(text) {
				piece = fmt.Sprintf("%s(%d)", textFunc, len(c.texts))
				c.texts, hasPlaceholders = append(c.texts, text), true
			}
		} else if ref, ok := leadingRef(rest); ok && ref.Filters != nil {
			size, piece = len(ref.Raw), fmt.Sprintf("%s(%d)", textFunc, len(c.texts))
			c.texts, hasPlaceholders = append(c.texts, template.Text{Source: ref.Raw}), true
		} else if ok {
			size, piece, hasPlaceholders = len(ref.Raw), varFunc+"("+strconv.Quote(ref.Name)+")", true
			for _, key := range ref.Path {
				piece += "[" + strconv.Quote(key) + "]"
			}
		}
		out.WriteString(piece)
		rest = rest[size:]
	}
	return out.String(), hasPlaceholders
}

func hasRequiredRef(text template.Text) bool {
	return slices.ContainsFunc(text.Refs(), func(ref template.Ref) bool { return !ref.Optional })
}

// leadingRef returns the placeholder that s starts with.
func leadingRef(s string) (template.Ref, bool) {
	if s != "" && (s[0] == '{' || s[0] == '<') {
		if refs := (template.Text{Source: s[:min(len(s), 512)]}).Refs(); len(refs) > 0 && refs[0].Offset == 0 {
			return refs[0], true
		}
	}
	return template.Ref{}, false
}

// quotedLength returns the length of the quoted text that s starts with, or of s if it is not closed.
func quotedLength(s string) int {
	for i := 1; i < len(s); i++ {
		if s[i] == s[0] {
			return i + 1
		} else if s[i] == '\\' && s[0] != '`' {
			i++
		}
	}
	return len(s)
}

// quotePhrase puts quotes around the words in "{{status}} == in progress" and "timed out in {{message}}".
func quotePhrase(source string) string {
	isPhrase := func(text string) bool {
		words := strings.Fields(text)
		return (len(words) > 1 || strings.ContainsAny(text, "-:/")) && !strings.ContainsAny(text, "\"'`{}()[]<>=&|+*") &&
			!slices.Contains(words, "and") && !slices.Contains(words, "or") && template.IsName(text[:1])
	}
	if ref, ok := leadingRef(source); ok {
		for _, operator := range []string{"==", "!=", "contains "} {
			words, found := strings.CutPrefix(strings.TrimSpace(source[len(ref.Raw):]), operator)
			if words = strings.TrimSpace(words); found && isPhrase(words) {
				return ref.Raw + " " + operator + strconv.Quote(words)
			}
		}
	}
	words, rest, _ := strings.Cut(source, " in {{")
	if rest != "" && isPhrase(words) && !strings.HasSuffix(words, " not") && !strings.HasPrefix(words, "not ") {
		return strconv.Quote(words) + " in {{" + rest
	}
	return source
}
