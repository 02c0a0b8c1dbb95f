package monitor

import (
	"fmt"
	"path"
	"sync"
	"time"
)

// OnClock is when the zone's clocks show wall, which is given in UTC. A time that
// the spring change removes happens that much after the change (02:30 becomes
// 03:30), and one that the autumn change repeats happens the first time.
// time.Date decides both differently on the two sides of Greenwich.
func OnClock(wall time.Time, zone *time.Location) time.Time {
	before, after := zoneOffset(wall.Add(-Day), zone), zoneOffset(wall.Add(Day), zone)
	if zoneOffset(wall.Add(-before), zone) != before && zoneOffset(wall.Add(-after), zone) == after {
		return wall.Add(-after).In(zone)
	}
	return wall.Add(-before).In(zone)
}

func zoneOffset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// LoadZone finds an IANA zone by its name, and UTC for none. It refuses "Local", which
// would differ from one instance to the next.
func LoadZone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("%.60q is not a time zone: use a name such as Europe/Berlin", name)
	}
	if path.Clean(name) == name { // A file has endless other spellings.
		zones.Store(name, zone)
	}
	return zone, nil
}

// zones spares each look at a route's hours the reading of a file.
var zones sync.Map

// wallClock is what the zone's clocks show at t, given in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time { return t.UTC().Add(zoneOffset(t, zone)) }
