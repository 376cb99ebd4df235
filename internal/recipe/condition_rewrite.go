package recipe

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"praison/internal/template"
)

// The functions that a rewritten expression calls. They make it strict about what is missing,
// and lenient about a number or a boolean that arrived as text.
const (
	varFunc     = "_var"
	dataFunc    = "_data" // as varFunc, for a variable of which a field is read
	textFunc    = "_text"
	fieldFunc   = "_field"
	compareFunc = "_compare"
	truthFunc   = "_truth"
	numberFunc  = "_number"
	stringFunc  = "_string"
)

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

func isComparison(operator string) bool {
	return slices.Contains([]string{"==", "!=", "<", "<=", ">", ">=", "in", "contains"}, operator)
}

func isTextTest(operator string) bool {
	return operator == "matches" || operator == "startsWith" || operator == "endsWith"
}

// loosenNot reads "not a == b" as "not (a == b)", as Python does and as people mean it.
func loosenNot(node *ast.Node) {
	if test, ok := (*node).(*ast.BinaryNode); ok && (isComparison(test.Operator) || isTextTest(test.Operator)) {
		if not, ok := test.Left.(*ast.UnaryNode); ok && not.Operator == "not" {
			test.Left, not.Node, *node = not.Node, test, not
		}
	}
}

// quoteWords makes text of the bare words that a condition with placeholders compares: {{status}} == approved.
func (c *Condition) quoteWords(node *ast.Node) {
	var operands []*ast.Node
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		switch {
		case n.Operator == "==" || n.Operator == "!=":
			operands = []*ast.Node{&n.Left, &n.Right}
		case n.Operator == "in":
			operands = []*ast.Node{&n.Left}
		case n.Operator == "contains" || isTextTest(n.Operator):
			operands = []*ast.Node{&n.Right}
		}
	case *ast.ArrayNode:
		for i := range n.Nodes {
			operands = append(operands, &n.Nodes[i])
		}
	}
	for _, operand := range operands {
		word, ok := (*operand).(*ast.IdentifierNode)
		if ok && constant(word.Value) == nil && word.Value != latestOutput && word.Value != previousOutput {
			*operand, c.words = &ast.StringNode{Value: word.Value}, append(c.words, word.Value)
		}
	}
}

// constant returns the value that a word is in Python or JSON, or nil.
func constant(word string) ast.Node {
	switch word {
	case "True", "False":
		return &ast.BoolNode{Value: word == "True"}
	case "None", "null":
		return &ast.NilNode{}
	}
	return nil
}

// rewriter turns variables, fields and operators into calls, from the leaves up, and notes what is read.
type rewriter struct {
	*Condition
	refOf map[ast.Node]*template.Ref // what a rewritten node reads; a predicate's item has no Name until it is claimed
	err   error
}

func call(name string, args ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: args}
}

func (r *rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if value := constant(n.Value); value != nil {
			*node = value
		} else if n.Value != varFunc && n.Value != textFunc {
			*node = call(varFunc, &ast.StringNode{Value: n.Value})
			r.note(*node, n.Value)
			r.bareOutput = r.bareOutput || n.Value == latestOutput
		}
	case *ast.CallNode:
		r.call(n)
	case *ast.PointerNode:
		r.refOf[n] = &template.Ref{}
	case *ast.MemberNode:
		r.member(node, n)
	case *ast.ChainNode:
		*node = n.Node
	case *ast.BuiltinNode:
		r.builtin(n)
	case *ast.VariableDeclaratorNode, *ast.SequenceNode:
		r.err = errors.New("it must be one expression")
	case *ast.ConditionalNode:
		n.Cond = call(truthFunc, n.Cond)
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			n.Node = call(truthFunc, n.Node)
		} else {
			n.Node = call(numberFunc, n.Node)
		}
	case *ast.BinaryNode:
		convert := ""
		switch operator := n.Operator; {
		case isComparison(operator):
			*node = call(compareFunc, &ast.StringNode{Value: operator}, n.Left, n.Right)
		case isTextTest(operator):
			convert = stringFunc
		case slices.Contains([]string{"and", "or", "&&", "||"}, operator):
			convert = truthFunc
		case operator != "??":
			convert = numberFunc
		}
		if _, isLiteral := n.Right.(*ast.StringNode); convert == stringFunc && isLiteral {
			n.Left = call(convert, n.Left) // the compiler checks a pattern that is a literal
		} else if convert != "" {
			n.Left, n.Right = call(convert, n.Left), call(convert, n.Right)
		}
	}
}

func (r *rewriter) note(node ast.Node, name string) {
	r.refOf[node] = &template.Ref{Name: name}
	r.refs = append(r.refs, r.refOf[node])
}

// call notes a placeholder. Any other call is to a function that the library does not have.
func (r *rewriter) call(n *ast.CallNode) {
	callee, ok := n.Callee.(*ast.IdentifierNode)
	if !ok || len(n.Arguments) != 1 {
		r.err = errors.New(`there is no such function or method; write len(x), lower(x), x contains "a"`)
		if ref := r.refOf[n.Callee]; ref != nil && ref.Path == nil {
			r.err = fmt.Errorf("there is no function %s", ref.Name)
		}
	} else if name, ok := n.Arguments[0].(*ast.StringNode); ok && callee.Value == varFunc {
		r.note(n, name.Value)
	}
}

func (r *rewriter) member(node *ast.Node, n *ast.MemberNode) {
	owner, ref := "it", r.refOf[n.Node]
	if ref != nil && ref.Name != "" {
		owner = strings.Join(append([]string{ref.Name}, ref.Path...), ".")
	}
	if variable, ok := n.Node.(*ast.CallNode); ok && variable.Callee.String() == varFunc {
		variable.Callee = &ast.IdentifierNode{Value: dataFunc}
	}
	*node = call(fieldFunc, n.Node, n.Property, &ast.BoolNode{Value: n.Optional}, &ast.StringNode{Value: owner})
	if ref == nil || n.Optional {
		return
	}
	switch key := n.Property.(type) {
	case *ast.StringNode:
		ref.Path, r.refOf[*node] = append(ref.Path, key.Value), ref
	case *ast.IntegerNode:
		ref.Path, r.refOf[*node] = append(ref.Path, strconv.Itoa(key.Value)), ref
	}
}

// builtin ties the fields that a predicate reads to the list that it goes over: any(findings, .blocking).
func (r *rewriter) builtin(n *ast.BuiltinNode) {
	if n.Name == "now" {
		r.err = errors.New("now() would differ when the run is resumed; use the variable now")
	}
	if len(n.Arguments) < 2 {
		return
	}
	predicate, ok := n.Arguments[1].(*ast.PredicateNode)
	if !ok {
		return
	}
	list := r.refOf[n.Arguments[0]]
	ast.Walk(&predicate.Node, visitor(func(node *ast.Node) {
		pointer, ok := (*node).(*ast.PointerNode)
		if item := r.refOf[*node]; ok && item != nil {
			delete(r.refOf, pointer)
			if pointer.Name == "" && list != nil && list.Name != "" {
				r.refs = append(r.refs, &template.Ref{Name: list.Name, Path: slices.Concat(list.Path, []string{eachItem}, item.Path)})
			}
		}
	}))
	if slices.Contains([]string{"all", "any", "none", "one", "filter", "count"}, n.Name) {
		predicate.Node = call(truthFunc, predicate.Node)
	}
}
