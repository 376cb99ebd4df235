package app

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/reuse"
	"praison/internal/runner"
)

// DefaultCacheMB is the size of the reply cache, unless the user sets another.
const DefaultCacheMB = 1000

func newReplies(home Home, settings Settings) *reuse.Store {
	dir := expandHome(cmp.Or(settings.CacheDir, home.Cache))
	if abs, err := filepath.Abs(dir); err == nil { // else the workspace cannot be found either
		dir = abs
	}
	return reuse.At(dir, cmp.Or(settings.CacheBytes, DefaultCacheMB<<20))
}

// expandHome reads a leading ~, since no shell has read a settings file.
func expandHome(dir string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(dir+"/", "~/") {
		return home + dir[1:]
	}
	return dir
}

// bindReuse opens the reply cache, if a step of the recipe uses it.
func (a *App) bindReuse(o *runner.Opened) error {
	ages := runner.ReuseAges(o.Recipe, a.Settings.Reuse)
	if len(ages) == 0 || o.Models.None || a.Settings.Reuse.Off {
		return nil
	}
	o.Reuse = runner.Reuse{Store: a.Replies, Ages: ages, Identities: map[*recipe.Agent]func(*llm.Request) string{}}
	for member, box := range o.Boxes {
		err := eachWorker(member, func(agent *recipe.Agent) (err error) {
			o.Reuse.Identities[agent], err = a.Pool.Identity(o.Models.Spec(agent.LLM), box.Env)
			return err
		})
		if err != nil {
			return err
		}
	}
	return a.Replies.Open()
}
