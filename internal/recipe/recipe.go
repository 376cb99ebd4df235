// Package recipe reads every YAML dialect into one typed Recipe, with positions.
// It knows tools only by name, and loading runs none of a recipe's code.
package recipe

import (
	"io/fs"
	"time"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/recipe/crewai"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// Recipe is a loaded recipe. Nothing changes it afterwards, so runs share it.
type Recipe struct {
	Name        string
	Description string
	Folder      Folder
	File        string // the main YAML file, as errors name it
	Path        string // on the disk, the absolute path of the file or folder that defines it and no other

	Variables []*Variable
	Agents    []*Agent // with default_tools and the top-level llm already applied
	Steps     []*Step
	FailIf    *Condition
	Annotate  bool            // lines of the output that are annotations of GitHub Actions are the author's, not a model's
	Sources   []template.Text // as a step's, for all of them
	Knowledge Knowledge       // for tool steps; each agent's begins with it

	InOwnFolder bool // a job, whose paths start from its folder, which must therefore be the workspace
	Permissions Permissions
	Reuse       Reuse
	Requires    Requires
	MCP         []MCPServer
	Called      []Called
	Python      Python
	Presets     []Preset
	Compaction  Compaction
	ToolTimeout time.Duration  // 0 is the default
	Eval        yamldoc.Node   // as it is written; the eval package reads it
	Warnings    []*fault.Error // what validate shows, though it does not stop a run

	declared map[string]*Variable
	preset   []preset // what the including recipe sets
	usage    usage
	code     []templateCode
	isCrew   bool
}

// Python is the code that a recipe has outside a tools.py.
type Python = crewai.Python

// Preset is a built-in tool to which the recipe gives another name and some arguments.
type Preset = crewai.Preset

// Walk yields every step, nested ones too, in file order: for step := range r.Walk.
// It does not enter included recipes.
func (r *Recipe) Walk(yield func(*Step) bool) { walk(r.Steps, yield) }

// WithIncluded lists r and then the recipes that it includes or lists as tools, at any depth, each once.
func (r *Recipe) WithIncluded() []*Recipe { return r.reachable(true) }

func (r *Recipe) reachable(asTools bool) []*Recipe {
	all, seen := []*Recipe{r}, map[*Recipe]bool{}
	add := func(other *Recipe) {
		if !seen[other] {
			seen[other], all = true, append(all, other)
		}
	}
	for i := 0; i < len(all); i++ {
		for _, each := range all[i].usage.includes {
			add(each.recipe)
		}
		for j := 0; asTools && j < len(all[i].Called); j++ {
			add(all[i].Called[j].Recipe)
		}
	}
	return all
}

// Folder is where a recipe's files are.
type Folder struct {
	FS    fs.FS
	Dir   string // absolute, with symlinks resolved; empty for an embedded recipe
	Label string // the folder as the user typed it, to put before file names in messages
}

// Name is a name that a recipe uses, and where.
type Name struct {
	Name string
	Pos  fault.Pos
}

// Agent is a role that a model plays.
type Agent struct {
	Name         string // its key in the file
	Role         template.Text
	Goal         template.Text
	Instructions template.Text
	LLM          llm.Spec
	Tools        []Name
	Knowledge    Knowledge
	Coworkers    []*Agent // whom its delegate_task may hand work to; Tools then holds delegate_task
	Approval     Approval

	ToolSearch       *bool // nil leaves it to the number and size of its tools
	MaxIter          int   // 0 is the default
	MaxRPM           int
	Reuse            Reuse
	MaxExecutionTime time.Duration
	Pos              fault.Pos

	toolChoice      yamldoc.Node // for its tasks that have none
	allowToolErrors bool
	delegates       bool
	implied         []Name // the tools of its abilities
	transcribes     bool   // an OCRAgent
	refused         bool   // of a kind that cannot run, so that its steps' own keys are not reported too
}

// Team lists the agent, its coworkers, theirs and so on.
func (a *Agent) Team() []*Agent {
	team, seen := []*Agent{a}, map[*Agent]bool{a: true}
	for i := 0; i < len(team); i++ {
		for _, coworker := range team[i].Coworkers {
			if !seen[coworker] {
				team, seen[coworker] = append(team, coworker), true
			}
		}
	}
	return team
}

// Permissions widen the guard.
type Permissions struct {
	Hosts   []string `json:"hosts,omitempty"`
	Network bool     `json:"network,omitempty"`
	Git     bool     `json:"git,omitempty"`
	Env     []string `json:"env,omitempty"`
}

// Requires is what a recipe's metadata says that it needs.
type Requires struct {
	Env      []Name
	Tools    []Name
	Packages []Name // Python's
	Programs []Name // on PATH
}

// MCPServer is a server of tools, as written: ${VAR} is not yet expanded.
type MCPServer struct {
	Name    string
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	OAuth   map[string]string // client_id, client_secret and redirect_port
	Pos     fault.Pos
}

// Compaction tunes how a long conversation is shrunk.
type Compaction struct {
	Off           bool           // fail instead of shrinking
	MaxTokens     int            // of a request; 0 is the model's window
	MaxToolTokens int            // of any tool result; 0 is the default
	ToolTokens    map[string]int // of one tool's results
}
