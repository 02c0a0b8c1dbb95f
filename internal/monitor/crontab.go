package monitor

import "time"

// Crontab is when cron(8) runs a job, in one zone.
type Crontab struct {
	minutes, hours, months numbers
	days, weekdays         dayField
	// fixed is set unless the minute or the hour begins with *. Only such a job is
	// made up for in spring, and not repeated in autumn.
	fixed bool
	zone  *time.Location
}

// numbers is a set of the values of one field.
type numbers uint64

func (n numbers) has(value int) bool { return n>>value&1 == 1 }

// dayField is the day of the month or of the week.
type dayField struct {
	numbers
	// rules are for the days that no number gives, such as the last Friday.
	rules []func(date time.Time) bool
	// starred is set if the field begins with *.
	starred bool
}

func (f *dayField) matches(date time.Time, value int) bool {
	for _, rule := range f.rules {
		if rule(date) {
			return true
		}
	}
	return f.has(value)
}

const (
	// clockCorrection is the least change of the clocks that cron does not take for daylight saving.
	clockCorrection = 3 * time.Hour
	// crontabHorizon is the most years from one 29 February to the next on the same weekday.
	crontabHorizon = 40
)

// After returns the first run later than t. ok is false if there is none.
func (c *Crontab) After(t time.Time) (next time.Time, ok bool) {
	// Each round looks at one stretch of time in which the zone's offset stays the same.
	for from := t.UTC().Add(1); ; {
		start, end := from.In(c.zone).ZoneBounds()
		offset := zoneOffset(from, c.zone)
		wall := from.Add(offset)
		if repeatedUntil := start.UTC().Add(offset - c.shiftAt(start)); wall.Before(repeatedUntil) {
			wall = repeatedUntil
		}
		wall, ok = c.onWall(wall)
		next = wall.Add(-offset)
		if !end.IsZero() && !end.After(from) { // ZoneBounds takes a far leap year to end a day early.
			end = from.Add(Day)
		}
		switch {
		case !ok || end.IsZero() || next.Before(end):
			return next, ok
		case next.Before(end.Add(c.shiftAt(end))):
			return end.UTC(), true
		case end.Year() > t.Year()+crontabHorizon: // Each of its times is one that the clocks skip.
			return time.Time{}, false
		}
		from = end.UTC()
	}
}

// shiftAt is how far the clocks go forward at an instant, if cron makes allowance for that.
func (c *Crontab) shiftAt(t time.Time) time.Duration {
	shift := zoneOffset(t, c.zone) - zoneOffset(t.Add(-time.Second), c.zone)
	if !c.fixed || shift.Abs() >= clockCorrection {
		return 0
	}
	return shift
}

// onWall returns the first reading of a clock that matches, from wall on. Both are in UTC.
func (c *Crontab) onWall(wall time.Time) (time.Time, bool) {
	wall = wall.Add(time.Minute - 1).Truncate(time.Minute)
	for limit := wall.AddDate(crontabHorizon, 0, 1); wall.Before(limit); {
		switch {
		case !c.months.has(int(wall.Month())):
			wall = time.Date(wall.Year(), wall.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !c.runsOn(wall):
			wall = wall.Truncate(Day).Add(Day)
		case !c.hours.has(wall.Hour()):
			wall = wall.Truncate(time.Hour).Add(time.Hour)
		case !c.minutes.has(wall.Minute()):
			wall = wall.Add(time.Minute)
		default:
			return wall, true
		}
	}
	return time.Time{}, false
}

// runsOn needs either of the two day fields to match, or both if one begins with *.
func (c *Crontab) runsOn(date time.Time) bool {
	day, weekday := c.days.matches(date, date.Day()), c.weekdays.matches(date, int(date.Weekday()))
	if c.days.starred || c.weekdays.starred {
		return day && weekday
	}
	return day || weekday
}
