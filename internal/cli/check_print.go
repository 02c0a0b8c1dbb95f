package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

func printChecked(w io.Writer, results []checked, verbose bool) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range results {
		fmt.Fprintln(table, strings.TrimSpace(fmt.Sprintf("%-8s  %s  %dms  %s", r.Status, r.Service, r.DurationMs, r.Reason)))
		seen := monitor.Evidence{Conditions: r.Conditions}
		for _, step := range cmp.Or(r.Trace, &monitor.Trace{}).Steps {
			printStep(table, step)
			printConditions(table, "          ", seen.ConditionsOf(step.Name))
		}
		printConditions(table, "    ", seen.ConditionsOf(""))
		if verbose {
			printTrace(table, r.Trace)
			printResponse(table, r.Response)
		}
	}
	var totals []string
	for _, status := range []monitor.Status{monitor.Up, monitor.Degraded, monitor.Down, monitor.Unknown} {
		if n := countStatus(results, status); n > 0 {
			totals = append(totals, fmt.Sprint(n, " ", strings.ToLower(string(status))))
		}
	}
	fmt.Fprintf(table, "\n%s\n", strings.Join(totals, ", "))
	return table.Flush()
}

func printStep(w io.Writer, step monitor.StepResult) {
	mark := cmp.Or(map[monitor.Status]string{"": "skip", monitor.Up: "ok", monitor.Degraded: "warn"}[step.Status], "FAIL")
	line := fmt.Sprintf("    %-4s  step %s", mark, step.Name)
	if step.Status != "" {
		line += fmt.Sprintf("  %dms", step.DurationMs)
	}
	fmt.Fprintln(w, strings.TrimRight(line+"  "+step.Reason, " "))
}

func printConditions(w io.Writer, indent string, conditions []monitor.Observation) {
	for _, seen := range conditions {
		mark := "FAIL"
		if seen.Passed {
			mark = "ok"
		} else if seen.Warning {
			mark = "warn"
		}
		fmt.Fprintf(w, "%s%-4s  %s\t%s\n", indent, mark, probe.Printable(seen.Condition, len(seen.Condition)), seen.Value)
	}
}

func printTrace(w io.Writer, trace *monitor.Trace) {
	if trace.Address != "" {
		fmt.Fprintf(w, "    * address %s\n", trace.Address)
	}
	var phases []string
	for _, phase := range trace.Phases.List() {
		if phase.Milliseconds > 0 {
			phases = append(phases, fmt.Sprintf("%s %gms", strings.ToLower(phase.Label), phase.Milliseconds))
		}
	}
	if phases != nil {
		fmt.Fprintf(w, "    * %s\n", strings.Join(phases, ", "))
	}
}

func printResponse(w io.Writer, response *monitor.Response) {
	if response == nil {
		return
	}
	if response.Step != "" {
		fmt.Fprintf(w, "    * the answer to step %s\n", response.Step)
	}
	for _, c := range response.Certificates {
		fmt.Fprintf(w, "    * certificate %s\n        issued by %s\n", c.Subject, c.Issuer)
		if c.Names != "" {
			fmt.Fprintf(w, "        for %s\n", c.Names)
		}
		fmt.Fprintf(w, "        valid %s to %s\n        SHA-256 %s\n", c.NotBefore.Format(time.RFC3339), c.NotAfter.Format(time.RFC3339), c.SHA256)
	}
	if response.Status != 0 {
		fmt.Fprintf(w, "    < HTTP %d\n", response.Status)
	}
	for _, header := range response.Headers {
		fmt.Fprintf(w, "    < %s: %s\n", header.Name, header.Value)
	}
	for line := range strings.Lines(response.Body) {
		fmt.Fprintf(w, "    | %s\n", strings.TrimSuffix(line, "\n"))
	}
	if response.BodyCut {
		fmt.Fprintln(w, "    * the body goes on")
	}
}
