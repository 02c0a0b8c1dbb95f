package monitor

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// pushValidity is how long the result of a job with no schedule speaks for it.
const pushValidity = 30 * Day

const (
	// LongestRun keeps a duration within what history can hold.
	LongestRun = 24 * Day
	// MaxEarly is the most by which a ping may come before the run that it counts for.
	MaxEarly = time.Minute
)

// SlugAlias is the alias by which a ping key finds a service whose name is not the slug.
func SlugAlias(slug string) string { return "healthchecks:" + slug }

// Tokens lists those by which the job may call.
func (h *Heartbeat) Tokens() []string {
	if h == nil || h.Token == "" {
		return nil
	}
	return strings.Split(string(h.Token), "\n")
}

// SharesToken reports whether some token opens both. Either may be nil.
func (h *Heartbeat) SharesToken(other *Heartbeat) bool {
	return slices.ContainsFunc(h.Tokens(), func(token string) bool { return slices.Contains(other.Tokens(), token) })
}

// IsScheduled is false of a job that is never late.
func (h *Heartbeat) IsScheduled() bool { return h.Every > 0 || h.Cron != "" }

// Due returns when the job should next report, counting from a time. ok is false
// for a job with no schedule.
func (h *Heartbeat) Due(from time.Time) (due time.Time, ok bool) {
	if h.Cron == "" {
		return from.Add(h.Every.Std()), h.Every > 0
	}
	crontab, err := ParseCrontab(h.Cron, h.Timezone)
	if err != nil {
		return due, false
	}
	return crontab.After(from)
}

// CountsFrom is the time of a ping, or of the coming run if the ping is only a little
// early for that: a quick job on a clock that is ahead of ours reports before its time.
func (h *Heartbeat) CountsFrom(ping time.Time) time.Time {
	if due, ok := h.Due(ping); ok && h.Cron != "" && due.Sub(ping) < min(h.Allowance(), MaxEarly) {
		return due
	}
	return ping
}

// Allowance is how long after it is due the job may report. It is never zero,
// since no job runs in no time and on the dot.
func (h *Heartbeat) Allowance() time.Duration {
	usual := time.Minute
	if h.Cron == "" {
		usual = min(max(h.Every.Std()/10, time.Second), 5*time.Minute)
	}
	return cmp.Or(h.Grace.Std(), usual)
}

// longestSilence is the most time that may pass between two calls of a healthy job.
func (h *Heartbeat) longestSilence() time.Duration {
	if h.Cron != "" {
		return longestCronGap(h.Cron) + h.Allowance() + h.MaxRuntime.Std()
	}
	return cmp.Or(h.Every.Std(), pushValidity) + h.Allowance() + h.MaxRuntime.Std()
}

// longestCronGap is an upper bound, from the coarsest field that is restricted.
// Stepping through the occurrences would be exact, but this is asked for every
// status that is shown. Each bound allows for a change of the zone's clocks.
func longestCronGap(expression string) time.Duration {
	fields := cronFields(expression)
	const minute, hour, day, month, weekday = 0, 1, 2, 3, 4
	restricts := func(field int) bool { return field < len(fields) && fields[field] != "*" && fields[field] != "?" }
	switch {
	case restricts(month) && strings.Contains(fields[day], "29"):
		return 8 * 366 * Day // It may be 29 February.
	case restricts(month), restricts(weekday) && strings.ContainsAny(fields[weekday], "#l"):
		return 372 * Day
	case restricts(day) && restricts(weekday) && (fields[day][0] == '*' || fields[weekday][0] == '*'):
		return 2 * 366 * Day // Both must match, as on a Friday the 13th.
	case restricts(day):
		return 63 * Day // The 31st skips a month.
	case restricts(weekday):
		return 7*Day + time.Hour
	case restricts(hour) && (fields[minute][0] == '*' || fields[hour][0] == '*'):
		return 2 * Day // Its hour may be the one that is skipped in spring.
	case restricts(hour):
		return Day + time.Hour
	default:
		return 2 * time.Hour
	}
}
