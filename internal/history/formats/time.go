package formats

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

var errNoTime = errors.New("is not a date with a time of day: write it like 2024-01-31 15:04:05+00, and in a spreadsheet give the column the format yyyy-mm-dd hh:mm:ss")

func (p *parser) time(cell string) (time.Time, error) {
	t, err := p.instant(cell)
	if err != nil {
		return time.Time{}, fmt.Errorf("%.60q %w", cell, err)
	}
	return t.UTC().Truncate(time.Microsecond), monitor.CheckTime(t)
}

func (p *parser) instant(cell string) (time.Time, error) {
	typed, err := monitor.ParseTimeInOrder(cell, p.DateOrder)
	switch {
	case errors.Is(err, monitor.ErrUnclearOrder), errors.Is(err, monitor.ErrShortYear):
		return time.Time{}, fmt.Errorf("%w: pass --date-order dmy or --date-order mdy", err)
	case err != nil && p.DateOrder != "":
		return time.Time{}, fmt.Errorf("is not a date in the order %s, with a time of day", p.DateOrder)
	case err != nil || !typed.HasClock:
		return time.Time{}, errNoTime
	}
	if err := p.keepOrder(typed.Order, cell); err != nil {
		return time.Time{}, err
	}
	if typed.HasOffset {
		return typed.Time, nil
	}
	return p.inZone(typed.Time, typed.Abbreviation)
}

// orderedDate is a date that can be read in one order only.
type orderedDate struct {
	order monitor.DateOrder
	cell  string
	at    place
}

// keepOrder refuses a date in another order than the file's first that showed one.
func (p *parser) keepOrder(order monitor.DateOrder, cell string) error {
	switch first := p.firstOrdered; {
	case order == "" || order == first.order:
	case first.order == "":
		p.firstOrdered = orderedDate{order, cell, p.at}
	default:
		unit := map[monitor.DateOrder]string{monitor.DayFirst: "day", monitor.MonthFirst: "month"}
		return fmt.Errorf("has the %s first, and %.60q in %s %d has the %s first: a file has one order, so correct one of them",
			unit[order], first.cell, first.at.unit, first.at.number, unit[first.order])
	}
	return nil
}

// inZone finds the one instant at which clocks in the zone showed wall.
func (o Options) inZone(wall time.Time, abbreviation string) (time.Time, error) {
	if o.Zone == nil {
		return time.Time{}, errors.New("has no offset from UTC: say where its clock was, with --timezone UTC or --timezone Europe/Berlin")
	}
	// Around a change of the clocks two offsets are in play, and both or neither may fit.
	var found []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(o.Zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		name, actual := t.In(o.Zone).Zone()
		if actual == offset && cmp.Or(abbreviation, name) == name && (len(found) == 0 || !found[0].Equal(t)) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return time.Time{}, fmt.Errorf("is a time that clocks in %s never showed: check --timezone, or add the offset, such as +01:00", o.Zone)
	case 1:
		return found[0], nil
	default:
		return time.Time{}, fmt.Errorf("came twice in %s, as the clocks went back: add the offset, %s or %s",
			o.Zone, found[0].In(o.Zone).Format("-07:00"), found[1].In(o.Zone).Format("-07:00"))
	}
}
