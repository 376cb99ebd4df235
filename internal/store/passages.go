package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
)

const passagesSchema = `
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, name TEXT NOT NULL, stamp TEXT NOT NULL, digest TEXT NOT NULL, unread TEXT NOT NULL);
CREATE TABLE passages (id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, digest BLOB NOT NULL, page INTEGER NOT NULL, heading TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX passages_by_file ON passages (file, digest);
CREATE VIRTUAL TABLE passage_words USING fts5(title, words, content='', contentless_delete=1, tokenize=` + tokenizer + `);
CREATE TRIGGER files_deleted AFTER DELETE ON files BEGIN DELETE FROM passages WHERE file = old.id; END;
CREATE TRIGGER passages_deleted AFTER DELETE ON passages BEGIN DELETE FROM passage_words WHERE rowid = old.id; END;
CREATE TABLE checked (secrets INTEGER PRIMARY KEY);`

// titleWeight is what a word of a file's name or a heading counts for, beside one of the text.
// It was chosen on SciFact's training queries.
const titleWeight = 3.0

// Index is the passages of some files, for a search by keywords. It is a cache, in a file of its own.
type Index struct{ *cacheFile }

// IndexAt names an index's file without opening it.
func IndexAt(path string) Index { return Index{cacheAt(path, passagesSchema)} }

// File is a file that an index holds.
type File struct {
	Path   string // on the disk
	Name   string // as results show it
	Stamp  string // while the file has this stamp, it has not changed; empty if no stamp can tell
	Digest string // of its content
	Unread string // what its passages lack

	Passages []Passage // for Put
}

// Passage is a piece of a file.
type Passage struct {
	ID      int64  `json:"-"`
	File    string `json:"file"`
	Page    int    `json:"page,omitempty"`
	Heading string `json:"heading,omitempty"`
	Text    string `json:"text"`
}

// Content is what stands for the passage before an embedding model.
func (p Passage) Content() string { return strings.TrimSpace(p.Heading + "\n" + p.Text) }

// Digest stands for a text.
type Digest [16]byte

// DigestOf returns a text's digest.
func DigestOf(text string) Digest {
	sum := sha256.Sum256([]byte(text))
	return Digest(sum[:16])
}

// Files returns the files by their paths, without their passages.
func (x Index) Files(ctx context.Context) (map[string]File, error) {
	all, err := list(ctx, x.store, func(f *File) []any { return []any{&f.Path, &f.Name, &f.Stamp, &f.Digest, &f.Unread} },
		`SELECT path, name, stamp, digest, unread FROM files`)
	files := make(map[string]File, len(all))
	for _, file := range all {
		files[file.Path] = file
	}
	return files, err
}

// Remove forgets files by their paths.
func (x Index) Remove(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return x.store.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM files WHERE path IN (SELECT value FROM json_each(?))`, jsonList(paths))
		return err
	})
}

// Put stores files, all or none, in place of those with their paths. One whose digest is unchanged only gets its new stamp.
// The caller is Alone, and has masked the secrets whose digest it gives.
func (x Index) Put(ctx context.Context, files []File, secrets uint32) error {
	return x.store.write(ctx, func(tx *sql.Tx) error {
		var err error
		exec := func(statement string, args ...any) (id, changed int64) {
			var result sql.Result
			if err == nil {
				if result, err = tx.ExecContext(ctx, statement, args...); err == nil {
					id, _ = result.LastInsertId() // SQLite always knows both
					changed, _ = result.RowsAffected()
				}
			}
			return id, changed
		}
		var added [][3]any
		for _, f := range files {
			if _, same := exec(`UPDATE files SET stamp = ? WHERE path = ? AND digest = ?`, f.Stamp, f.Path, f.Digest); same > 0 {
				continue
			}
			exec(`DELETE FROM files WHERE path = ?`, f.Path)
			file, _ := exec(`INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)`, f.Path, f.Name, f.Stamp, f.Digest, f.Unread)
			for _, p := range f.Passages {
				digest := DigestOf(p.Content())
				id, _ := exec(`INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)`, file, digest[:], p.Page, p.Heading, p.Text)
				added = append(added, [3]any{id, strings.Join(words(f.Name+" "+p.Heading), " "), strings.Join(words(p.Text), " ")})
			}
		}
		// Last, because FTS5 writes out what it has gathered before any statement with a trigger.
		for _, row := range added {
			exec(`INSERT INTO passage_words (rowid, title, words) VALUES (?, ?, ?)`, row[:]...)
		}
		if added != nil {
			exec(`DELETE FROM checked WHERE secrets != ?`, secrets)
		}
		return err
	})
}

// Scrub forgets each file in which a text holds a secret, and wipes what it had from the disk.
// It looks only if the index has not been checked against the secrets with this digest.
func (x Index) Scrub(ctx context.Context, secrets uint32, holdsSecret func(text string) bool) error {
	if known, err := list(ctx, x.store, func(n *int) []any { return []any{n} }, `SELECT 1 FROM checked WHERE secrets = ?`, secrets); known != nil || err != nil {
		return err
	}
	// Whoever is adding files counts on those that it has found unchanged being there.
	return x.Alone(ctx, func() error { return x.scrub(ctx, secrets, holdsSecret) })
}

func (x Index) scrub(ctx context.Context, secrets uint32, holdsSecret func(text string) bool) error {
	var files []int64
	err := x.store.write(ctx, func(tx *sql.Tx) error {
		var file int64
		var text string
		err := eachRow(ctx, tx, `SELECT file, heading || ' ' || text FROM passages`, []any{&file, &text}, func() {
			if holdsSecret(text) {
				files = append(files, file)
			}
		})
		if err == nil && files != nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM files WHERE id IN (SELECT value FROM json_each(?));
				INSERT INTO passage_words (passage_words) VALUES ('optimize')`, jsonList(files))
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT OR IGNORE INTO checked VALUES (?)`, secrets)
		}
		return err
	})
	if err != nil || files == nil {
		return err
	}
	return x.store.use(ctx, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
		return err
	})
}

// Match is how well a passage fits a query.
type Match struct {
	ID     int64
	Score  float64 // BM25, above 0
	Quoted bool    // it has every "quoted phrase" of a query that has some
}

// Search returns up to limit passages that have any of the query's words, and as many that have its quoted phrases.
func (x Index) Search(ctx context.Context, text string, limit int) ([]Match, error) {
	q := parseQuery(text)
	var parts, phrases []string
	for _, t := range q.parts() {
		parts = append(parts, t.phrase())
	}
	for _, t := range q {
		if t.quoted {
			phrases = append(phrases, t.phrase())
		}
	}
	find := func(match string, quoted bool) ([]Match, error) {
		return list(ctx, x.store, func(m *Match) []any { return []any{&m.ID, &m.Score, &m.Quoted} },
			`SELECT rowid, -bm25(passage_words, ?, 1.0) AS score, ? FROM passage_words WHERE passage_words MATCH ? ORDER BY score DESC LIMIT ?`,
			titleWeight, quoted, match, limit)
	}
	if parts == nil {
		return nil, nil
	}
	anyPart := strings.Join(parts, " OR ")
	found, err := find(anyPart, false)
	if err != nil || phrases == nil {
		return found, err
	}
	quoted, err := find(strings.Join(phrases, " AND ")+" AND ("+anyPart+")", true)
	found = append(quoted, found...)
	slices.SortStableFunc(found, func(a, b Match) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(found, func(a, b Match) bool { return a.ID == b.ID }), err
}

// Passages returns those of the passages that the index still has.
func (x Index) Passages(ctx context.Context, ids []int64) ([]Passage, error) {
	return list(ctx, x.store, func(p *Passage) []any { return []any{&p.ID, &p.File, &p.Page, &p.Heading, &p.Text} },
		`SELECT passages.id, name, page, heading, text FROM passages JOIN files ON files.id = file
		WHERE passages.id IN (SELECT value FROM json_each(?))`, jsonList(ids))
}

// Digests returns the ids of all passages, by the digest of their Content.
func (x Index) Digests(ctx context.Context) (ids map[Digest][]int64, err error) {
	err = x.store.use(ctx, func(db *sql.DB) error {
		var id int64
		var digest sql.RawBytes
		ids = map[Digest][]int64{}
		return eachRow(ctx, db, `SELECT id, digest FROM passages INDEXED BY passages_by_file`, []any{&id, &digest}, func() {
			ids[Digest(digest)] = append(ids[Digest(digest)], id)
		})
	})
	return ids, err
}

func jsonList[T string | int64](items []T) string {
	text, _ := json.Marshal(items) // texts and numbers always marshal
	return string(text)
}
