package knowledge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/store"
	"praison/internal/tools"
)

// VectorWeight is the share of vectors in a passage's rank, beside keywords. It was chosen on SciFact's training queries.
const VectorWeight = 0.4

const (
	// candidates is how many passages each method puts forward.
	candidates = 100
	// embedBatch is how many passages one request holds.
	embedBatch = 32
	// noPassage is an id that no passage has.
	noPassage = 0
)

// Hit is a passage with its scores, each from 0, outside a method's candidates, to 1 for its best.
type Hit struct {
	store.Passage
	Keywords, Vectors float64
	quoted            bool
}

// Rank returns the passages that fit a query, best first, and says which files it could not search in full.
func Rank(ctx context.Context, run *tools.Run, k tools.Knowledge, query string) (hits []Hit, unread []string, err error) {
	x, files, unlisted, err := openIndex(ctx, run, k.Paths)
	if err != nil {
		return nil, nil, err
	}
	err = x.Renewing(func() (err error) {
		if unread, err = x.update(ctx, files); err == nil {
			hits, err = x.rank(ctx, k.Embedder, query)
		}
		return err
	})
	unread = append(unread, unlisted...)
	slices.Sort(unread)
	return hits, unread, err
}

func (x *index) rank(ctx context.Context, embedder tools.Embedder, query string) ([]Hit, error) {
	matches, err := x.Search(ctx, query, candidates)
	if err != nil {
		return nil, err
	}
	keywords, vectors, quoted := map[int64]float64{}, map[int64]float64{}, map[int64]bool{}
	for _, match := range matches {
		keywords[match.ID], quoted[match.ID] = match.Score, match.Quoted
	}
	if len(matches) < candidates {
		keywords[noPassage] = 0 // so that the weakest match still counts for more than none
	}
	if embedder != nil {
		if vectors, err = x.similar(ctx, embedder, x.run.Guard.Env.Conceal(query)); err != nil {
			return nil, err
		}
	}
	keywords, vectors = best(keywords), best(vectors)
	found, err := x.Passages(ctx, slices.Concat(slices.Collect(maps.Keys(quoted)), slices.Collect(maps.Keys(vectors))))
	var hits []Hit
	for _, p := range found {
		hits = append(hits, Hit{p, keywords[p.ID], vectors[p.ID], quoted[p.ID]})
	}
	Sort(hits, VectorWeight)
	return hits, err
}

// Sort puts the best hits first, where vectors have that share. Ties go by file and place, so that a search can be repeated.
func Sort(hits []Hit, weight float64) {
	score := func(h Hit) float64 {
		score := (1-weight)*h.Keywords + weight*h.Vectors
		if h.quoted {
			score += 2 // above any other
		}
		return score
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(a.File, b.File), cmp.Compare(a.ID, b.ID))
	})
}

// best keeps a method's candidates, and spreads their scores from 0 to 1, since every model has a range of its own.
func best(scores map[int64]float64) map[int64]float64 {
	ids := slices.SortedFunc(maps.Keys(scores), func(a, b int64) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b)) })
	ids = ids[:min(len(ids), candidates)]
	kept := make(map[int64]float64, len(ids))
	for _, id := range ids {
		kept[id] = 1
		if top, bottom := scores[ids[0]], scores[ids[len(ids)-1]]; top > bottom {
			kept[id] = (scores[id] - bottom) / (top - bottom)
		}
	}
	return kept
}

// similar returns the cosine between the query and each passage. A recipe's vectors are kept by their text,
// apart from the index, so that neither an edit elsewhere in a file nor another list of paths pays for them again.
func (x *index) similar(ctx context.Context, embedder tools.Embedder, query string) (cosines map[int64]float64, err error) {
	path := cachePath(x.run, x.run.Guard.Policy.RecipeDir, embedder.ID())
	kept, _ := tools.State(x.run, path, func() (store.Vectors, error) { return store.VectorsAt(path), nil }) // which opens nothing
	embed := func(texts ...string) ([][]float32, error) {
		vectors, err := embedder.Embed(ctx, texts)
		if err != nil {
			return nil, fault.Within("embedding", err)
		}
		return vectors, kept.Put(context.WithoutCancel(ctx), texts, vectors) // they are paid for
	}
	missing, err := x.Digests(ctx)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	var target []float32
	cosines, unlike := make(map[int64]float64, len(missing)), false
	compare := func(digest store.Digest, vector []float32) {
		if unlike = unlike || len(vector) != len(target); unlike || missing[digest] == nil {
			return
		}
		var cosine float32
		for i, value := range vector {
			cosine += value * target[i]
		}
		for _, id := range missing[digest] {
			cosines[id] = float64(cosine)
		}
		delete(missing, digest)
	}
	err = kept.Renewing(func() (err error) {
		if target, err = kept.Get(ctx, query); err == nil && target == nil {
			var fresh [][]float32
			if fresh, err = embed(query); err == nil {
				target = fresh[0]
			}
		}
		if err == nil {
			err = kept.Each(ctx, compare)
		}
		if err != nil || unlike || len(missing) == 0 {
			return err
		}
		return kept.Alone(ctx, func() error {
			if err := kept.Each(ctx, compare); err != nil { // another process may have paid for them meanwhile
				return err
			}
			return x.embedMissing(ctx, missing, embed, compare)
		})
	})
	if unlike {
		return nil, fault.New(fault.Failed, "%s now gives vectors of another size than those that are kept", embedder.ID()).
			WithHint("name the new model in embedding, or remove %s", filepath.Dir(path))
	}
	return cosines, err
}

// embedMissing has the passages embedded, a batch at a time, and hands on each vector.
func (x *index) embedMissing(ctx context.Context, missing map[store.Digest][]int64,
	embed func(...string) ([][]float32, error), take func(store.Digest, []float32)) error {
	var ids []int64
	for _, alike := range missing {
		ids = append(ids, alike[0])
	}
	slices.Sort(ids)
	if len(ids) > embedBatch {
		x.run.Log(fmt.Sprint("knowledge: embedding ", plaintext.Count(len(ids), "new passage")))
	}
	for batch := range slices.Chunk(ids, embedBatch) {
		passages, err := x.Passages(ctx, batch)
		if err != nil {
			return err
		}
		var texts []string
		for _, p := range passages {
			texts = append(texts, p.Content())
		}
		if texts == nil {
			continue // another process has found their file changed
		}
		vectors, err := embed(texts...)
		if err != nil {
			return err
		}
		for i, text := range texts {
			take(store.DigestOf(text), vectors[i])
		}
	}
	return nil
}
