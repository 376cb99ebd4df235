package store

import (
	"context"
	"database/sql"
)

const movesSchema = `CREATE TABLE moved_chats (account TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL, PRIMARY KEY (account, new));`

// Move says that a platform has given a chat a new id.
type Move struct{ Old, New string }

// AddMove records a new id. It may be given one twice.
func (in Inbox) AddMove(ctx context.Context, move Move) error {
	return in.exec(ctx, `INSERT OR IGNORE INTO moved_chats VALUES (?, ?, ?)`, in.account, move.Old, move.New)
}

// Moves returns what AddMove was given.
func (in Inbox) Moves(ctx context.Context) ([]Move, error) {
	return list(ctx, in.store, func(m *Move) []any { return []any{&m.Old, &m.New} }, `SELECT old, new FROM moved_chats WHERE account = ?`, in.account)
}

// Chat names what the store keeps of a chat without threads.
type Chat struct{ Address, Scope string }

// MoveChat adds the notes, todos and schedules of one chat to another's, and leaves the first with none.
// The conversation moves too, unless the other chat has begun its own.
func (s *Store) MoveChat(ctx context.Context, from, to Chat) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var lastTodo int
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM todos WHERE scope = ?`, to.Scope).Scan(&lastTodo); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `
			UPDATE OR IGNORE conversations SET address = ?2 WHERE address = ?1;
			UPDATE todos SET scope = ?4, id = id + ?5 WHERE scope = ?3;
			UPDATE OR IGNORE schedules SET scope = ?4, address = ?2 WHERE scope = ?3;
			UPDATE schedules SET scope = ?4, address = ?2, name = name || ' (' || id || ')' WHERE scope = ?3`,
			from.Address, to.Address, from.Scope, to.Scope, lastTodo); err != nil {
			return err
		}
		for _, kind := range []Kind{Memory, Learning, Session} {
			const inScope = ` FROM notes WHERE id / ?1 = (SELECT id FROM shelves WHERE scope = ?2 AND kind = ?3)`
			notes, err := scanAll(ctx, tx, (*Note).fields, `SELECT id, tag, text, at`+inScope+` ORDER BY id`, int64(shelfSize), from.Scope, kind)
			if err == nil {
				_, err = addNotes(ctx, tx, to.Scope, kind, notes)
			}
			if err == nil {
				_, err = tx.ExecContext(ctx, `DELETE`+inScope, int64(shelfSize), from.Scope, kind)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
