package tools

import "context"

// Knowledge is the documents that a caller may search.
type Knowledge struct {
	Paths    []KnowledgePath
	Embedder Embedder // nil ranks by keywords alone
}

// KnowledgePath is a file, a folder or a glob. It is looked for in the recipe's folder, then in the workspace.
type KnowledgePath struct {
	Path string
	// WorkspaceOnly is set where a variable or a model gave the path, and not the recipe's author.
	WorkspaceOnly bool
}

// Embedder turns texts into vectors of length 1.
type Embedder interface {
	// ID is the same for embedders whose vectors can be compared.
	ID() string
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

type knowledgeKey struct{}

// WithKnowledge says what calls under the context may search, in place of what it had.
func WithKnowledge(ctx context.Context, k Knowledge) context.Context {
	return context.WithValue(ctx, knowledgeKey{}, k)
}

// KnowledgeOf returns what WithKnowledge gave.
func KnowledgeOf(ctx context.Context) Knowledge {
	k, _ := ctx.Value(knowledgeKey{}).(Knowledge)
	return k
}
