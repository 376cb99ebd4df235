package pyread

import (
	"strings"
	"testing"
	"testing/fstest"
)

func read(source string) *Reading {
	return Read(Project{FS: fstest.MapFS{"m.py": {Data: []byte(source)}}, Roots: []string{"."}}, []string{"m.py"})
}

func TestStrings(t *testing.T) {
	for source, want := range map[string]string{
		`'a\tb' "\"\u00e9\x41\d"`:    "a\tb\"éA\\d",
		`r'\n\''`:                    `\n\'`,
		"'''a'\\\nb\n# c'''":         "a'b\n# c",
		`f"{{x}} {n} {topic}"`:       "{x} 2 {topic}",
		`f"{ {"k": "v"}["k"] }"`:     "v",
		`("a" # one` + "\n" + `'b')`: "ab",
		`"{topic}".format(topic=n)`:  "{topic}",
	} {
		r := read("n = 2\nv = " + source)
		if got := r.modules["m.py"].Get("v"); got == nil || got.Kind != String || got.Text != want {
			t.Errorf("%s gave %+v and %v, not %q", source, got, r.Problems, want)
		}
	}
}

func TestALongFileIsRefusedWhateverItsLineEnds(t *testing.T) {
	problems := read(strings.Repeat("#\r\n", maxFile/3+1) + "v = 1").Problems
	if len(problems) != 1 || !strings.Contains(problems[0].Why, "limit of 2 MB") {
		t.Errorf("the problems are %+v", problems)
	}
}

// FuzzRead holds that any text is read without a panic, and that a problem is placed within the file.
func FuzzRead(f *testing.F) {
	f.Add("from crewai import Crew\nfrom . import m as n\nx: int = 1e-3; y = z = [*a, b][0]\nif __name__ == '__main__': c = Crew(tasks=y, **{'a': f'{x!r}'})")
	f.Add("from c import CrewBase, crew, task\n@CrewBase\nclass A(B, m=1):\n @task\n def t(s, *a, k=[], **o) -> T: return dict(o, a=a).items()\n @crew\n async def c(s):\n  global g\n  g += [i for i in s.tasks if i not in g]")
	f.Add("try:\n with a as b, c: raise\nexcept* E: pass\nfor a, *b in {1: 2}:\n while a or b: break\nmatch a:\n case [b] if b: x[1:] = lambda: (y := -b)\n'a'.strip(); [].extend({}.copy())")
	f.Fuzz(func(t *testing.T, source string) {
		for _, problem := range read(source).Problems {
			if problem.Why == "" || problem.Line > len(source)+1 {
				t.Fatalf("%+v", problem)
			}
		}
	})
}
