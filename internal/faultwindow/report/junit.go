package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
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

// WriteJUnit writes each run as a test case. A verdict other than the expected one is a failure. A run
// that broke or spent its budget proves nothing, and is an error.
func (s Suite) WriteJUnit(w io.Writer) error {
	seconds := func(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
	suite := junitSuite{Name: "faultwindow", Tests: len(s.Runs)}
	var total time.Duration
	for _, r := range s.Runs {
		c := junitCase{Name: r.File, Class: "faultwindow." + r.Command, Time: seconds(r.Duration)}
		problem := &junitProblem{Type: string(r.Verdict), Message: r.Headline(), Text: r.Text()}
		switch {
		case r.Passed():
			c.Output = r.Text()
		case r.Outcome == history.Broken || r.Unfinished():
			suite.Errors, c.Error = suite.Errors+1, problem
		default:
			suite.Failures, c.Failure = suite.Failures+1, problem
		}
		suite.Cases, total = append(suite.Cases, c), total+r.Duration
	}
	suite.Time = seconds(total)
	text, err := xml.MarshalIndent(suite, "  ", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, text)
	return err
}
