// Package uptime weighs results by time. It turns a run of results into how long
// a service was up, down and in maintenance, in tallies that can be added up.
package uptime

import (
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// MaxPeriods bounds one question: it is a year by the hour, and a little more.
const MaxPeriods = 10_000

// CheckSpan keeps a question within what a time.Duration can hold.
func CheckSpan(from, to time.Time) error {
	if to.Sub(from) > 100*366*24*time.Hour {
		return errors.New("a span is at most 100 years")
	}
	return nil
}

// Bounds cuts the time from from to to into steps, the last of which may be
// short. A step of 0 gives one period. Whole days follow the clock of from's zone.
func Bounds(from, to time.Time, step time.Duration) ([]time.Time, error) {
	if !from.Before(to) {
		return nil, errors.New("from must be before to")
	}
	if step == 0 {
		return []time.Time{from, to}, nil
	}
	if step < time.Second {
		return nil, errors.New("a step is at least 1s")
	}
	var bounds []time.Time
	for t := from; t.Before(to); t = stepsOn(from, step, len(bounds)) {
		bounds = append(bounds, t)
		if len(bounds) > MaxPeriods {
			return nil, fmt.Errorf("that is more than %d periods: use a longer step or a shorter range", MaxPeriods)
		}
	}
	return append(bounds, to), nil
}

func stepsOn(from time.Time, step time.Duration, n int) time.Time {
	if step%monitor.Day != 0 {
		return from.Add(time.Duration(n) * step)
	}
	// The offset from just before also fits a day whose midnight the clocks skipped.
	_, offset := from.Add(-1).Zone()
	wall := from.UTC().Add(time.Duration(offset) * time.Second)
	return monitor.OnClock(wall.AddDate(0, 0, n*int(step/monitor.Day)), from.Location())
}

// Grain is where the figures for a stretch of time are read.
type Grain time.Duration

// The grains. Hours and days are those of UTC.
const (
	Raw    Grain = 0
	Hourly       = Grain(time.Hour)
	Daily        = Grain(24 * time.Hour)
)

// Stretch is a span of time to read at one grain.
type Stretch struct {
	Grain    Grain
	From, To time.Time
}

// Plan covers the periods with the coarsest grains that cross no bound. Rollups
// reach as far as rolled, and nothing is read past now.
func Plan(bounds []time.Time, rolled, now time.Time) []Stretch {
	var plan []Stretch
	add := func(grain Grain, from, to time.Time) {
		switch last := len(plan) - 1; {
		case !from.Before(to):
		case last >= 0 && plan[last].Grain == grain:
			plan[last].To = to
		default:
			plan = append(plan, Stretch{grain, from, to})
		}
	}
	for i := range len(bounds) - 1 {
		from, to := bounds[i], earlier(bounds[i+1], now)
		firstHour, lastHour := Hourly.Ceil(from), Hourly.Floor(earlier(to, rolled))
		if !firstHour.Before(lastHour) {
			add(Raw, from, to)
			continue
		}
		add(Raw, from, firstHour)
		if firstDay, lastDay := Daily.Ceil(firstHour), Daily.Floor(lastHour); firstDay.Before(lastDay) {
			add(Hourly, firstHour, firstDay)
			add(Daily, firstDay, lastDay)
			firstHour = lastDay
		}
		add(Hourly, firstHour, lastHour)
		add(Raw, lastHour, to)
	}
	return plan
}

// Floor is the start of the hour or day that t is in.
func (g Grain) Floor(t time.Time) time.Time { return t.UTC().Truncate(time.Duration(g)) }

// Ceil is the first start of an hour or day that is not before t.
func (g Grain) Ceil(t time.Time) time.Time { return g.Floor(t.Add(time.Duration(g) - 1)) }

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
