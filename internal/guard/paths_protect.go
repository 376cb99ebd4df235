package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"praison/internal/dirtree"
	"praison/internal/fault"
)

// Protection is what a run may not do with a path.
type Protection uint8

// The protections, weakest first.
const (
	Open Protection = iota
	ReadOnly
	Hidden
)

// Protection judges an absolute, symlink-free path by its name, which need not exist.
// A folder's protection holds for all that is in it, except a workspace or recipe's folder that lies there.
// It does not say whether the path is in the workspace.
func (g *Guard) Protection(abs string) Protection { return g.layout().judge(abs).level }

// Hides returns the test of whether an entry of a resolved folder is hidden by its name.
// It is Protection for a walk, which has judged the folder already.
func (g *Guard) Hides(dir string) func(name string) bool {
	l, folded := g.layout(), fold(dir)
	if inGitFolder(dir) || plainName(filepath.Base(folded)) == dockerFolder {
		return func(name string) bool {
			path := filepath.Join(dir, name)
			return l.judge(path).level == Hidden || g.holdsGitSecret(path)
		}
	}
	for _, zone := range l.zones {
		if zone.rule.level == Hidden && filepath.Dir(zone.folded) == folded {
			return func(name string) bool { return l.judge(filepath.Join(dir, name)).level == Hidden }
		}
	}
	return func(name string) bool { return judgeNames(fold(name)).level == Hidden }
}

// Fixed lists the absolute paths in the workspace that are read-only whether or not they exist yet.
// Of these, .env and bot.yaml are hidden as well.
func (g *Guard) Fixed() []string {
	return slices.Clone(g.layout().fixed)
}

// Protect makes more absolute paths read-only: what the run loads besides the files that every recipe may have,
// such as a recipe file of another name. Call it before the guard is first used.
func (g *Guard) Protect(paths ...string) { g.paths.extra = append(g.paths.extra, paths...) }

// ForSkills returns a guard of paths alone that may also change Policy.Skills. It is for a call that has been approved.
func (g *Guard) ForSkills() *Guard {
	policy := g.Policy
	policy.Skills = nil
	approved := New(policy, g.Env, g.User)
	approved.Protect(g.paths.extra...)
	approved.protected = g.protected
	return approved
}

// rule is a protection and its reason.
type rule struct {
	level Protection
	why   string
	hint  string
}

func (r rule) refuse(path string) error {
	state := "read-only"
	if r.level == Hidden {
		state = "hidden"
	}
	return fault.New(fault.Denied, "%s is %s: %s", path, state, r.why).WithHint("%s", cmp.Or(r.hint, "no flag allows it"))
}

func recipeFolder() rule {
	return rule{ReadOnly, "it is in the running recipe's folder", "use a path outside that folder, or set --workspace to a subfolder of it"}
}

func recipeFile() rule {
	return rule{ReadOnly, "praison would load it as part of the running recipe", "use another path, or set --workspace to a folder other than the recipe's"}
}

func ownFolder() rule { return rule{level: Hidden, why: "it is in praison's own folders"} }

// zone is a path that is protected, with all that is in it, because of where it is.
type zone struct {
	path, folded string
	rule         rule
}

// layout is where a run's protected places lie.
type layout struct {
	workspace string
	recipes   []string // the folders of the running recipe and Policy.RelatedDirs
	zones     []zone
	fixed     []string
	sources   *sources // set when one of those folders is the workspace
}

func (g *Guard) layout() *layout {
	g.paths.once.Do(func() { g.paths.layout = newLayout(g.Policy, g.paths.extra, g.logins()) })
	return g.paths.layout
}

func newLayout(policy Policy, extra, logins []string) *layout {
	l := &layout{workspace: policy.Workspace}
	for _, dir := range append([]string{policy.RecipeDir}, policy.RelatedDirs...) {
		if dir = resolved(dir); dir != "" && !slices.Contains(l.recipes, dir) {
			l.recipes = append(l.recipes, dir)
		}
	}
	for _, dir := range policy.OwnDirs {
		l.add(dir, ownFolder())
	}
	for _, dir := range policy.Skills {
		l.add(dir, rule{ReadOnly, "skills change only with approval", "use skill_manage"})
	}
	for _, path := range logins {
		l.add(path, privateKey())
	}
	l.fixed = []string{filepath.Join(l.workspace, ".git")}
	for _, dir := range l.recipes {
		if dir != l.workspace {
			l.add(dir, recipeFolder())
			continue
		}
		l.sources = newSources(dir, policy.Python)
		extra = slices.Concat(extra, policy.Python)
		for _, name := range recipeNames() {
			l.fixed = append(l.fixed, filepath.Join(dir, name))
		}
	}
	for _, path := range extra {
		l.add(path, recipeFile())
	}
	// What a protected name links to is loaded just the same.
	l.addLinks(l.workspace, ".git", ".env", "bot.yaml")
	for _, dir := range l.recipes {
		l.addLinks(dir, append(recipeNames(), ".git")...)
	}
	for _, zone := range l.zones {
		if rel, _ := dirtree.Below(l.workspace, zone.path); rel != "" && zone.rule.level == ReadOnly {
			l.fixed = append(l.fixed, zone.path)
		}
	}
	slices.Sort(l.fixed)
	l.fixed = slices.Compact(l.fixed)
	return l
}

func (l *layout) addLinks(dir string, names ...string) {
	for _, name := range names {
		link := filepath.Join(dir, name)
		if _, err := os.Readlink(link); err == nil {
			l.add(link, l.judge(link))
		}
	}
}

// resolved is realPath for a path of the policy, which stands as it is if it cannot be followed.
func resolved(path string) string {
	if path == "" {
		return ""
	}
	if target, err := realPath(filepath.Clean(path)); err == nil {
		return target
	}
	return path
}

func (l *layout) add(path string, r rule) {
	if path = resolved(path); path != "" && (path != l.workspace || r.level == Hidden) {
		l.zones = append(l.zones, zone{path, fold(path), r})
	}
}

func (l *layout) judge(abs string) rule {
	// The user chose the workspace and the recipe's folder, so what lies above them is not held against them.
	root := l.workspace
	rel, inWorkspace := dirtree.Below(root, abs)
	if !inWorkspace {
		root, rel = "", abs
		for _, dir := range l.recipes {
			if rest, in := dirtree.Below(dir, abs); in && len(dir) > len(root) {
				root, rel = dir, rest
			}
		}
	}
	rel = fold(rel)
	verdict := judgeNames(rel)
	if verdict.level == Open && inWorkspace && l.sources != nil && l.sources.holds(rel) {
		verdict = recipeFile()
	}
	if len(l.zones) == 0 {
		return verdict
	}
	folded := fold(abs)
	for _, zone := range l.zones {
		if _, in := dirtree.Below(zone.folded, folded); in && len(zone.path) >= len(root) && zone.rule.level > verdict.level {
			verdict = zone.rule
		}
	}
	return verdict
}
