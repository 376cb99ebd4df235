package recipe

import (
	"slices"
	"strings"

	"praison/internal/llm"
	"praison/internal/template"
	"praison/internal/tools"
	"praison/internal/yamldoc"
)

const knowledgeTool = "search_knowledge"

// Knowledge is what search_knowledge searches, and how.
type Knowledge struct {
	Paths     []template.Text
	Embedding *llm.Spec // nil ranks by keywords alone
}

// Filled returns the knowledge as a call has it, with its placeholders filled.
func (k Knowledge) Filled(fill func(template.Text) string, embedder tools.Embedder) tools.Knowledge {
	filled := tools.Knowledge{Embedder: embedder}
	for _, path := range k.Paths {
		filled.Paths = append(filled.Paths, tools.KnowledgePath{Path: fill(path), WorkspaceOnly: len(path.Refs()) > 0})
	}
	return filled
}

// Embeddings lists the embedding models that the recipe and its agents name.
func (r *Recipe) Embeddings() []*llm.Spec {
	specs := []*llm.Spec{r.Knowledge.Embedding}
	for _, agent := range r.Agents {
		if !slices.Contains(specs, agent.Knowledge.Embedding) {
			specs = append(specs, agent.Knowledge.Embedding)
		}
	}
	return slices.DeleteFunc(specs, func(spec *llm.Spec) bool { return spec == nil })
}

// Tools lists search_knowledge if there is anything to search.
func (k Knowledge) Tools() []Name {
	if len(k.Paths) == 0 {
		return nil
	}
	return []Name{{knowledgeTool, k.Paths[0].Pos}}
}

func (k Knowledge) abilities() []ability {
	if len(k.Paths) == 0 {
		return nil
	}
	return []ability{{k.Tools(), "For what your documents may hold, use " + knowledgeTool + ", and cite the file and the page or heading."}}
}

// inertKnowledgeKeys lists PraisonAI's choices among ways to cut, store and rank passages. There is one way here.
func inertKnowledgeKeys() []string {
	return strings.Fields(`chunker chunking_strategy chunk_size chunk_overlap vector_store embedder embedder_config
		retrieval_k retrieval_threshold rerank rerank_model auto_retrieve config`)
}

// knowledge reads the keys knowledge and embedding. The paths come after those of base, unless the key is false.
func (d *decoder) knowledge(f *yamldoc.Fields, base Knowledge) Knowledge {
	k, paths := Knowledge{slices.Clone(base.Paths), base.Embedding}, f.Get("knowledge", "knowledge_sources")
	if paths.IsMap() {
		options := paths.Fields()
		options.Accept(inertKnowledgeKeys()...)
		if embedder := options.Peek("embedder"); !embedder.IsOff() {
			d.warn(embedder.Pos(), "name the model beside knowledge, as in embedding: openai/text-embedding-3-small", "embedder has no effect")
		}
		paths = options.Need("sources")
		d.done(options, "knowledge")
	}
	items := paths.List()
	if on, isFlag := yamldoc.ParseBool(scalarText(paths)); isFlag && on {
		_, items = paths.Want("a list of files and folders"), nil
	} else if isFlag {
		k.Paths, items = nil, nil
	}
	for _, item := range items {
		switch path := d.text(item); {
		case strings.Contains(path.Source, "://"):
			_ = item.Errorf("knowledge is files and folders, and %s is an address", path.Source).WithHint("save it as a file, or give the agent web_crawl")
		case strings.TrimSpace(path.Source) == "" && item.IsScalar():
			_ = item.Want("the path of a file or a folder")
		default:
			k.Paths = append(k.Paths, path)
		}
	}
	if model := f.Get("embedding"); model.Exists() {
		k.Embedding = d.embedding(model)
	}
	return k
}

func scalarText(n yamldoc.Node) string {
	if !n.IsScalar() {
		return ""
	}
	return n.Text()
}

// embedding reads a model's name, or a map with its address and key too.
func (d *decoder) embedding(n yamldoc.Node) *llm.Spec {
	if n.IsOff() {
		return nil
	} else if !n.IsMap() {
		return &llm.Spec{Model: d.fixed(n)}
	}
	f := n.Fields()
	defer d.done(f, "embedding")
	return &llm.Spec{Model: d.fixed(f.Need("model")), BaseURL: f.Get("base_url").Text(), APIKey: f.Get("api_key").Text()}
}

// Knowledge reads the keys knowledge and embedding of a bot or of one of its agents, which adds to the bot's.
func (p Parts) Knowledge(f *yamldoc.Fields) Knowledge {
	k := p.d.knowledge(f, p.d.recipe.Knowledge)
	for _, path := range k.Paths[min(len(k.Paths), len(p.d.recipe.Knowledge.Paths)):] {
		if len(path.Refs()) > 0 {
			_ = p.d.errorAt(path.Pos, "a bot has no variables to fill %s with", path.Source)
		}
	}
	return k
}

// Knowledge lists what a step's calls may search: its tool's or its agent's first, then the coworkers'.
func (s *Step) Knowledge() (all []Knowledge) {
	if s.Tool != nil {
		return []Knowledge{s.Tool.Knowledge}
	}
	if s.Task != nil && s.Task.Agent != nil {
		for _, member := range s.Task.Agent.Team() {
			all = append(all, member.Knowledge)
		}
	}
	return all
}

func (s *Step) knowledgePaths() (paths []template.Text) {
	for _, k := range s.Knowledge() {
		paths = append(paths, k.Paths...)
	}
	return paths
}
