package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"praison/internal/agent"
	"praison/internal/fault"
	"praison/internal/plaintext"
	"praison/internal/recipe"
	"praison/internal/runner"
	"praison/internal/toolbox"
	"praison/internal/tools"
)

const (
	shellTool = "execute_command"
	shellLine = "You may run shell commands with " + shellTool + " when the user's request calls for it."
)

func defaultTools() []recipe.Name {
	var names []recipe.Name
	for name := range strings.FieldsSeq(`search_web web_crawl store_memory search_memory store_learning search_learning
		schedule_add schedule_list schedule_remove clarify read_file write_file edit_file list_files search_files
		todo_add todo_list todo_update skills_list skill_view skill_manage`) {
		names = append(names, recipe.Name{Name: name})
	}
	return names
}

func writesFiles(tool *tools.Tool) bool {
	return tool.Has(tools.Instructs) || tool.Source == tools.FromBuiltin && tool.Group == "workspace" && tool.Has(tools.Changes)
}

// runsCommands reports whether the model chooses what command a tool runs.
func runsCommands(tool *tools.Tool) bool {
	return tool.Name == shellTool || tool.Source == tools.FromBuiltin && tool.Has(tools.Command)
}

// channelAgent is an agentConfig with the tools and the model that it has on one channel.
type channelAgent struct {
	*agent.Agent
	autoApprove bool
	leftOut     []string // each with its reason
}

func (a *channelAgent) toolNames() string {
	var names []string
	for _, tool := range a.Tools {
		names = append(names, tool.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// openAgents readies the agents that the channel routes to.
func (c *channel) openAgents(ctx context.Context) error {
	c.agents = map[*agentConfig]*channelAgent{}
	var errs []error
	for _, p := range c.bot.config.agents {
		if p != c.route(Direct) && p != c.route(Group) && p != c.route(Room) {
			continue
		}
		a := &channelAgent{Agent: &agent.Agent{Name: p.Name, System: p.system, MaxIter: p.MaxIter, MaxTime: p.MaxExecutionTime, ToolSearch: p.ToolSearch},
			autoApprove: *cmp.Or(p.autoApprove, &c.autoApprove)}
		if c.shell {
			a.System += "\n" + shellLine
		}
		err := c.giveTools(ctx, p, a)
		if err == nil {
			err = c.giveKnowledge(ctx, p, a)
		}
		if err == nil {
			a.Model, err = c.bot.app.Pool.Open(runner.Models{Forced: c.bot.app.Settings.Model}.Spec(p.LLM), c.bot.box.Env)
		}
		if err != nil && !slices.ContainsFunc(errs, func(other error) bool { return other.Error() == err.Error() }) {
			errs = append(errs, err)
		}
		c.agents[p] = a
	}
	return fault.WithoutSnippets(errors.Join(errs...))
}

// giveTools gives an agent its tools.
func (c *channel) giveTools(ctx context.Context, p *agentConfig, a *channelAgent) error {
	names := p.Tools
	if !p.listed {
		if names = c.defaultTools; names == nil {
			names = defaultTools()
		}
	}
	names = slices.Concat(names, p.extra)
	if c.bot.config.Browser && !p.listed {
		names = append(names, recipe.Name{Name: "browser"})
	}
	if c.shell {
		names = append(names, recipe.Name{Name: shellTool})
	}
	found, err := c.bot.box.Resolve(ctx, names)
	if err != nil {
		return err
	}
	var errs []error
	var unwritable []string
	for _, name := range names {
		for _, tool := range found[name.Name] {
			switch i := slices.IndexFunc(a.Tools, func(other *tools.Tool) bool { return other.Name == tool.Name }); {
			case i >= 0:
			case writesFiles(tool) && c.root == "" && p.listed:
				errs = append(errs, fault.New(fault.Invalid, "agent %s lists %s, and the bot has no folder to write in", p.Name, tool.Name).
					At(name.Pos).WithHint("add workspace_dir: ./bot-workspace"))
			case writesFiles(tool) && c.root == "":
				unwritable = append(unwritable, tool.Name)
			case runsCommands(tool) && !c.shell && c.approvers.everyone():
				a.leftOut = append(a.leftOut, tool.Name+": anyone could approve commands, and this channel has no allow_shell")
			default:
				a.Tools = append(a.Tools, tool)
			}
		}
	}
	if unwritable != nil {
		a.leftOut = append(a.leftOut, strings.Join(unwritable, ", ")+": there is no workspace_dir")
	}
	if c.bot.config.Browser && found["browser"] == nil {
		a.leftOut = append(a.leftOut, "browser: the agent lists its own tools")
	}
	caller := toolbox.Owner{Workspace: cmp.Or(c.root, c.bot.emptyFolders()), User: &turn{channel: c}}
	return errors.Join(append(errs, c.bot.box.Allowed(caller, a.Tools))...)
}

// introduce tells the owner what each agent can do on the channel.
func (c *channel) introduce() {
	for _, p := range c.bot.config.agents {
		if a := c.agents[p]; a != nil {
			c.info("agent %s has %s: %s", a.Name, plaintext.Count(len(a.Tools), "tool"), a.toolNames())
			for _, reason := range a.leftOut {
				c.info("agent %s is without %s", a.Name, reason)
			}
		}
	}
	if why := c.shellAsks(Direct); c.shell && c.autoShell && why != "" {
		c.Warn("commands ask first despite auto_approve_shell, because " + why + "; auto_approve_shell_acknowledge_exposed: true overrides that")
	}
	if len(c.allowed) == 0 {
		c.Warn("nobody is allowed in yet; write to the bot, and this log shows how to add yourself")
	}
}
