package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"praison/internal/fault"
)

// AUTOINCREMENT keeps an id from being used twice, which the ids of firings rely on.
const schedulesSchema = `
CREATE TABLE schedules (id INTEGER PRIMARY KEY AUTOINCREMENT, scope TEXT NOT NULL, name TEXT NOT NULL COLLATE NOCASE,
	message TEXT NOT NULL, address TEXT NOT NULL, origin BLOB, next INTEGER NOT NULL, every INTEGER NOT NULL,
	cron TEXT NOT NULL, zone TEXT NOT NULL, UNIQUE (scope, name));
CREATE INDEX schedules_by_next ON schedules (next) WHERE address != '';`

const scheduleColumns = "id, scope, name, message, address, origin, next, every, cron, zone"

// MaxSchedules is how many schedules one scope may have.
const MaxSchedules = 200

// Schedule is a message that is due at certain times.
type Schedule struct {
	Scope   string
	Name    string // unique in its scope, in any letter case
	Message string
	Address string // the conversation that it fires into; without one it never fires
	Origin  []byte // who made it, in the bot's own form
	Timing

	id int64
}

func (s *Schedule) fields() []any {
	return []any{&s.id, &s.Scope, &s.Name, &s.Message, &s.Address, &s.Origin, millis{&s.Next}, &s.Every, &s.Cron, &s.Zone}
}

// AddSchedule stores a schedule. It refuses a name that the scope already uses.
func (s *Store) AddSchedule(ctx context.Context, schedule Schedule) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var count, sameName int
		if err := tx.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = ?) FROM schedules WHERE scope = ?`,
			schedule.Name, schedule.Scope).Scan(&count, &sameName); err != nil {
			return err
		}
		if sameName > 0 {
			return fault.New(fault.Invalid, "there already is a schedule named %q", schedule.Name).WithHint("choose another name, or remove it first")
		}
		if count >= MaxSchedules {
			return fault.New(fault.Invalid, "there already are %d schedules, which is the limit", count).WithHint("remove one first")
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO schedules (`+scheduleColumns+`) VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			schedule.Scope, schedule.Name, schedule.Message, schedule.Address, schedule.Origin,
			schedule.Next.UnixMilli(), schedule.Every, schedule.Cron, schedule.Zone)
		return err
	})
}

// Schedules lists a scope's schedules, the soonest first.
func (s *Store) Schedules(ctx context.Context, scope string) ([]Schedule, error) {
	return list(ctx, s, (*Schedule).fields, `SELECT `+scheduleColumns+` FROM schedules WHERE scope = ? ORDER BY next, id`, scope)
}

// RemoveSchedule reports whether the scope had a schedule of that name.
func (s *Store) RemoveSchedule(ctx context.Context, scope, name string) (bool, error) {
	var removed int64
	err := s.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `DELETE FROM schedules WHERE scope = ? AND name = ?`, scope, name)
		if err == nil {
			removed, err = result.RowsAffected()
		}
		return err
	})
	return removed > 0, err
}

// AddDue turns each of the account's schedules that is due at now into an entry. It takes no lock when nothing is due, so it may be polled.
//
// An entry is added in the transaction that moves its schedule on, so exactly once, whichever process dies and however many poll.
// A schedule that was due many times during a downtime fires once, and one whose last entry is not done skips a firing.
func (in Inbox) AddDue(ctx context.Context, now time.Time, message func(Schedule) ([]byte, error)) (entries []InboxEntry, err error) {
	const query = `SELECT ` + scheduleColumns + ` FROM schedules WHERE address != '' AND next <= ? AND instr(address, ?) = 1 ORDER BY next, id`
	due, err := list(ctx, in.store, (*Schedule).fields, query, now.UnixMilli(), in.account)
	if len(due) == 0 {
		return nil, err
	}
	err = in.store.write(ctx, func(tx *sql.Tx) error {
		entries = nil
		if due, err = scanAll(ctx, tx, (*Schedule).fields, query, now.UnixMilli(), in.account); err != nil {
			return err
		}
		for _, schedule := range due {
			entry, err := in.fire(ctx, tx, schedule, message)
			if err = errors.Join(err, advance(ctx, tx, schedule, now)); err != nil {
				return fmt.Errorf("schedule %q: %w", schedule.Name, err)
			}
			if entry.Seq != 0 {
				entries = append(entries, entry)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// fire adds a schedule's entry, whose Seq stays 0 if the one before is not done.
func (in Inbox) fire(ctx context.Context, tx *sql.Tx, schedule Schedule, message func(Schedule) ([]byte, error)) (InboxEntry, error) {
	prefix := fmt.Sprintf("schedule-%d-", schedule.id)
	entry := InboxEntry{ID: fmt.Sprint(prefix, schedule.Next.UnixMilli()), Address: schedule.Address}
	err := tx.QueryRowContext(ctx, `SELECT 1 FROM inbox INDEXED BY inbox_open WHERE account = ? AND message IS NOT NULL AND instr(id, ?) = 1`,
		in.account, prefix).Scan(new(int))
	if !errors.Is(err, sql.ErrNoRows) {
		return entry, err
	}
	if entry.Message, err = message(schedule); err == nil {
		err = in.insert(ctx, tx, &entry)
	}
	return entry, err
}

func advance(ctx context.Context, tx *sql.Tx, schedule Schedule, now time.Time) error {
	next, err := schedule.After(now)
	if err != nil {
		return err
	}
	if next.IsZero() {
		_, err = tx.ExecContext(ctx, `DELETE FROM schedules WHERE id = ?`, schedule.id)
	} else {
		_, err = tx.ExecContext(ctx, `UPDATE schedules SET next = ? WHERE id = ?`, next.UnixMilli(), schedule.id)
	}
	return err
}
