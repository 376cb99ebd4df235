package lua

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"praison/internal/fault"
	"praison/internal/guard"
)

// busyTimeout is how long a statement waits for another writer.
const busyTimeout = 5 * time.Second

// database is what sql.open returns. Each call has its own connection to it, so a transaction cannot span calls.
type database struct {
	path  string
	write bool
}

func (c *call) connect(db database) (*sqlite.Conn, error) {
	if conn := c.opened[db]; conn != nil {
		return conn, nil
	}
	var conn *sqlite.Conn
	var err error
	if db.write {
		c.run.Guard.NoteRead(db.path, guard.Database)
		c.closed = append(c.closed, c.run.Guard.NoteChange(db.path, guard.Database))
		conn, err = c.createDatabase(db.path)
	} else {
		conn, err = lookUp(c, db.path, folder.openDatabase)
	}
	if err != nil {
		// Whatever was asked, there is no answer without the database.
		failure := asFault(db.explain(err), fault.Failed)
		if failure.Status == fault.Invalid {
			failure.Status = fault.Failed
		}
		return nil, failure
	}
	if c.opened == nil {
		c.opened = map[database]*sqlite.Conn{}
	}
	c.opened[db] = conn
	conn.SetInterrupt(c.ctx.Done())
	conn.SetBusyTimeout(busyTimeout)
	conn.Limit(sqlite.LimitAttached, 0)
	conn.Limit(sqlite.LimitLength, maxString)
	return conn, errors.Join(conn.SetDefensive(true), conn.SetAuthorizer(sqlite.AuthorizeFunc(db.authorize)))
}

// authorize keeps a statement to its own file and its own connection.
func (db database) authorize(action sqlite.Action) sqlite.AuthResult {
	processWide := []string{"temp_store_directory", "data_store_directory", "hard_heap_limit", "soft_heap_limit"}
	switch kind := action.Type(); {
	case kind == sqlite.OpAttach,
		kind == sqlite.OpPragma && slices.Contains(processWide, strings.ToLower(action.Pragma())),
		kind == sqlite.OpInsert && action.Database() == "temp" && !db.write:
		return sqlite.AuthResultDeny
	}
	return sqlite.AuthResultOK
}

func (c *call) createDatabase(name string) (*sqlite.Conn, error) {
	if err := changeable(name); err != nil {
		return nil, err
	}
	abs, done, err := c.run.Guard.WriteDatabase(name)
	if err != nil {
		return nil, err
	}
	c.written = append(c.written, done)
	return sqlite.OpenConn(abs, sqlite.OpenReadWrite, sqlite.OpenCreate)
}

// openDatabase opens a database for reading. It leaves a file on disk to SQLite,
// because closing any other handle on it would drop this process's locks.
func (f folder) openDatabase(name string) (*sqlite.Conn, error) {
	if f.guard != nil {
		f.guard.NoteRead(name, guard.Database)
		abs, err := f.guard.Resolve(name, false)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(abs); err != nil {
			return nil, guard.PathError(name, err)
		} else if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a file", name)
		}
		return sqlite.OpenConn(abs, sqlite.OpenReadOnly)
	}
	text, err := f.read(name)
	if err != nil {
		return nil, err
	}
	image := []byte(text)
	const versions = 18 // where the header says that there is a write-ahead log, which a database in memory cannot have
	if len(image) > versions+1 {
		image[versions], image[versions+1] = 1, 1
	}
	conn, err := sqlite.OpenConn(":memory:", sqlite.OpenReadWrite)
	if err != nil {
		return nil, err
	}
	if err = conn.Deserialize("main", image); err == nil {
		err = sqlitex.ExecuteTransient(conn, "PRAGMA query_only = ON", nil)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// explain words an error of SQLite. A mistake in the statement stays an answer, which lets a model correct its SQL.
func (db database) explain(err error) error {
	if err == nil || !strings.HasPrefix(err.Error(), "sqlite: ") {
		return err
	}
	code := sqlite.ErrCode(err)
	_, detail, _ := strings.Cut(err.Error(), code.Message()+": ")
	switch code.ToPrimary() {
	case sqlite.ResultAuth:
		return errors.New("the statement is not allowed: it would reach beyond " + db.path)
	case sqlite.ResultReadOnly:
		if !db.write {
			return fmt.Errorf("%s is open for reading only; to write takes sql.open(path, {write = true}), in a tool that is not @readonly", db.path)
		}
	case sqlite.ResultError, sqlite.ResultConstraint, sqlite.ResultMismatch, sqlite.ResultTooBig, sqlite.ResultRange:
		return errors.New(cmp.Or(detail, code.Message()))
	}
	return fault.New(fault.Failed, "%s: %s", db.path, code.Message())
}

// closeDatabases ends a call's connections, which rolls back what it did not commit.
func (c *call) closeDatabases() error {
	var errs []error
	for db, conn := range c.opened {
		if db.write && !conn.AutocommitEnabled() {
			errs = append(errs, fault.New(fault.Failed, "the call ended inside a transaction on %s, which was rolled back", db.path).
				WithHint(`end it with db:exec("COMMIT")`))
		}
		errs = append(errs, conn.Close())
	}
	for _, done := range c.written {
		done()
	}
	for _, done := range c.closed {
		done()
	}
	return errors.Join(errs...)
}
