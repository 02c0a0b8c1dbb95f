package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/check/cluster"
	"github.com/tocsin/tocsin/internal/testkit/e2e/audit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

const findingsShown = 20

// Report is what a run came to. It passed if there are no Findings.
type Report struct {
	Findings []audit.Finding
	// Escalations counts the steps after an incident's first.
	Rows, Incidents, Escalations int

	took                time.Duration
	faults              []*fault
	local               []audit.Record
	webhooks, published []harness.Arrival
}

func (r *Report) add(findings ...[]audit.Finding) {
	r.Findings = append(r.Findings, slices.Concat(findings...)...)
}

func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%d faults in %s: %d rows, %d incidents, %d escalations\n", len(r.faults), r.took.Round(time.Second), r.Rows, r.Incidents, r.Escalations)
	fmt.Fprintln(table, "webhook:", tally(r.webhooks))
	if len(r.published) > 0 {
		fmt.Fprintln(table, "RabbitMQ:", tally(r.published))
	}

	fmt.Fprintln(table, "\nfault\tcount\ttakeovers\tmedian\tlongest")
	counts, takeovers := map[kind]int{}, map[kind][]time.Duration{}
	for _, f := range r.faults {
		counts[f.kind]++
		if took, ok := r.takeover(f); ok {
			takeovers[f.kind] = append(takeovers[f.kind], took)
		}
	}
	for _, k := range slices.Sorted(maps.Keys(counts)) {
		if times := slices.Sorted(slices.Values(takeovers[k])); len(times) > 0 {
			fmt.Fprintf(table, "%s\t%d\t%d\t%.1f s\t%.1f s\n", k, counts[k], len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds())
		} else {
			fmt.Fprintf(table, "%s\t%d\t\t\t\n", k, counts[k])
		}
	}

	fmt.Fprintln(table, "\nfinding\tcount")
	found := map[audit.Kind]int{}
	for _, f := range r.Findings {
		found[f.Kind]++
	}
	for _, k := range audit.Kinds {
		fmt.Fprintf(table, "%s\t%d\n", k, found[k])
	}
	_ = table.Flush() // A strings.Builder takes everything.
	for _, f := range r.Findings[:min(len(r.Findings), findingsShown)] {
		fmt.Fprintln(&text, f)
	}
	return text.String()
}

func tally(arrivals []harness.Arrival) string {
	keys := map[string]bool{}
	for _, a := range arrivals {
		keys[a.Key] = true
	}
	return fmt.Sprintf("%d events, and %d repeats", len(keys), len(arrivals)-len(keys))
}

// takeover is the time from a fault until every service had a stored check again.
// It counts only if the victim stayed away for more than a term, and PostgreSQL
// was there from a term before, since an outage puts takeovers off on purpose. A
// slow one shows as at least the length of the fault.
func (r *Report) takeover(f *fault) (time.Duration, bool) {
	if f.kind != kill && f.kind != freeze && f.kind != terminate || f.length < cluster.Term {
		return 0, false
	}
	var took time.Duration
	for _, record := range r.local {
		took = max(took, record.Resumed(f.began).Sub(f.began))
	}
	return took, !slices.ContainsFunc(r.faults, func(outage *fault) bool {
		return slices.Contains(databaseFaults, outage.kind) &&
			outage.began.Before(f.began.Add(took)) && outage.ended.After(f.began.Add(-cluster.Term))
	})
}
