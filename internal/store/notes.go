package store

import (
	"context"
	"database/sql"
	"errors"
	"hash/fnv"
	"slices"
	"strings"
	"time"
)

// A shelf is one scope's notes of one kind. A note's id is its shelf's id times 2^32 plus its number there,
// so a shelf is a range of ids, and a search of the index skips the other shelves.
const notesSchema = `
CREATE TABLE shelves (id INTEGER PRIMARY KEY, scope TEXT NOT NULL, kind TEXT NOT NULL, UNIQUE (scope, kind));
CREATE TABLE notes (id INTEGER PRIMARY KEY, tag TEXT NOT NULL, text TEXT NOT NULL, at INTEGER NOT NULL, digest INTEGER);
CREATE INDEX notes_by_digest ON notes (digest) WHERE digest IS NOT NULL;
CREATE VIRTUAL TABLE note_words USING fts5(words, content='', contentless_delete=1,
	tokenize=` + tokenizer + `);
CREATE TRIGGER notes_deleted AFTER DELETE ON notes BEGIN DELETE FROM note_words WHERE rowid = old.id; END;`

const shelfSize = 1 << 32

// Kind says what notes are. Each kind is searched apart from the others.
type Kind string

// The kinds of notes.
const (
	Memory   Kind = "memory"
	Learning Kind = "learning"
	Session  Kind = "session"
)

// Note is a text that can be searched for.
type Note struct {
	Tag  string // a learning's category, or who said a session's message
	Text string
	At   time.Time

	id int64
}

func (n *Note) fields() []any { return []any{&n.id, &n.Tag, &n.Text, millis{&n.At}} }

// AddNotes stores notes, all or none, and returns how many were new.
// A memory or learning that the scope already has is not stored twice. A zero At is now.
func (s *Store) AddNotes(ctx context.Context, scope string, kind Kind, notes ...Note) (added int, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		added, err = addNotes(ctx, tx, scope, kind, notes)
		return err
	})
	return added, err
}

func addNotes(ctx context.Context, tx *sql.Tx, scope string, kind Kind, notes []Note) (added int, err error) {
	if _, err := tx.ExecContext(ctx, `INSERT OR IGNORE INTO shelves (scope, kind) VALUES (?, ?)`, scope, kind); err != nil {
		return 0, err
	}
	var first, last int64
	if err := tx.QueryRowContext(ctx, `
		SELECT id * ?1, coalesce((SELECT max(id) FROM notes WHERE id >= shelves.id * ?1 AND id < (shelves.id + 1) * ?1), id * ?1)
		FROM shelves WHERE scope = ?2 AND kind = ?3`, int64(shelfSize), scope, kind).Scan(&first, &last); err != nil {
		return 0, err
	}
	for _, note := range notes {
		note.id = last + int64(added) + 1
		fresh, err := insertNote(ctx, tx, first, note, kind != Session)
		if err != nil {
			return 0, err
		}
		if fresh {
			added++
		}
	}
	return added, nil
}

func insertNote(ctx context.Context, tx *sql.Tx, shelf int64, note Note, once bool) (bool, error) {
	if note.At.IsZero() {
		note.At = time.Now()
	}
	var digest sql.NullInt64
	if once {
		hash := fnv.New64a()
		hash.Write([]byte(note.Text))
		digest = sql.NullInt64{Int64: int64(hash.Sum64()), Valid: true}
		err := tx.QueryRowContext(ctx, `SELECT 1 FROM notes WHERE digest = ? AND id BETWEEN ? AND ? AND tag = ? AND text = ?`,
			digest, shelf, note.id, note.Tag, note.Text).Scan(new(int))
		if !errors.Is(err, sql.ErrNoRows) {
			return false, err
		}
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO notes VALUES (?, ?, ?, ?, ?)`,
		note.id, note.Tag, note.Text, note.At.UnixMilli(), digest); err != nil {
		return false, err
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO note_words (rowid, words) VALUES (?, ?)`, note.id, strings.Join(words(note.Text), " "))
	return true, err
}

// AddSession records one message of a conversation for session_search, unless it is empty.
// role is "user" or "assistant". The caller has masked the secrets in text.
func (s *Store) AddSession(ctx context.Context, scope, role, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	_, err := s.AddNotes(ctx, scope, Session, Note{Tag: role, Text: text})
	return err
}

// Search says which notes to find.
type Search struct {
	Scope string
	Kind  Kind
	Query string // plain text: no character is an operator, but "quotes" keep a phrase together and word* is a prefix
	Tag   string // if set, only notes that have it
	Limit int
}

// SearchNotes returns the notes that have all of the query's words, best first, and then those that have some.
// Of equal matches the newer comes first. An empty query, or *, gives the newest notes.
func (s *Store) SearchNotes(ctx context.Context, search Search) ([]Note, error) {
	shelves, err := list(ctx, s, func(id *int64) []any { return []any{id} },
		`SELECT id FROM shelves WHERE scope = ? AND kind = ?`, search.Scope, search.Kind)
	if len(shelves) == 0 {
		return nil, err
	}
	find := func(query, match string) ([]Note, error) {
		first := shelves[0] * shelfSize
		return list(ctx, s, (*Note).fields, query, match, first, first+shelfSize-1, search.Tag, search.Limit)
	}
	matches := parseQuery(search.Query).matches()
	if len(matches) == 0 {
		// Punctuation is not in the index.
		return find(`SELECT id, tag, text, at FROM notes WHERE id BETWEEN ?2 AND ?3 AND ?4 IN ('', tag) AND instr(text, ?1)
			ORDER BY id DESC LIMIT ?5`, strings.Trim(search.Query, "* \t\r\n"))
	}
	var found []Note
	for _, match := range matches {
		more, err := find(`SELECT id, tag, text, at FROM (
				SELECT rowid AS id, bm25(note_words) AS score FROM note_words
				WHERE note_words MATCH ?1 AND rowid BETWEEN ?2 AND ?3
					AND (?4 = '' OR ?4 = (SELECT tag FROM notes WHERE id = note_words.rowid))
				ORDER BY score, id DESC LIMIT ?5
			) JOIN notes USING (id) ORDER BY score, id DESC`, match)
		if err != nil {
			return nil, err
		}
		for _, note := range more {
			if !slices.ContainsFunc(found, func(other Note) bool { return other.id == note.id }) {
				found = append(found, note)
			}
		}
		if len(found) >= search.Limit {
			return found[:search.Limit], nil
		}
	}
	return found, nil
}

// Neighbours returns the notes stored just before and just after a found one, in the same scope. Either may be nil.
func (s *Store) Neighbours(ctx context.Context, note Note) (before, after *Note, err error) {
	// No note has number 0, so a step never leads to another shelf.
	near, err := list(ctx, s, (*Note).fields, `SELECT id, tag, text, at FROM notes WHERE id IN (?1 - 1, ?1 + 1)`, note.id)
	for _, other := range near {
		if other.id < note.id {
			before = &other
		} else {
			after = &other
		}
	}
	return before, after, err
}
