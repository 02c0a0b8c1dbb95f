package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxFaults keeps the report readable when one mistake is made 10,000 times.
const maxFaults = 1000

// Fault is one mistake in a config. It never quotes a secret.
type Fault struct {
	File string
	Line int
	// Problem's key is a path within the service, channel or window at fault, or
	// else from the top.
	Problem
	// Variable is the name of the variable, if the mistake is that it is not set. It is
	// "file:PATH" for a secret's file that is missing.
	Variable string
	// inText is set if that variable stands in a text, which then keeps the reference as written.
	inText bool
}

func (f Fault) String() string { return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Problem) }

// Faults is the error for a config that could be read but is wrong.
type Faults []Fault //nolint:errname // It is a list first, which callers sort and split.

// Error has a line for each fault, as "file:line: cause".
func (faults Faults) Error() string {
	var lines []string
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		lines = append(lines, fault.String())
	}
	if more := len(faults) - maxFaults; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// SplitUnset returns the names of the variables that are not set, and the other faults.
func (faults Faults) SplitUnset() (variables []string, others Faults) {
	for _, fault := range faults {
		if fault.Variable == "" {
			others = append(others, fault)
		} else {
			variables = append(variables, fault.Variable)
		}
	}
	slices.Sort(variables)
	return slices.Compact(variables), others
}

// tidy sorts by place and drops repeats, which come from anchors and defaults.
func (faults Faults) tidy() Faults {
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(faults)
}

// Problem is what is wrong with one key of a definition.
type Problem struct {
	// Key is the path in the config's spelling, such as "alert.channels[1]", and
	// empty for the definition as a whole.
	Key     string
	Message string
}

func (p Problem) String() string {
	if p.Key == "" {
		return p.Message
	}
	return p.Key + ": " + p.Message
}

type problems []Problem

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, Problem{key, fmt.Sprintf(format, args...)})
}

func (p *problems) check(key string, err error) {
	if err != nil {
		*p = append(*p, Problem{key, err.Error()})
	}
}

func item(key string, index int) string { return fmt.Sprintf("%s[%d]", key, index) }
