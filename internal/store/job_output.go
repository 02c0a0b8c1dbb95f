package store

import (
	"context"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

// JobOutput returns what is kept of a job's output, newest first.
func (s *Store) JobOutput(ctx context.Context, service string) ([]monitor.Output, error) {
	return collect(ctx, s.read, func(scan scanFunc) (o monitor.Output, err error) {
		err = scan(&o.At, &o.Signal, &o.Run, &o.Body)
		return o, err
	}, `SELECT received_at, signal, run, body FROM job_output WHERE service = $1 ORDER BY timer_version DESC, n DESC`, service)
}

// addJobOutput stores the output of timers that this transaction has stored, and so has locked.
func addJobOutput(ctx context.Context, tx conn, timers []Timer) error {
	var rows [][]any
	var services []string
	for _, t := range timers {
		for _, o := range t.NewOutput {
			rows, services = append(rows, []any{t.Service, t.Version + 1, o.At.UnixMicro(), o.Signal, o.Run, storable(o.Body)}), append(services, t.Service)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.exec(ctx, `
		INSERT INTO job_output (service, timer_version, n, received_at, signal, run, body)
		SELECT service, timer_version, n, received_at, signal, run, body
		FROM `+tx.rowSet("service text", "timer_version bigint", "received_at timestamptz", "signal text", "run text", "body text")+` given`, jsonText{rows})
	if err != nil {
		return err
	}
	_, err = tx.exec(ctx, `
		DELETE FROM job_output WHERE (service, timer_version, n) IN (
			SELECT service, timer_version, n FROM (
				SELECT service, timer_version, n,
					row_number() OVER (PARTITION BY service, signal = $2 ORDER BY timer_version DESC, n DESC) AS age
				FROM job_output WHERE service {in $1}) ranked
			WHERE age > $3)`, slices.Compact(services), string(monitor.SignalFailure), monitor.KeptOutputs)
	return err
}
