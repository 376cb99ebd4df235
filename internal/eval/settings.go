package eval

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"praison/internal/batch"
	"praison/internal/fault"
	"praison/internal/recipe"
	"praison/internal/recipetest"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

const defaultMargin = 0.03

// MaxRepeat is the most times that a row can be run.
const MaxRepeat = 100

// Settings say how rows are scored and what the scores must come to. They are a recipe's eval block, which flags override.
type Settings struct {
	Each   string
	Models []string // each is a variant; with none, the recipe's own
	Repeat int
	Judge  string // the model that grades; default: the user's

	Margin        float64
	MinScore      *float64
	MaxCostPerRow *float64
	Baseline      string

	expected []expected
	checks   *checks
	tool     recipe.Name
	args     recipe.Args
	rubric   template.Text
	scene    *recipetest.Scene
}

// ReadSettings reads a recipe's eval block, which it need not have.
func ReadSettings(r *recipe.Recipe) (*Settings, error) {
	s := &Settings{Repeat: 1, Margin: defaultMargin, scene: &recipetest.Scene{}}
	if !r.Eval.Exists() {
		return s, nil
	}
	f := r.Eval.Fields()
	inFolder := func(n yamldoc.Node) string {
		if n.Text() == "" || filepath.IsAbs(n.Text()) {
			return n.Text()
		}
		return filepath.Join(r.Folder.Dir, n.Text())
	}
	s.Each, s.Baseline = inFolder(f.Get("each")), inFolder(f.Get("baseline"))
	s.Models, s.Judge = f.Get("models", "model").Texts(), f.Get("judge_model").Text()
	repeat := f.Get("repeat")
	if s.Repeat = cmp.Or(repeat.Int(1), 1); s.Repeat > MaxRepeat {
		_ = repeat.Errorf("repeat is over the limit of %d", MaxRepeat)
	}
	s.Margin = *cmp.Or(f.Get("margin").Float(0, 1), &s.Margin)
	s.MinScore, s.MaxCostPerRow = f.Get("min_score").Float(0, 1), f.Get("max_cost_per_row").Float(0, math.MaxInt32)
	for _, entry := range f.Get("expect").Entries() {
		s.expected = append(s.expected, readExpected(entry))
	}
	s.checks, s.scene = readChecks(f.Get("checks")), recipetest.ReadScene(r, f)
	if f.Get("tool").Present() || f.Peek("args").Present() {
		s.tool = recipe.Name{Name: f.Need("tool").Text(), Pos: f.Peek("tool").Pos()}
		if args := f.Need("args"); args.IsMap() {
			s.args = recipe.ReadArgs(args)
		} else if args.Exists() {
			_ = args.Want(`a map, such as {answer: "{{output}}"}`)
		}
	}
	f.Accept("args")
	s.rubric = template.Text{Source: strings.TrimSpace(f.Get("judge").Text()), Pos: f.Peek("judge").Pos()}
	f.Done("eval")
	return s, r.Eval.Doc().Err()
}

func readExpected(n yamldoc.Node) expected {
	if !n.IsMap() {
		if n.Text() == "" {
			_ = n.Want("the name of a column")
		}
		return expected{field: n.Key(), column: n.Text()}
	}
	f := n.Fields()
	e := expected{field: n.Key(), column: f.Need("column").Text(), ignoreCase: f.Get("ignore_case").Bool(), set: f.Get("set").Bool()}
	if within := f.Get("within"); within.Exists() {
		number, relative := strings.CutSuffix(within.Text(), "%")
		size, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		e.within = &(tolerance{size, relative})
		if err != nil || !(size >= 0) || math.IsInf(size, 0) {
			_ = within.Want("a number or a percentage, such as 0.01 or 2%")
		} else if e.set {
			_ = within.Errorf("within is for a number, and set for a list; give one of them")
		}
	}
	f.Done("an expectation")
	return e
}

// Expect compares a field of the output with a column, in place of what the eval block says of that field.
func (s *Settings) Expect(field, column string) {
	s.expected = append(slices.DeleteFunc(s.expected, func(e expected) bool { return e.field == field }), expected{field: field, column: column})
}

// The names of the scores that compare no column.
const (
	checksScore = "checks"
	judgeScore  = "judge"
)

// names lists the scores, in the order in which a row has them.
func (s *Settings) names() (names []string) {
	for _, e := range s.expected {
		names = append(names, e.field)
	}
	if s.checks != nil {
		names = append(names, checksScore)
	}
	if s.tool.Name != "" {
		names = append(names, s.tool.Name)
	}
	if s.rubric.Source != "" {
		names = append(names, judgeScore)
	}
	return names
}

// columns lists those that the scores read.
func (s *Settings) columns() (columns []string) {
	for _, e := range s.expected {
		columns = append(columns, e.column)
	}
	refs := slices.Concat(s.args.Refs(), s.rubric.Refs())
	if s.checks != nil {
		refs = append(refs, s.checks.source.Refs()...)
	}
	for _, ref := range refs {
		if !ref.Optional && ref.Name != wholeOutput {
			columns = append(columns, ref.Name)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// check refuses an eval that scores nothing, or that shows a recipe the answers.
func (s *Settings) check(recipes []*recipe.Recipe) error {
	if s.names() == nil {
		return fault.New(fault.Invalid, "nothing says what a right answer is").WithHint("add --expect FIELD=COLUMN, or give the recipe an eval block")
	}
	for _, r := range recipes {
		for _, e := range s.expected {
			if batch.Uses(r, e.column) {
				return fault.New(fault.Invalid, "%s reads the variable %s, so its model would see the answers in that column", r.Name, e.column).
					WithHint("give the column another heading")
			}
		}
	}
	return nil
}
