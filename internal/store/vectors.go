package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"math"
)

const vectorsSchema = `CREATE TABLE vectors (digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);`

// Vectors is what one embedding model made of some texts, by their digests. It is a cache, in a file of its own.
type Vectors struct{ *cacheFile }

// VectorsAt names the file without opening it.
func VectorsAt(path string) Vectors { return Vectors{cacheAt(path, vectorsSchema)} }

// Put stores the vector of each text.
func (v Vectors) Put(ctx context.Context, texts []string, vectors [][]float32) error {
	return v.store.write(ctx, func(tx *sql.Tx) error {
		for i, text := range texts {
			digest := DigestOf(text)
			packed, _ := binary.Append(nil, binary.LittleEndian, vectors[i]) // its numbers have a fixed size
			if _, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO vectors VALUES (?, ?)`, digest[:], packed); err != nil {
				return err
			}
		}
		return nil
	})
}

// Get returns a text's vector, or nil.
func (v Vectors) Get(ctx context.Context, text string) (found []float32, err error) {
	digest := DigestOf(text)
	err = v.each(ctx, func(_ Digest, vector []float32) { found = vector }, ` WHERE digest = ?`, digest[:])
	return found, err
}

// Each visits every vector, which is valid only during the call.
func (v Vectors) Each(ctx context.Context, visit func(Digest, []float32)) error {
	return v.each(ctx, visit, "")
}

func (v Vectors) each(ctx context.Context, visit func(Digest, []float32), where string, args ...any) error {
	return v.store.use(ctx, func(db *sql.DB) error {
		var digest, packed sql.RawBytes
		var vector []float32
		return eachRow(ctx, db, `SELECT digest, vector FROM vectors`+where, []any{&digest, &packed}, func() {
			vector = vector[:0]
			for i := 0; i+4 <= len(packed); i += 4 {
				vector = append(vector, math.Float32frombits(binary.LittleEndian.Uint32(packed[i:])))
			}
			visit(Digest(digest), vector)
		}, args...)
	})
}
