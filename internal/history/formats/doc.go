// Package formats reads and writes files of checks, as streams of
// monitor.Result: CSV, NDJSON, Parquet, and the folder that retention archives to.
// Memory stays constant whatever the size of a file. It knows no database.
package formats

import (
	"iter"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Rows is a stream of checks. An error is its last element.
type Rows = iter.Seq2[monitor.Result, error]

// stream makes Rows of a function that emits checks until emit returns false.
func stream(produce func(emit func(monitor.Result) bool) error) Rows {
	return func(yield func(monitor.Result, error) bool) {
		wanted := true
		err := produce(func(r monitor.Result) bool {
			wanted = yield(r, nil)
			return wanted
		})
		if err != nil && wanted {
			yield(monitor.Result{}, err)
		}
	}
}
