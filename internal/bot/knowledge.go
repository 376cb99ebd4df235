package bot

import (
	"cmp"
	"context"

	"praison/internal/template"
	"praison/internal/toolbox"
	"praison/internal/tools"
	"praison/internal/tools/builtin/knowledge"
)

// giveKnowledge gives an agent its documents. A path with no files is only worth a warning, since a chat's folder may come to have it.
func (c *channel) giveKnowledge(ctx context.Context, p *agentConfig, a *channelAgent) (err error) {
	var embedder tools.Embedder
	if spec := p.Knowledge.Embedding; spec != nil {
		if embedder, err = c.bot.app.Pool.OpenEmbedder(*spec, c.bot.box.Env); err != nil {
			return err
		}
	}
	a.Knowledge = p.Knowledge.Filled(func(path template.Text) string { return path.Source }, embedder)
	run := c.bot.box.NewRun(toolbox.Owner{Workspace: cmp.Or(c.root, c.bot.emptyFolders()), User: &turn{channel: c}, Hidden: c.bot.hidden})
	if err := knowledge.Check(ctx, run, a.Knowledge); err != nil {
		c.Warn(err.Error())
	}
	return run.Guard.Close()
}
