package lua

import (
	"fmt"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua's interpreter takes no hooks, so what it must do differently is rewritten before it is compiled.
// A rewrite calls one of these constants, which link then replaces with a Go function.
const (
	joinConstant   = "\x00(join)"
	storeConstant  = "\x00(store)"
	extendConstant = "\x00(extend)"
	numberConstant = "\x00(number)"
	passConstant   = "\x00(pass)"
)

// link puts the functions that rewrites call in place. They hold no state, so states can share them.
func link(proto *glua.FunctionProto) {
	for i, constant := range proto.Constants {
		var fn glua.LGFunction
		switch constant {
		case glua.LString(joinConstant):
			fn = join
		case glua.LString(storeConstant):
			fn = store
		case glua.LString(extendConstant):
			fn = extend
		case glua.LString(numberConstant):
			fn = loopNumber
		case glua.LString(passConstant):
			fn = (*glua.LState).GetTop // returns its arguments
		default:
			continue
		}
		proto.Constants[i] = &glua.LFunction{IsG: true, GFunction: fn}
	}
	for _, inner := range proto.FunctionPrototypes {
		link(inner)
	}
}

func linkedCall(at ast.PositionHolder, constant string, args ...ast.Expr) *ast.FuncCallExpr {
	setSingle(args[len(args)-1], true) // an operand is one value, even as a last argument
	return placed(at, &ast.FuncCallExpr{Func: placed(at, &ast.StringExpr{Value: constant}), Args: args, AdjustRet: true})
}

// setSingle puts a call or ... in parentheses, which cut it to one value, or takes it out of them.
func setSingle(expr ast.Expr, single bool) {
	switch expr := expr.(type) {
	case *ast.FuncCallExpr:
		expr.AdjustRet = single
	case *ast.Comma3Expr:
		expr.AdjustRet = single
	}
}

// isOpen reports whether an expression gives any number of values.
func isOpen(expr ast.Expr) bool {
	switch expr := expr.(type) {
	case *ast.FuncCallExpr:
		return !expr.AdjustRet
	case *ast.Comma3Expr:
		return !expr.AdjustRet
	}
	return false
}

// openCall is linkedCall with one more argument, all of whose values are passed.
func openCall(at ast.PositionHolder, constant string, open ast.Expr, before ...ast.Expr) *ast.FuncCallExpr {
	call := linkedCall(at, constant, append(before, open)...)
	setSingle(open, false)
	return call
}

// rewriteTable keeps a constructor clear of gopher-lua's mistakes. It adds stray items after a last field such as key = f(),
// and it stores items in blocks: after a full one it misplaces whatever is not a plain item, and it drops those past the 511th.
func rewriteTable(table *ast.TableExpr) ast.Expr {
	block := glua.FieldsPerFlush
	plain := 511*block - 1 // items that can be left to it
	var items []*ast.Field
	for _, field := range table.Fields {
		if field.Key == nil {
			items = append(items, field)
		} else {
			plain = block - 1
			setSingle(field.Value, true)
		}
	}
	var result ast.Expr = table
	if last := len(table.Fields) - 1; len(items) >= block && isOpen(table.Fields[last].Value) {
		items = items[:len(items)-1]
		result = openCall(table, extendConstant, table.Fields[last].Value, table, numeral(table, len(items)))
		table.Fields = table.Fields[:last]
		setSingle(table.Fields[last-1].Value, true)
	}
	for i := plain; i < len(items); i++ {
		items[i].Key = numeral(items[i].Value, i+1)
		setSingle(items[i].Value, true)
	}
	return result
}

func numeral(at ast.PositionHolder, n int) ast.Expr {
	return placed(at, &ast.NumberExpr{Value: strconv.Itoa(n)})
}

// rewriteLocal keeps local f = function() ... end from seeing itself, which in gopher-lua it does as local function f does.
// Only that other form has a last line.
func rewriteLocal(stmt *ast.LocalAssignStmt) {
	if len(stmt.Exprs) == 1 && stmt.LastLine() == 0 {
		if _, ok := stmt.Exprs[0].(*ast.FunctionExpr); ok {
			stmt.Exprs = append(stmt.Exprs, placed(stmt, &ast.NilExpr{}))
		}
	}
}

// rewriteCall passes the results of coroutine.yield through a function. gopher-lua cannot resume from a tail call of it,
// and does not fill with nil the variables for which resume brings no value.
func rewriteCall(call *ast.FuncCallExpr) ast.Expr {
	if strings.TrimPrefix(dotted(call.Func), "coroutine.") != "yield" {
		return call
	}
	single := call.AdjustRet
	passed := openCall(call, passConstant, call)
	passed.AdjustRet = single
	return passed
}

// rewriteRange lets a loop count to a string of digits, which is what a parameter without an annotation holds.
func rewriteRange(stmt *ast.NumberForStmt) {
	for _, bound := range [...]*ast.Expr{&stmt.Init, &stmt.Limit, &stmt.Step} {
		switch (*bound).(type) {
		case nil, *ast.NumberExpr:
		default:
			*bound = linkedCall(stmt, numberConstant, *bound)
		}
	}
}

// rewriteJoin makes a .. b .. c one call of join, since s = s .. s would outrun any watchdog.
func rewriteJoin(expr *ast.StringConcatOpExpr) ast.Expr {
	if rest, ok := expr.Rhs.(*ast.FuncCallExpr); ok {
		if constant, ok := rest.Func.(*ast.StringExpr); ok && constant.Value == joinConstant {
			return linkedCall(expr, joinConstant, append([]ast.Expr{expr.Lhs}, rest.Args...)...)
		}
	}
	return linkedCall(expr, joinConstant, expr.Lhs, expr.Rhs)
}

func rewriteAssignment(stmt *ast.AssignStmt) ast.Stmt {
	if len(stmt.Lhs) > 1 || len(stmt.Rhs) > 1 {
		return spellOut(stmt)
	}
	// One target takes one value anyway, and for s = (f(s)) gopher-lua overwrites the locals after s.
	setSingle(stmt.Rhs[0], false)
	field, ok := stmt.Lhs[0].(*ast.AttrGetExpr)
	if !ok {
		if _, logical := stmt.Rhs[0].(*ast.LogicalOpExpr); logical {
			return spellOut(stmt) // in x = f() and y, gopher-lua leaves a local as it was if f gives nil
		}
		return stmt
	}
	if _, named := field.Key.(*ast.StringExpr); named {
		return stmt
	}
	return placed(stmt, &ast.FuncCallStmt{Expr: linkedCall(stmt, storeConstant, field.Object, field.Key, stmt.Rhs[0])})
}

// spellOut rewrites an assignment to several targets so that every value is read before any is written.
// gopher-lua writes a local as soon as its value is known, so that a, b = b, a would leave both equal.
func spellOut(stmt *ast.AssignStmt) ast.Stmt {
	places, values := placed(stmt, &ast.LocalAssignStmt{}), placed(stmt, &ast.LocalAssignStmt{Exprs: stmt.Rhs})
	count := 0
	temporary := func(in *ast.LocalAssignStmt) ast.Expr {
		count++
		name := fmt.Sprintf("(value %d)", count)
		in.Names = append(in.Names, name)
		return placed(stmt, &ast.IdentExpr{Value: name})
	}
	hold := func(expr ast.Expr) ast.Expr {
		if _, constant := expr.(ast.ConstExpr); constant {
			return expr
		}
		places.Exprs = append(places.Exprs, expr)
		return temporary(places)
	}
	steps := []ast.Stmt{places, values}
	for _, target := range stmt.Lhs {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			target = placed(field, &ast.AttrGetExpr{Object: hold(field.Object), Key: hold(field.Key)})
		}
		single := placed(stmt, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{temporary(values)}})
		steps = append(steps, rewriteAssignment(single))
	}
	if len(places.Names) == 0 {
		steps = steps[1:]
	}
	return placed(stmt, &ast.DoBlockStmt{Stmts: steps})
}

// rewriteBody starts a loop's body with a local, since gopher-lua misroutes a jump back to another jump, as in "if false".
// With closes set, a function captures that local, which makes a break release all that was captured inside the loop.
func rewriteBody(loop ast.Stmt, body []ast.Stmt, closes bool) []ast.Stmt {
	const name = "(loop)"
	first := placed(loop, &ast.LocalAssignStmt{Names: []string{name}})
	if closes { // a local function sees itself
		use := placed(loop, &ast.ReturnStmt{Exprs: []ast.Expr{placed(loop, &ast.IdentExpr{Value: name})}})
		first.Exprs = []ast.Expr{placed(loop, &ast.FunctionExpr{ParList: &ast.ParList{}, Stmts: []ast.Stmt{use}})}
	}
	return append([]ast.Stmt{first}, body...)
}

// rewriteIterator gives for k, v in next, t its third value, for which gopher-lua takes whatever was last in that place.
func rewriteIterator(stmt *ast.GenericForStmt) {
	if isOpen(stmt.Exprs[len(stmt.Exprs)-1]) {
		return
	}
	for len(stmt.Exprs) < 3 {
		stmt.Exprs = append(stmt.Exprs, placed(stmt, &ast.NilExpr{}))
	}
}

func placed[T ast.PositionHolder](at ast.PositionHolder, node T) T {
	node.SetLine(at.Line())
	node.SetLastLine(at.LastLine())
	return node
}
