package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// An entry that is done keeps only its id, by which a second delivery is known.
const chatsSchema = `
CREATE TABLE conversations (address TEXT PRIMARY KEY, state BLOB NOT NULL, at INTEGER NOT NULL);
CREATE TABLE inbox (seq INTEGER PRIMARY KEY, account TEXT NOT NULL, id TEXT NOT NULL, address TEXT NOT NULL,
	at INTEGER NOT NULL, message BLOB, reply BLOB, sent INTEGER NOT NULL DEFAULT 0, UNIQUE (account, id));
CREATE INDEX inbox_open ON inbox (account, seq) WHERE message IS NOT NULL;
CREATE TABLE inbox_events (seq INTEGER NOT NULL, events BLOB NOT NULL);
CREATE INDEX inbox_events_by_seq ON inbox_events (seq);`

// InboxEntry is a message to a bot, from its arrival until its whole reply is sent. The bot decides what the bytes mean.
type InboxEntry struct {
	Seq     int64  // the order of arrival
	ID      string // the platform's, unique in the account
	Address string // of its conversation
	Message []byte
	Reply   []byte    // nil until it is answered
	Sent    int       // how many parts of the reply are out
	At      time.Time // of its arrival, then of its reply, then of the last part that is known to be out. Only Pending sets it
}

func (l *InboxEntry) fields() []any {
	return []any{&l.Seq, &l.ID, &l.Address, &l.Message, &l.Reply, &l.Sent, millis{&l.At}}
}

// Inbox is the entries and conversations of one bot account.
type Inbox struct {
	store   *Store
	account string
}

// Inbox names an account's inbox. The addresses of its conversations start with the account.
func (s *Store) Inbox(account string) Inbox { return Inbox{s, account} }

// Add stores entries and sets the Seq of each. It stays 0 for one whose id came before.
func (in Inbox) Add(ctx context.Context, entries ...*InboxEntry) error {
	return in.store.write(ctx, func(tx *sql.Tx) error {
		for _, entry := range entries {
			if err := in.insert(ctx, tx, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (in Inbox) insert(ctx context.Context, tx *sql.Tx, entry *InboxEntry) error {
	entry.Seq = 0
	err := tx.QueryRowContext(ctx, `INSERT OR IGNORE INTO inbox (account, id, address, at, message) VALUES (?, ?, ?, ?, ?) RETURNING seq`,
		in.account, entry.ID, entry.Address, time.Now().UnixMilli(), entry.Message).Scan(&entry.Seq)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// Pending returns the entries that are not done, oldest first.
func (in Inbox) Pending(ctx context.Context) ([]InboxEntry, error) {
	return list(ctx, in.store, (*InboxEntry).fields,
		`SELECT seq, id, address, message, reply, sent, at FROM inbox WHERE account = ? AND message IS NOT NULL ORDER BY seq`, in.account)
}

// Latest returns the id and address of the last entry whose id is a number, for each of the most recent conversations.
func (in Inbox) Latest(ctx context.Context, limit int) ([]InboxEntry, error) {
	return list(ctx, in.store, func(l *InboxEntry) []any { return l.fields()[:3] }, `SELECT max(seq), id, address FROM inbox
		WHERE account = ? AND id NOT GLOB '*[^0-9]*' GROUP BY address ORDER BY 1 DESC LIMIT ?`, in.account, limit)
}

// AddEvents adds to the record of the work on an entry, which is kept until the entry is answered.
func (in Inbox) AddEvents(ctx context.Context, seq int64, events []byte) error {
	return in.exec(ctx, `INSERT INTO inbox_events VALUES (?, ?)`, seq, events)
}

// Events returns what AddEvents was given, in order.
func (in Inbox) Events(ctx context.Context, seq int64) ([][]byte, error) {
	return in.blobs(ctx, `SELECT events FROM inbox_events WHERE seq = ? ORDER BY rowid`, seq)
}

// Answer stores an entry's Reply and, unless it is nil, the conversation's new state: both or neither.
func (in Inbox) Answer(ctx context.Context, entry InboxEntry, state []byte) error {
	return in.store.write(ctx, func(tx *sql.Tx) error {
		now := time.Now().UnixMilli()
		_, err := tx.ExecContext(ctx, `UPDATE inbox SET reply = ?2, at = ?3 WHERE seq = ?1; DELETE FROM inbox_events WHERE seq = ?1`, entry.Seq, entry.Reply, now)
		if err == nil && state != nil {
			_, err = tx.ExecContext(ctx, saveConversation, entry.Address, state, now)
		}
		return err
	})
}

// Sent records how many parts of an entry's reply are out.
func (in Inbox) Sent(ctx context.Context, seq int64, parts int) error {
	return in.exec(ctx, `UPDATE inbox SET sent = ?, at = ? WHERE seq = ?`, parts, time.Now().UnixMilli(), seq)
}

// Done records that nothing more is to be sent for an entry.
func (in Inbox) Done(ctx context.Context, seq int64) error {
	return in.exec(ctx, `UPDATE inbox SET message = NULL, reply = NULL WHERE seq = ?`, seq)
}

// Prune removes the entries that were done before a time.
func (in Inbox) Prune(ctx context.Context, before time.Time) error {
	return in.exec(ctx, `DELETE FROM inbox WHERE account = ?1 AND at < ?2 AND message IS NULL;
		DELETE FROM inbox_events WHERE seq NOT IN (SELECT seq FROM inbox WHERE message IS NOT NULL)`, in.account, before.UnixMilli())
}

const saveConversation = `INSERT INTO conversations VALUES (?1, ?2, ?3) ON CONFLICT (address) DO UPDATE SET state = ?2, at = ?3`

// Conversation returns the state of a conversation, or nil for a new one.
func (in Inbox) Conversation(ctx context.Context, address string) ([]byte, error) {
	found, err := in.blobs(ctx, `SELECT state FROM conversations WHERE address = ?`, address)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// SaveConversation replaces the state of a conversation.
func (in Inbox) SaveConversation(ctx context.Context, address string, state []byte) error {
	return in.exec(ctx, saveConversation, address, state, time.Now().UnixMilli())
}

func (in Inbox) blobs(ctx context.Context, query string, key any) ([][]byte, error) {
	return list(ctx, in.store, func(blob *[]byte) []any { return []any{blob} }, query, key)
}

func (in Inbox) exec(ctx context.Context, statement string, args ...any) error {
	return in.store.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}
