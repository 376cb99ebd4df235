package touch

import (
	"praison/internal/guard"
	"praison/internal/journal"
)

// Variable implements guard.Watcher. An included recipe has a .env of its own, so its variables are noted under its root.
func (w *Watcher) Variable(g *guard.Guard, name string) {
	root := ""
	if dir := g.Policy.RecipeDir; dir != "" && dir != w.disk.roots[""].Policy.RecipeDir {
		root = w.rootOf(g.RecipeView())
	}
	w.add(w.disk.variable(root, name))
}

// variable returns the state of a variable of the environment.
func (d *Disk) variable(root, name string) Touch {
	return Touch{Kind: Variable, Root: root, Name: name, Hash: journal.Hash(d.roots[root].Env.Public(name))}
}
