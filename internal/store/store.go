// Package store keeps what outlives a run in one SQLite file.
// The file is opened on first use, so a run that needs none of it pays nothing.
package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"praison/internal/fault"
)

const (
	// lockTimeout is how long one operation waits for other processes to let go of the file.
	lockTimeout = time.Minute
	// maxConnections bounds the memory of page caches when many chats or rows read at once.
	maxConnections = 4
	// With a write-ahead log, a commit has reached the kernel when it returns, so killing the process loses nothing.
	// SQLite's own wait for a lock is short, because only the wait in Store.use sees a context end.
	// A connection's cache may grow to 8 MB, which holds what ranking reads of 100,000 notes.
	settings = "_busy_timeout=200&_synchronous=NORMAL&_txlock=immediate&_pragma=cache_size(-8000)"
)

// Store is safe for use by many goroutines and many processes.
type Store struct {
	path    string
	steps   func() []string // that lead to today's format
	writing chan struct{}   // writers of this process queue here, which is fairer and faster than polling SQLite's lock

	mu       sync.Mutex
	db       *sql.DB
	prepared sync.Map // the *sql.Stmt of each query that list has run, since compiling one costs as much as a small search
}

// At names the store's file without opening it.
func At(path string) *Store {
	return &Store{path: path, steps: migrations, writing: make(chan struct{}, 1)}
}

// Close releases the file if it was opened.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db == nil {
		return nil
	}
	db := s.db
	s.db = nil
	s.prepared.Clear()
	return db.Close()
}

// write runs change in a transaction, which is committed when write returns nil. change may run more than once.
func (s *Store) write(ctx context.Context, change func(*sql.Tx) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return s.use(ctx, func(db *sql.DB) error { return transact(ctx, db, change) })
}

// list returns a query's rows. fields gives the places in a T that one row is scanned into.
func list[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (found []T, err error) {
	err = s.use(ctx, func(db *sql.DB) error {
		statement, ok := s.prepared.Load(query)
		if !ok {
			if statement, err = db.PrepareContext(ctx, query); err != nil {
				return err
			}
			s.prepared.Store(query, statement)
		}
		rows, err := statement.(*sql.Stmt).QueryContext(ctx, args...)
		if err == nil {
			found, err = collect(rows, fields)
		}
		return err
	})
	return found, err
}

// scanAll is list for a caller that already has a transaction.
func scanAll[T any](ctx context.Context, tx *sql.Tx, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return collect(rows, fields)
}

func collect[T any](rows *sql.Rows, fields func(*T) []any) ([]T, error) {
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

func transact(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it fails only after the commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// use runs do on the open database, again and again while another process holds the lock that it needs.
func (s *Store) use(ctx context.Context, do func(*sql.DB) error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		db, err := s.open(ctx)
		if err == nil {
			err = do(db)
		}
		if err != nil && code(err) != sqlite3.SQLITE_BUSY {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(2*time.Millisecond)), backoff.WithMaxElapsedTime(lockTimeout))
	switch code(err) {
	case sqlite3.SQLITE_OK:
		return err
	case sqlite3.SQLITE_BUSY:
		return s.failure(err).WithHint("another program has kept it locked for %s", lockTimeout)
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		return s.failure(err).WithHint("restore it from a backup, or move it away to start an empty one")
	default:
		return s.failure(err)
	}
}

// code returns SQLite's primary result code, which is SQLITE_OK for an error that is not SQLite's.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return sqlite3.SQLITE_OK
}

func (s *Store) failure(err error) *fault.Error {
	return fault.New(fault.Failed, "cannot use the store %s: %w", s.path, err)
}

// open returns the database in today's format. A failure is not kept, so the next use tries again.
func (s *Store) open(ctx context.Context) (*sql.DB, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.db != nil {
		return s.db, nil
	}
	path, err := create(s.path)
	if err != nil {
		return nil, s.failure(err).WithHint("set PRAISON_HOME to a folder that you can write to")
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	if err := s.migrate(ctx, db, s.steps()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.db = db
	return db, nil
}

// create makes the file for its owner alone, a mode that SQLite gives its log too, and returns its absolute path.
// It never opens a file that exists: closing that would drop every lock that this process has on it.
func create(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.Abs(path)
}

// millis scans a column of Unix milliseconds, which is how the store writes every time.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	var n sql.NullInt64
	err := n.Scan(value)
	*m.into = time.UnixMilli(n.Int64)
	return err
}
