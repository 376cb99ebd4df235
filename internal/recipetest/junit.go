package recipetest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Log     string        `xml:"system-err,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the report as JUnit XML.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: r.Recipe, Tests: len(r.Cases), Failures: r.Failed, Errors: r.Errors, Skipped: r.Skipped,
		Time: fmt.Sprintf("%.3f", r.Metrics.Seconds)}
	for _, result := range r.Cases {
		c := junitCase{Name: result.Name, Class: r.Recipe, File: result.File,
			Time: fmt.Sprintf("%.3f", result.Metrics.Seconds), Log: strings.Join(result.Log, "\n")}
		switch result.Verdict {
		case Failed:
			c.Failure = problem(result.Failures)
		case Errored:
			c.Error = problem(result.Failures)
		case Skipped:
			c.Skipped = &junitProblem{Message: "its judge needs --live"}
		}
		suite.Cases = append(suite.Cases, c)
	}
	page, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, page)
	}
	return err
}

func problem(failures []Failure) *junitProblem {
	var lines []string
	for _, failure := range failures {
		lines = append(lines, failure.String())
	}
	message, _, _ := strings.Cut(failures[0].Message, "\n")
	return &junitProblem{message, strings.Join(lines, "\n")}
}
