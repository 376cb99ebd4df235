package app

import (
	"context"

	"praison/internal/fault"
	"praison/internal/flow"
	"praison/internal/llm"
	"praison/internal/tools"
)

// bindEmbedders opens the embedding models that a recipe names.
func (o *opening) bindEmbedders(_ context.Context, p *flow.Program) (err error) {
	p.Embedders = map[*llm.Spec]tools.Embedder{}
	for _, spec := range p.Recipe.Embeddings() {
		if o.Models.None {
			p.Embedders[spec] = noEmbedder(spec.Model)
		} else if p.Embedders[spec], err = o.Pool.OpenEmbedder(*spec, o.Boxes[p.Recipe].Env); err != nil {
			return err
		}
	}
	return nil
}

// noEmbedder stands for a model in a run that may ask none, where a recording or a test case answers the search.
type noEmbedder string

func (e noEmbedder) ID() string { return string(e) }

func (e noEmbedder) Embed(context.Context, []string) ([][]float32, error) {
	return nil, fault.New(fault.Failed, "this run asks no model, and the search needs %s", string(e))
}
