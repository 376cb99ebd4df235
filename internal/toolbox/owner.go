package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"praison/internal/guard"
	"praison/internal/store"
	"praison/internal/tools"
	"praison/internal/tools/builtin/skills"
)

// Owner says on whose behalf tools are called: a run, a row or a chat.
type Owner struct {
	ID        string       // of the run, whose folder keeps what tools remove
	NoUndo    bool         // that folder cannot be written, and the user has been told
	Workspace string       // absolute, with links resolved; default: the host's
	Scope     string       // whose memories these are; default: the recipe's
	User      guard.User   // default: the app's
	Chat      *tools.Chat  // in a bot
	Hidden    []string     // more folders that tools may not see, besides a workspace within them
	Protected []string     // more files that tools may not change
	Store     *store.Store // default: the app's
	Tape      tools.Tape
	Watcher   guard.Watcher
	Intercept tools.Interceptor
	Approve   func(ctx context.Context, tool *tools.Tool, args json.RawMessage) error
	// Vouch is set where a model that has seen private data wrote the variables. It vouches for URLs in their place.
	Vouch func(*guard.Guard)
}

// NewRun returns the state of one owner's calls. Closing its Guard ends it.
func (t *Toolbox) NewRun(owner Owner) *tools.Run {
	h, r := t.Host, t.recipe
	policy := guard.Policy{Workspace: cmp.Or(owner.Workspace, h.Workspace), RecipeDir: r.Folder.Dir,
		Python: t.pythonFiles, OwnDirs: slices.Concat(h.OwnDirs, owner.Hidden), Net: t.network,
		Network: h.Network || r.Permissions.Network, NoSandbox: h.NoSandbox, PassEnv: r.Permissions.Env,
		Git: r.Permissions.Git, BuildCaches: filepath.Join(h.Cache, "builds"), Watcher: owner.Watcher}
	if owner.Chat != nil { // a skill outlasts the conversation, and the page that the model may have had it from
		policy.Skills = skills.Folders(policy.Workspace)
	}
	if owner.ID != "" && !owner.NoUndo {
		policy.Changes = h.Changes.Get(h.Runs.Dir(owner.ID), policy.Workspace, h.UndoBytes)
	}
	var files []string
	for _, member := range t.together {
		if member.Folder.Dir != "" && member.Folder.Dir != r.Folder.Dir {
			policy.RelatedDirs = append(policy.RelatedDirs, member.Folder.Dir)
		}
		if member.Folder.Dir != "" && member.File != "" {
			files = append(files, filepath.Join(member.Folder.Dir, filepath.Base(member.File)))
		}
	}
	g := guard.New(policy, t.Env, cmp.Or[guard.User](owner.User, h.User))
	g.Protect(append(files, owner.Protected...)...)
	return &tools.Run{ID: owner.ID, Dir: h.Runs.Dir(owner.ID), Scope: cmp.Or(owner.Scope, Identity(r)), Chat: owner.Chat,
		Recipe: r.Folder.FS, Guard: g, Store: cmp.Or(owner.Store, h.Store), Documents: h.Documents, Indexes: filepath.Join(h.Cache, "knowledge"), Timeout: r.ToolTimeout,
		Log: h.User.Log, Find: t.find, Approve: owner.Approve, Intercept: owner.Intercept, Tape: owner.Tape}
}

// Allowed refuses tools that this machine could not run for the owner.
func (t *Toolbox) Allowed(owner Owner, listed []*tools.Tool) error {
	if slices.ContainsFunc(listed, func(tool *tools.Tool) bool { return tool.Has(tools.Command) }) {
		guard := t.NewRun(owner).Guard
		if err := errors.Join(guard.CheckCommands(), guard.Close()); err != nil {
			return err
		}
	}
	for _, tool := range listed {
		if tool.Available == nil {
			continue
		}
		if err := tool.Available(t.Env); err != nil {
			return err
		}
	}
	return nil
}
