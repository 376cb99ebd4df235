package store

import (
	"context"
	"database/sql"
	"fmt"
)

// migrations lead from an empty file to today's format, whose version is their number.
// Users' files have been through them, so none is ever edited or moved: a change is a new one at the end.
func migrations() []string {
	return []string{
		notesSchema + todosSchema + schedulesSchema + chatsSchema,
		movesSchema,
	}
}

func (s *Store) migrate(ctx context.Context, db *sql.DB, steps []string) error {
	pending := func(row *sql.Row) ([]string, error) {
		var version uint32
		if err := row.Scan(&version); err != nil {
			return nil, err
		}
		if int(version) > len(steps) {
			return nil, s.failure(fmt.Errorf("its format is version %d, and this praison knows up to %d", version, len(steps))).
				WithHint("upgrade praison, or set PRAISON_HOME to another folder")
		}
		return steps[version:], nil
	}
	if todo, err := pending(db.QueryRowContext(ctx, "PRAGMA user_version")); len(todo) == 0 {
		return err
	}
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		// Another process may have been here since the version was read.
		todo, err := pending(tx.QueryRowContext(ctx, "PRAGMA user_version"))
		if err != nil {
			return err
		}
		for _, step := range append(todo, fmt.Sprint("PRAGMA user_version = ", len(steps))) {
			if _, err := tx.ExecContext(ctx, step); err != nil {
				return err
			}
		}
		return nil
	})
}
