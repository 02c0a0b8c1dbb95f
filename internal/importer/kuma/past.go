package kuma

import (
	"context"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
	"github.com/tocsin/tocsin/internal/store"
)

// Past is what version 2 knows of a monitor before its checks begin. That version keeps
// them for a day. Of earlier times it has daily statistics, and the checks that changed the state.
type Past struct {
	Days []store.Summary
	// changes are oldest first. Those before complete are all that is left of their time.
	changes  []monitor.Result
	complete time.Time
	interval time.Duration
}

// Pasts reads them by service. It must be called before Checks.
func (s *Source) Pasts(ctx context.Context) (map[string]*Past, error) {
	pasts := map[string]*Past{}
	for _, m := range s.tables["monitor"] {
		if service := s.services[m.id("id")]; service != "" {
			pasts[service] = &Past{interval: max(seconds(m.number("interval")).Std(), time.Second)}
		}
	}
	for stat, err := range s.scan(ctx, "stat_daily", "*") {
		if err != nil {
			return nil, err
		}
		if past := pasts[s.services[stat.id("monitor_id")]]; past != nil {
			if day := dayOf(stat, past.interval); day.Checks > 0 || day.Maintenance > 0 {
				past.Days = append(past.Days, day)
			}
		}
	}
	if thins, err := s.hasTable(ctx, "stat_daily"); !thins {
		return pasts, err
	}
	for beat, err := range s.scan(ctx, "heartbeat", beatColumns) {
		if err != nil {
			return nil, err
		}
		service := s.services[beat.id("monitor_id")]
		if service == "" {
			continue
		}
		result, err := check(service, beat)
		if err != nil {
			return nil, err
		}
		switch past := pasts[service]; {
		case beat.is("important"):
			result.Detail.Maintenance = beat.id("status") == beatMaintenance
			if beat.id("status") == beatPending { // Kuma marks no change when it comes up from there.
				result.Status = monitor.Up
			}
			past.changes = append(past.changes, result)
		case past.complete.IsZero() || result.CheckedAt.Before(past.complete):
			past.complete = result.CheckedAt
		}
	}
	s.complete = map[string]time.Time{}
	for service, past := range pasts {
		past.settle()
		s.complete[service] = past.complete
	}
	return pasts, nil
}

// settle counts a change that comes just before the first ordinary check as part of their run.
func (p *Past) settle() {
	slices.SortStableFunc(p.changes, func(a, b monitor.Result) int { return a.CheckedAt.Compare(b.CheckedAt) })
	for _, change := range slices.Backward(p.changes) {
		if gap := p.complete.Sub(change.CheckedAt); gap > 0 && gap <= 2*p.interval {
			p.complete = change.CheckedAt
		}
	}
}

// Placeholder stands in for the service until the converted config is loaded.
func (p *Past) Placeholder(name string) *monitor.Service {
	placeholder := monitor.Placeholder(name)
	placeholder.Interval = monitor.Duration(p.interval)
	return placeholder
}

// stateOf is how long the i-th change held, which is to the end of the hour in which the checks begin at most.
func (p *Past) stateOf(i int) monitor.Span {
	span := monitor.Span{From: p.changes[i].CheckedAt, To: uptime.Hourly.Ceil(p.complete)}
	if i+1 < len(p.changes) {
		return span.Within(time.Time{}, p.changes[i+1].CheckedAt)
	}
	return span
}

// Incidents are the outages that began before the checks do, and have ended.
func (p *Past) Incidents() (incidents []monitor.Incident) {
	for i, change := range p.changes[:max(len(p.changes)-1, 0)] {
		if change.Status == monitor.Down && change.CheckedAt.Before(p.complete) {
			next := p.changes[i+1]
			incidents = append(incidents, monitor.Incident{StartedAt: change.CheckedAt, EndedAt: next.CheckedAt, Reason: change.Reason, Unwatched: !next.Status.IsUp()})
		}
	}
	return incidents
}

// Hours places the changes of state in the days through which Kuma ran, so that a day in
// any zone has its figures. Of other days nobody can say which hours were watched, and nor
// of one whose changes contradict its statistics.
func (p *Past) Hours() []store.Summary {
	hours, excess := p.placeChanges(), map[int64][2]time.Duration{}
	add := func(at time.Time, down, maintenance time.Duration) {
		day := uptime.Daily.Floor(at).Unix()
		excess[day] = [2]time.Duration{excess[day][0] + down, excess[day][1] + maintenance}
	}
	for _, hour := range hours {
		add(hour.Start, hour.Down, hour.Maintenance)
	}
	for _, day := range p.Days {
		add(day.Start, -day.Down, -day.Maintenance)
	}
	return slices.DeleteFunc(hours, func(hour store.Summary) bool {
		over := excess[uptime.Daily.Floor(hour.Start).Unix()]
		return max(over[0], over[1]) > time.Hour+2*p.interval
	})
}

func (p *Past) placeChanges() (hours []store.Summary) {
	const wholeDay = monitor.Day * 95 / 100
	watched := map[int64]store.Summary{}
	for _, day := range p.Days {
		if day.Up+day.Down+day.Maintenance >= wholeDay {
			watched[day.Start.Unix()] = day
		}
	}
	for i, change := range p.changes {
		for left := p.stateOf(i); !left.IsEmpty(); {
			start := uptime.Hourly.Floor(left.From)
			part := left.Within(time.Time{}, start.Add(time.Hour))
			left.From = part.To
			day, ok := watched[uptime.Daily.Floor(start).Unix()]
			if !ok {
				continue
			}
			if len(hours) == 0 || !hours[len(hours)-1].Start.Equal(start) {
				hours = append(hours, store.Summary{Grain: uptime.Hourly, Start: start, Checks: max(day.Checks/24, 1), Latency: day.Latency})
			}
			switch hour, length := &hours[len(hours)-1], part.To.Sub(part.From); {
			case change.Detail.Maintenance:
				hour.Maintenance += length
			case change.Status.IsUp():
				hour.Up += length
			default:
				hour.Down += length
			}
		}
	}
	return hours
}

// dayOf turns counts into time, which keeps the share that Kuma showed. Each check
// stands for one interval, or for less if they would not fit in the day.
func dayOf(stat row, interval time.Duration) store.Summary {
	var extras struct{ Maintenance float64 }
	if stat.decode("extras", &extras) != nil {
		extras.Maintenance = 0
	}
	up, down, maintenance := max(stat.number("up"), 0), max(stat.number("down"), 0), max(extras.Maintenance, 0)
	each := min(float64(interval), float64(monitor.Day)/max(up+down+maintenance, 1))
	day := store.Summary{
		Grain: uptime.Daily, Start: time.Unix(int64(stat.id("timestamp")), 0).UTC().Truncate(monitor.Day), Checks: int64(up + down),
		Up: time.Duration(up * each), Down: time.Duration(down * each), Maintenance: time.Duration(maintenance * each),
		Latency: monitor.NoDuration,
	}
	if ping := stat.number("ping"); up > 0 && ping > 0 {
		day.Latency = time.Duration(ping * float64(time.Millisecond))
	}
	return day
}
