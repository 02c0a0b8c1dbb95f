package kuma

import (
	"context"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/history/formats"
	"github.com/tocsin/tocsin/internal/monitor"
)

// The values of heartbeat.status.
const (
	beatDown = iota
	beatUp
	beatPending
	beatMaintenance
)

const (
	maxReason = 500
	// The cast keeps the driver from reading the time its own way.
	beatColumns = "*, CAST(time AS TEXT) AS time_text"
)

// HasHistory reports whether the source is of the kind that holds checks.
func (s *Source) HasHistory() bool { return s.db != nil }

// Checks streams the stored checks of the monitors that were converted.
func (s *Source) Checks(ctx context.Context) formats.Rows {
	return func(yield func(monitor.Result, error) bool) {
		for beat, err := range s.scan(ctx, "heartbeat", beatColumns) {
			if err != nil {
				yield(monitor.Result{}, err)
				return
			}
			service := s.services[beat.id("monitor_id")]
			if service == "" {
				continue
			}
			result, err := check(service, beat)
			if err == nil && result.CheckedAt.Before(s.complete[service]) {
				continue // It belongs to the Past.
			}
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}

func check(service string, beat row) (monitor.Result, error) {
	result := monitor.Result{ID: int64(beat.id("id")), Service: service, Location: monitor.Local, Duration: monitor.NoDuration}
	var ok bool
	result.CheckedAt, ok = wallTime(beat.raw("time_text"), time.UTC)
	if !ok {
		return result, fmt.Errorf("heartbeat %d: %.40q is not a time", result.ID, beat.raw("time_text"))
	}
	if ping := beat.number("ping"); beat.raw("ping") != "" && ping >= 0 && ping < float64(monitor.Day.Milliseconds()) {
		result.Duration = seconds(ping / 1000).Std()
	}
	switch beat.id("status") {
	case beatUp:
		result.Status = monitor.Up
	case beatDown, beatPending: // A pending check failed too, and Kuma's uptime counts it so.
		result.Status, result.Reason = monitor.Down, probe.Printable(beat.raw("msg"), maxReason)
	case beatMaintenance:
		result.Status, result.Reason = monitor.Unknown, "not checked during maintenance"
	default:
		return result, fmt.Errorf("heartbeat %d: %.40q is not a status", result.ID, beat.raw("status"))
	}
	return result, nil
}
