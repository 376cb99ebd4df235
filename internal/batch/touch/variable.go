package touch

import "praison/internal/journal"

// Variable implements guard.Watcher.
func (w *Watcher) Variable(name string) { w.add(w.disk.variable(name)) }

// variable returns the state of a variable of the environment.
func (d *Disk) variable(name string) Touch {
	return Touch{Kind: Variable, Name: name, Hash: journal.Hash(d.roots[""].Env.Public(name))}
}
