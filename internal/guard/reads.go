package guard

// Watcher hears what a run reads and changes, just before it does, so that a batch can tell later whether a row is stale.
// A path is as the run gave it, and may yet be refused. The methods may be called from several goroutines.
type Watcher interface {
	Reading(g *Guard, path string, how Access)
	Searching(g *Guard, search Search)
	// Changing returns what is to be called once the change has been made, or has failed.
	Changing(g *Guard, path string, how Access) (done func())
	// Variable names a variable of the environment, as the guard's recipe sees it.
	Variable(g *Guard, name string)
	// Unseen names something whose reads no guard sees: a command, a web page.
	Unseen(what string)
}

// Access is how a file is read or changed.
type Access uint8

// The kinds of access.
const (
	Whole    Access = iota // it is opened, replaced, moved or removed
	Appended               // it gets more bytes at its end
	Database               // SQLite has it, and would lose its locks if this process closed another handle on it
)

// Search is a listing or a search of the workspace, in a form that can be kept and made again.
type Search struct {
	Kind       SearchKind `json:"kind"`
	Dir        string     `json:"dir,omitempty"`
	Glob       string     `json:"glob,omitempty"`
	Pattern    string     `json:"pattern,omitempty"` // of text
	Context    int        `json:"context,omitempty"`
	IgnoreCase bool       `json:"ignore_case,omitempty"`
	NoIgnore   bool       `json:"no_ignore,omitempty"`  // it includes what .gitignore names
	Deep       bool       `json:"deep,omitempty"`       // a Glob with no slash matches at any depth
	NamesOnly  bool       `json:"names_only,omitempty"` // it gives neither sizes nor lines
	Step       string     `json:"-"`                    // that names these sources; empty for the recipe
}

// SearchKind says what a Search looks at.
type SearchKind string

// The kinds of search.
const (
	ListFolder SearchKind = "list"
	FindNames  SearchKind = "glob"
	FindText   SearchKind = "grep"
	FindItems  SearchKind = "files"   // what a loop goes over
	FindNear   SearchKind = "near"    // the name that is suggested for a missing file, which is Glob
	Sources    SearchKind = "sources" // the content of the files that a recipe says it depends on
)

// NoteRead tells the policy's Watcher, if it has one, of a read that does not pass through Open.
func (g *Guard) NoteRead(path string, how Access) {
	if w := g.Policy.Watcher; w != nil {
		w.Reading(g, path, how)
	}
}

// NoteSearch is NoteRead for a listing or a search.
func (g *Guard) NoteSearch(search Search) {
	if w := g.Policy.Watcher; w != nil {
		w.Searching(g, search)
	}
}

// NoteChange is NoteRead for a change. The caller calls done when it is over.
func (g *Guard) NoteChange(path string, how Access) (done func()) {
	if w := g.Policy.Watcher; w != nil {
		return w.Changing(g, path, how)
	}
	return func() {}
}

// NoteVariable is NoteRead for a variable of the environment.
func (g *Guard) NoteVariable(name string) {
	if w := g.Policy.Watcher; w != nil {
		w.Variable(g, name)
	}
}

// NoteUnseen is NoteRead for what no guard sees.
func (g *Guard) NoteUnseen(what string) {
	if w := g.Policy.Watcher; w != nil {
		w.Unseen(what)
	}
}

// IsRecipeView reports whether this guard is another's RecipeView.
func (g *Guard) IsRecipeView() bool { return g.paths.isView }
