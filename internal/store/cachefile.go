package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	sqlite3 "modernc.org/sqlite/lib"
)

// cacheFile is a database that can be made again. Its path holds its format's version, so it is never migrated.
type cacheFile struct{ store *Store }

func cacheAt(path, schema string) *cacheFile {
	s := At(path)
	s.steps = func() []string { return []string{schema} }
	return &cacheFile{s}
}

// Close releases the file if it was opened.
func (c *cacheFile) Close() error { return c.store.Close() }

// Alone calls work while no other caller of Alone, in any process, is at work on this file. It is for work that
// would be a waste to do twice, and that is too long for a transaction. Readers do not wait for it.
func (c *cacheFile) Alone(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(c.store.path), 0o700); err != nil {
		return c.store.failure(err)
	}
	lock := flock.New(c.store.path + "-lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return c.store.failure(err)
	}
	return work()
}

// Renewing calls work, and again on an empty file if that finds this one damaged.
func (c *cacheFile) Renewing(work func() error) error {
	err := work()
	if code(err) != sqlite3.SQLITE_NOTADB && code(err) != sqlite3.SQLITE_CORRUPT {
		return err
	}
	_ = c.store.Close() // what it fails to write is thrown away
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(c.store.path + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return c.store.failure(err)
		}
	}
	return work()
}

// eachRow scans each of a query's rows into the same fields, and calls visit.
func eachRow(ctx context.Context, db interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}, query string, fields []any, visit func(), args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}
