package serial

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/backend"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
)

// An Ending is all that is compared. Queues and actors' results are tables too.
type Ending struct {
	order   string
	indexes []int // of that order
	at      time.Time
	tables  map[string]backend.Table
	actors  map[string]int // the tables that are results, and whose
}

const (
	actorPrefix  = "actor "
	resultColumn = "result"
)

// NewEnding gathers the tables and the results of a schedule.
func NewEnding(tables []backend.Table, exp *experiment.Experiment, results []history.ActorResult) Ending {
	e := Ending{at: time.Now(), tables: map[string]backend.Table{}, actors: map[string]int{}}
	for _, t := range tables {
		e.tables[t.Name] = t
	}
	if exp.RowsOnly {
		e.guessReferences()
	}
	for i, spec := range exp.Actors {
		// A worker has a result only if it has ended in an error.
		t, a := backend.Table{Name: actorPrefix + spec.Name, Columns: []string{resultColumn, "output"}}, results[i]
		switch {
		case !spec.Worker && exp.RowsOnly:
			t.Columns, t.Rows = t.Columns[:1], [][]string{{"success or a refusal"}}
			if a.Err != nil || a.HTTPStatus >= http.StatusInternalServerError {
				t.Rows[0][0] = resultText(a)
			}
		case !spec.Worker:
			t.Rows = [][]string{{resultText(a), strings.TrimSpace(a.Output)}}
		case a.Err != nil && !spec.MayFail:
			t.Rows = [][]string{{resultText(a), ""}}
		}
		e.actors[t.Name], e.tables[t.Name] = i, t
	}
	return e
}

// resultText leaves out the wording of an error, which tends to hold ports and ids.
func resultText(a history.ActorResult) string {
	var coded interface{ SQLState() string }
	switch {
	case errors.As(a.Err, &coded):
		return "error " + coded.SQLState()
	case a.ExitStatus != 0:
		return fmt.Sprint("exit status ", a.ExitStatus)
	case a.Err != nil:
		return "an error"
	case a.HTTPStatus != 0:
		return fmt.Sprint("HTTP ", a.HTTPStatus)
	}
	return "success"
}

func ignored(patterns []string, table, column string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		return strings.EqualFold(p, column) || strings.EqualFold(p, table+"."+column) || strings.EqualFold(p, table+".*")
	})
}

// checkIgnored finds the typo in a list of columns to leave out.
func (e Ending) checkIgnored(patterns []string) error {
	for _, pattern := range patterns {
		found := false
		for name, t := range e.tables {
			found = found || slices.ContainsFunc(t.Columns, func(column string) bool { return ignored([]string{pattern}, name, column) })
		}
		if !found {
			return fmt.Errorf("%q is to be ignored, but no table has such a column", pattern)
		}
	}
	return nil
}

// A cellFunc turns a value into what is compared of it.
type cellFunc func(table, column, value string) string

// A view is some of the columns of an ending's tables, with the rows in a fixed order.
type view map[string]backend.Table

func (e Ending) view(skip func(table, column string) bool, cell cellFunc) view {
	v := view{}
	for name, t := range e.tables {
		if skip(name, "*") {
			continue
		}
		kept := backend.Table{Rows: make([][]string, len(t.Rows))}
		for at, column := range t.Columns {
			if skip(name, column) {
				continue
			}
			kept.Columns = append(kept.Columns, column)
			for i, row := range t.Rows {
				value := row[at]
				if cell != nil {
					value = cell(name, column, value)
				}
				kept.Rows[i] = append(kept.Rows[i], value)
			}
		}
		slices.SortFunc(kept.Rows, slices.Compare)
		v[name] = kept
	}
	return v
}

// describe says in which rows each table is not as wanted.
func describe(have, want view) (texts []string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(have)), maps.Keys(want))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		got, wanted := have[name].Rows, want[name].Rows
		// Rows that both have say nothing.
		var missing, extra [][]string
		for len(got) > 0 && len(wanted) > 0 {
			switch order := slices.Compare(got[0], wanted[0]); {
			case order < 0:
				extra, got = append(extra, got[0]), got[1:]
			case order > 0:
				missing, wanted = append(missing, wanted[0]), wanted[1:]
			default:
				got, wanted = got[1:], wanted[1:]
			}
		}
		missing, extra = append(missing, wanted...), append(extra, got...)
		switch heading := fmt.Sprintf("%s (%s)", name, strings.Join(have[name].Columns, ", ")); {
		case len(missing) > 0 && len(extra) > 0:
			texts = append(texts, fmt.Sprintf("%s: expected %s, was %s", heading, experiment.RowsText(missing), experiment.RowsText(extra)))
		case len(missing) > 0:
			texts = append(texts, fmt.Sprintf("%s: lacks %s", heading, experiment.RowsText(missing)))
		case len(extra) > 0:
			texts = append(texts, fmt.Sprintf("%s: also has %s", heading, experiment.RowsText(extra)))
		}
	}
	return texts
}
