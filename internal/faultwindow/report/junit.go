package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
)

type junitSuite struct {
	XMLName  xml.Name  `xml:"testsuite"`
	Name     string    `xml:"name,attr"`
	Tests    int       `xml:"tests,attr"`
	Failures int       `xml:"failures,attr"`
	Errors   int       `xml:"errors,attr"`
	Time     string    `xml:"time,attr"`
	Case     junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes the run as one test case. A violation is a failure. A run
// that broke or spent its budget proves nothing, and is an error.
func (r Run) WriteJUnit(w io.Writer) error {
	seconds := fmt.Sprintf("%.3f", r.Duration.Seconds())
	suite := junitSuite{Name: "faultwindow", Tests: 1, Time: seconds, Case: junitCase{Name: r.File, Class: "faultwindow." + r.Command, Time: seconds}}
	headline, _, _ := strings.Cut(r.Text(), "\n")
	problem := &junitProblem{Type: string(r.Verdict), Message: headline, Text: r.Text()}
	switch {
	case r.Outcome == history.Violated:
		suite.Failures, suite.Case.Failure = 1, problem
	case r.Outcome == history.Broken || r.Unfinished():
		suite.Errors, suite.Case.Error = 1, problem
	default:
		suite.Case.Output = r.Text()
	}
	text, err := xml.MarshalIndent(suite, "  ", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, text)
	return err
}
