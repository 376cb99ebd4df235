package lua

import (
	"fmt"

	"github.com/yuin/gopher-lua/ast"
)

// maxNesting is how deep expressions and blocks may lie, which keeps the compiler's recursion bounded.
const maxNesting = 5000

// imports is the modules that a chunk may require.
type imports struct {
	named   []string // by a constant
	unknown bool     // it also uses require in another way, or loads code from a string
}

// walker applies the rewrites to a chunk's syntax, and notes its imports.
type walker struct {
	imports
	depth   int
	tooDeep bool

	functions, breaks int // seen so far
}

func walk(block []ast.Stmt) (imports, error) {
	var w walker
	w.block(block)
	if w.tooDeep {
		return imports{}, fmt.Errorf("the code nests deeper than %d levels", maxNesting)
	}
	return w.imports, nil
}

func (w *walker) descend() bool {
	w.depth++
	w.tooDeep = w.tooDeep || w.depth > maxNesting
	return !w.tooDeep
}

func (w *walker) block(block []ast.Stmt) {
	if w.descend() {
		for i, stmt := range block {
			w.statement(stmt)
			if assignment, ok := stmt.(*ast.AssignStmt); ok {
				block[i] = rewriteAssignment(assignment)
			}
		}
	}
	w.depth--
}

func (w *walker) statement(stmt ast.Stmt) {
	switch stmt := stmt.(type) {
	case *ast.AssignStmt:
		w.list(stmt.Rhs)
		w.list(stmt.Lhs)
	case *ast.LocalAssignStmt:
		w.list(stmt.Exprs)
		rewriteLocal(stmt)
	case *ast.FuncDefStmt:
		w.expression(stmt.Func)
	case *ast.FuncCallStmt:
		w.expressions(&stmt.Expr)
	case *ast.ReturnStmt:
		w.list(stmt.Exprs)
	case *ast.DoBlockStmt:
		w.block(stmt.Stmts)
	case *ast.WhileStmt:
		w.expressions(&stmt.Condition)
		stmt.Stmts = w.loop(stmt, stmt.Stmts)
	case *ast.BreakStmt:
		w.breaks++
	case *ast.RepeatStmt:
		stmt.Stmts = w.loop(stmt, stmt.Stmts)
		w.expressions(&stmt.Condition)
	case *ast.IfStmt:
		w.expressions(&stmt.Condition)
		w.block(stmt.Then)
		w.block(stmt.Else)
	case *ast.NumberForStmt:
		w.expressions(&stmt.Init, &stmt.Limit, &stmt.Step)
		stmt.Stmts = w.loop(stmt, stmt.Stmts)
		rewriteRange(stmt)
	case *ast.GenericForStmt:
		w.list(stmt.Exprs)
		stmt.Stmts = w.loop(stmt, stmt.Stmts)
		rewriteIterator(stmt)
	}
}

func (w *walker) loop(loop ast.Stmt, body []ast.Stmt) []ast.Stmt {
	functions, breaks := w.functions, w.breaks
	w.block(body)
	return rewriteBody(loop, body, w.functions > functions && w.breaks > breaks)
}

func (w *walker) list(list []ast.Expr) {
	for i := range list {
		w.expressions(&list[i])
	}
}

func (w *walker) expressions(places ...*ast.Expr) {
	if w.descend() {
		for _, expr := range places {
			w.expression(*expr)
			switch found := (*expr).(type) {
			case *ast.StringConcatOpExpr:
				*expr = rewriteJoin(found)
			case *ast.TableExpr:
				*expr = rewriteTable(found)
			case *ast.FuncCallExpr:
				*expr = rewriteCall(found)
			}
		}
	}
	w.depth--
}

func (w *walker) expression(expr ast.Expr) {
	switch expr := expr.(type) {
	case *ast.IdentExpr:
		switch expr.Value {
		case "require", "load", "loadstring", "_G", "getfenv":
			w.unknown = true
		}
	case *ast.FunctionExpr:
		w.functions++
		w.block(expr.Stmts)
	case *ast.FuncCallExpr:
		if dotted(expr.Func) == "require" && len(expr.Args) == 1 {
			if module, constant := expr.Args[0].(*ast.StringExpr); constant {
				w.named = append(w.named, module.Value)
				return
			}
		}
		w.list(expr.Args)
		w.expressions(&expr.Func, &expr.Receiver)
	case *ast.TableExpr:
		for _, field := range expr.Fields {
			w.expressions(&field.Key, &field.Value)
		}
	case *ast.AttrGetExpr:
		w.expressions(&expr.Object, &expr.Key)
	case *ast.LogicalOpExpr:
		w.expressions(&expr.Lhs, &expr.Rhs)
	case *ast.RelationalOpExpr:
		w.expressions(&expr.Lhs, &expr.Rhs)
	case *ast.StringConcatOpExpr:
		w.expressions(&expr.Lhs, &expr.Rhs)
	case *ast.ArithmeticOpExpr:
		w.expressions(&expr.Lhs, &expr.Rhs)
	case *ast.UnaryMinusOpExpr:
		w.expressions(&expr.Expr)
	case *ast.UnaryNotOpExpr:
		w.expressions(&expr.Expr)
	case *ast.UnaryLenOpExpr:
		w.expressions(&expr.Expr)
	}
}

// dotted spells a name such as a or a.b, and gives "" for any other expression.
func dotted(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.IdentExpr:
		return expr.Value
	case *ast.AttrGetExpr:
		object, named := expr.Object.(*ast.IdentExpr)
		if key, ok := expr.Key.(*ast.StringExpr); ok && named {
			return object.Value + "." + key.Value
		}
	}
	return ""
}
