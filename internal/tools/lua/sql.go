package lua

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"zombiezen.com/go/sqlite"

	"praison/internal/fault"
	"praison/internal/guard"
)

// maxRows is how many rows one query may return.
const maxRows = 200_000

func sqlModule(st *state) glua.LValue {
	methods := st.library(member{"query", inCall(sqlQuery)}, member{"one", inCall(sqlOne)}, member{"exec", inCall(sqlExec)})
	methods.RawSetString("__index", methods)
	return st.library(member{"open", func(c *call, L *glua.LState) int {
		write := option[glua.LBool](c.options(L, 2, "write"), "write")
		return push(L, &glua.LUserData{Value: database{L.CheckString(1), bool(write)}, Metatable: methods})
	}})
}

func sqlQuery(c *call, L *glua.LState) int {
	rows := c.newArray(0)
	var names []string
	c.runStatement(L, func(stmt *sqlite.Stmt) bool {
		if names == nil {
			L.Push(rows) // where they count as the state's memory
			names = columnNames(stmt)
		}
		if rows.Len() == maxRows {
			c.raise(L, fault.New(fault.Invalid, "the query gives more than %d rows", maxRows).WithHint("add a LIMIT"))
		}
		rows.Append(c.row(stmt, names))
		return true
	})
	return push(L, rows)
}

func sqlOne(c *call, L *glua.LState) int {
	row := glua.LNil
	c.runStatement(L, func(stmt *sqlite.Stmt) bool {
		row = c.row(stmt, columnNames(stmt))
		return false
	})
	return push(L, row)
}

func sqlExec(c *call, L *glua.LState) int {
	conn := c.runStatement(L, func(*sqlite.Stmt) bool { return true })
	result := c.newObject(2)
	result.RawSetString("changes", glua.LNumber(conn.Changes()))
	c.setInteger(result, "last_id", conn.LastInsertRowID())
	return push(L, result)
}

// runStatement runs db:method(statement, values...), and passes each row to each until that returns false.
func (c *call) runStatement(L *glua.LState, each func(*sqlite.Stmt) bool) *sqlite.Conn {
	var db database
	if handle, ok := L.Get(1).(*glua.LUserData); ok {
		db, _ = handle.Value.(database)
	}
	if db.path == "" {
		L.RaiseError(`call this on a handle, with a colon: sql.open("orders.db"):query("SELECT ...")`)
	}
	db.write = db.write && c.readOnlyTool() == ""
	text := skipBlank(L.CheckString(2))
	if text == "" || strings.ContainsRune(text, 0) {
		c.raise(L, errors.New("the statement is empty or holds a NUL character"))
	}
	conn, err := c.connect(db)
	c.check(L, err)
	stmt, trailing, err := conn.PrepareTransient(text)
	c.check(L, db.explain(err))
	finished := false
	defer func() {
		if !finished {
			_ = stmt.Finalize() // it repeats the error that is being raised
		}
	}()
	if skipBlank(text[len(text)-trailing:]) != "" {
		c.raise(L, errors.New("a call runs one statement, but more follow the first"))
	}
	values := c.parameterValues(L, stmt)
	for i, value := range values {
		bind(L, stmt, i+1, value)
	}
	if db.write {
		c.check(L, guard.CheckMask(db.path, fmt.Append(nil, text, values)))
	}
	for more := true; more; more = more && each(stmt) {
		more, err = stmt.Step()
		c.checkStopped(L)
		c.check(L, db.explain(err))
	}
	finished = true
	c.check(L, db.explain(stmt.Finalize())) // a statement that was left early commits here
	return conn
}

// skipBlank skips spaces, comments and semicolons.
func skipBlank(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n\f;")
		switch {
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[len("/*"):], "*/")
		default:
			return text
		}
	}
}

// parameterValues returns a value for each parameter, from the further arguments or from one table.
func (c *call) parameterValues(L *glua.LState, stmt *sqlite.Stmt) []glua.LValue {
	count, values := stmt.BindParamCount(), arguments(L, 3)
	if table, ok := L.Get(3).(*glua.LTable); ok && len(values) == 1 {
		values = items(table)
		// In a table, nil cannot be told from a value left out, so the last of a list must be json.null.
		for i := len(values) + 1; i <= count; i++ {
			name := stmt.BindParamName(i)
			if name == "" || name[0] == '?' {
				break
			}
			values = append(values, table.RawGetString(name[1:]))
		}
	}
	for len(values) > count && values[len(values)-1] == glua.LNil {
		values = values[:len(values)-1]
	}
	if len(values) != count {
		c.raise(L, fmt.Errorf("the statement takes %d values, but has %d", count, len(values)))
	}
	return values
}

func bind(L *glua.LState, stmt *sqlite.Stmt, i int, value glua.LValue) {
	switch value := value.(type) {
	case *glua.LNilType:
		stmt.BindNull(i)
	case glua.LBool:
		stmt.BindBool(i, bool(value))
	case glua.LString:
		stmt.BindText(i, string(value))
	case glua.LNumber:
		if number := float64(value); number == math.Trunc(number) && math.Abs(number) <= maxExact {
			stmt.BindInt64(i, int64(number))
		} else {
			stmt.BindFloat(i, number)
		}
	default:
		var text literal
		if data, ok := value.(*glua.LUserData); ok {
			text, _ = data.Value.(literal)
		}
		if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			stmt.BindInt64(i, whole)
		} else if text == "null" {
			stmt.BindNull(i)
		} else {
			L.RaiseError("value %d is a %s, which SQL cannot hold", i, value.Type())
		}
	}
}

func columnNames(stmt *sqlite.Stmt) []string {
	names := make([]string, stmt.ColumnCount())
	for i := range names {
		if names[i] = stmt.ColumnName(i); names[i] == "" { // a later column has its name, as in a join
			names[i] = fmt.Sprintf("column_%d", i+1)
		}
	}
	return names
}

func (c *call) row(stmt *sqlite.Stmt, names []string) *glua.LTable {
	row := c.newObject(len(names))
	for i, name := range names {
		switch stmt.ColumnType(i) {
		case sqlite.TypeNull:
			c.setLiteral(row, glua.LString(name), "null")
		case sqlite.TypeInteger:
			c.setInteger(row, name, stmt.ColumnInt64(i))
		case sqlite.TypeFloat:
			row.RawSetString(name, glua.LNumber(stmt.ColumnFloat(i)))
		default:
			row.RawSetString(name, glua.LString(stmt.ColumnText(i)))
		}
	}
	return row
}

func (st *state) setInteger(table *glua.LTable, key string, value int64) {
	if value > maxExact || value < -maxExact {
		st.setLiteral(table, glua.LString(key), strconv.FormatInt(value, 10))
	} else {
		table.RawSetString(key, glua.LNumber(value))
	}
}
