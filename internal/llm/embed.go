package llm

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/llm/openai"
	"praison/internal/llm/wire"
	"praison/internal/plaintext"
)

const (
	embeddingsAPI = "embeddings"
	// shortestPiece is the size in bytes below which a text that is too long is no longer halved.
	shortestPiece = 128
)

// Embedder is a model behind an embeddings endpoint. It has a chat model's retries, rate limits and budget.
type Embedder struct {
	model  *retrying
	singly atomic.Bool // some text was too long for it, and one such text fails all that are sent with it
}

// OpenEmbedder is Open for an embedding model.
func (p *Pool) OpenEmbedder(spec Spec, env *guard.Env) (*Embedder, error) {
	retries, timeout, err := retrySettings(env)
	if err != nil {
		return nil, err
	}
	e, err := p.resolve(spec, env) // not admit: a tool waits for the vectors, so --defer does not apply
	if err == nil && p.limits.costFlag() != "" && !e.Priced {
		err = p.limits.noPrice(e)
	}
	if err != nil {
		return nil, fault.Within("embedding", err)
	}
	if e.API == MessagesAPI {
		return nil, fault.New(fault.Invalid, "embedding: %s is on an API that has no embeddings", e.Name).
			WithHint("name another provider's model, such as openai/text-embedding-3-small")
	}
	e.API = embeddingsAPI
	c := &client{endpoint: e, learnt: new(learnt), spec: spec, http: p.http, timeout: timeout}
	return &Embedder{model: &retrying{pool: p, client: c, gate: shared(p, p.gates, e.Address, e.Model, e.key), retries: retries}}, nil
}

// ID is the same for embedders whose vectors can be compared.
func (e *Embedder) ID() string { return e.model.client.Model + " at " + e.model.client.Address }

type meterKey struct{}

// WithMeter has count hear what each request for embeddings under the context has used, since its caller is a tool.
func WithMeter(ctx context.Context, count func(Reply)) context.Context {
	return context.WithValue(ctx, meterKey{}, count)
}

// Embed returns a vector of length 1 for each text. That of a text beyond the model's window is the mean of its halves'.
func (e *Embedder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if !e.singly.Load() || len(texts) == 1 {
		vectors, err := e.request(ctx, texts)
		if !errors.Is(err, ErrTooLong) || len(texts) == 1 && len(texts[0]) < shortestPiece {
			return vectors, err
		}
		e.singly.Store(true)
	}
	if len(texts) == 1 {
		halves, err := e.Embed(ctx, plaintext.Pieces(texts[0], len(texts[0])*2/3))
		if err != nil {
			return nil, err
		}
		for _, other := range halves[1:] {
			for i := range min(len(other), len(halves[0])) {
				halves[0][i] += other[i]
			}
		}
		normalize(halves[0])
		return halves[:1], nil
	}
	var vectors [][]float32
	for _, text := range texts {
		one, err := e.Embed(ctx, []string{text})
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, one[0])
	}
	return vectors, nil
}

func (e *Embedder) request(ctx context.Context, texts []string) ([][]float32, error) {
	c, request := e.model.client, &Request{}
	for _, text := range texts {
		request.Messages = append(request.Messages, Message{Role: User, Text: text})
	}
	var used Usage
	reply, err := e.model.complete(ctx, request, &used)
	if count, ok := ctx.Value(meterKey{}).(func(Reply)); ok && used != (Usage{}) {
		count(Reply{Model: c.Name, Provider: c.name, Usage: used})
	}
	if err != nil {
		return nil, err
	}
	var data []struct {
		Index     int
		Embedding []float32
	}
	vectors := make([][]float32, len(texts))
	ok := json.Unmarshal(reply.Message.Extra, &data) == nil && len(data) == len(texts)
	for _, each := range data {
		ok = ok && each.Index >= 0 && each.Index < len(texts) && vectors[each.Index] == nil &&
			len(each.Embedding) == len(data[0].Embedding) && normalize(each.Embedding)
		if ok {
			vectors[each.Index] = each.Embedding
		}
	}
	if !ok {
		return nil, c.final(ErrFatal, "did not answer with one vector for each text").WithHint("check that it is an embedding model")
	}
	return vectors, nil
}

// normalize scales a vector to length 1, and reports whether it had a length.
func normalize(vector []float32) bool {
	var sum float64
	for _, x := range vector {
		sum += float64(x) * float64(x)
	}
	for i := range vector {
		vector[i] /= float32(math.Sqrt(sum))
	}
	return sum > 0
}

// embeddings is the wire format of OpenAI's /embeddings, which other providers share.
// Each message is a text to embed, and the reply's list of vectors becomes the draft's Extra.
type embeddings struct{ openai.Dialect }

func (embeddings) Encode(request *wire.Request) (string, []byte) {
	var texts []string
	for _, message := range request.Messages {
		texts = append(texts, message.Text)
	}
	body, _ := json.Marshal(map[string]any{"model": request.Model, "input": texts}) // texts always marshal
	return "/embeddings", body
}

func (embeddings) Read(body io.Reader, request *wire.Request, draft *wire.Draft) error {
	raw, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	reply := gjson.ParseBytes(raw)
	if reply.Get("error").Type != gjson.Null {
		return &wire.Error{Body: string(raw)}
	}
	openai.ReadUsage(reply.Get("usage"), draft)
	if draft.Usage.Input == 0 {
		draft.Usage = Usage{Input: (&Request{Messages: request.Messages}).Tokens(), Estimated: true}
	}
	draft.Extra = json.RawMessage(reply.Get("data").Raw)
	draft.Finish = "stop"
	draft.Ended = true
	return nil
}

func (f embeddings) Explain(err *wire.Error) wire.Problem {
	problem := f.Dialect.Explain(err)
	switch {
	case err.Mentions("too large to process", "larger than the max context"): // llama.cpp, with a 500
		problem.Kind = wire.TooLong
	case err.Mentions("does not support embeddings"): // llama.cpp again, which no retry will change
		problem.Kind = wire.BadRequest
	}
	return problem
}

func (embeddings) Refused(*wire.Error, []byte) wire.Feature { return 0 }
