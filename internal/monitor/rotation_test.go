package monitor

import (
	"strings"
	"testing"
	"time"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UTC()
}

func TestARotationHandsOverByTheWallClockAcrossBothChanges(t *testing.T) {
	for _, c := range []struct {
		name, zone, start string
		shift             time.Duration
		// handOvers are the first ones, after each of which the next member is on call.
		handOvers []string
	}{
		{"weekly, spring", "Europe/Berlin", "2027-03-15T09:00:00+01:00", 7 * Day, []string{"2027-03-22T09:00:00+01:00", "2027-03-29T09:00:00+02:00", "2027-04-05T09:00:00+02:00"}},
		{"weekly, autumn", "Europe/Berlin", "2027-10-18T09:00:00+02:00", 7 * Day, []string{"2027-10-25T09:00:00+02:00", "2027-11-01T09:00:00+01:00", "2027-11-08T09:00:00+01:00"}},
		{"at a time that is skipped", "Europe/Berlin", "2027-03-27T02:30:00+01:00", Day, []string{"2027-03-28T03:30:00+02:00", "2027-03-29T02:30:00+02:00"}},
		{"at a time that comes twice", "America/New_York", "2027-11-06T01:30:00-04:00", Day, []string{"2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"}},
		{"hours are elapsed time", "Europe/Berlin", "2027-03-27T09:00:00+01:00", 12 * time.Hour, []string{"2027-03-27T21:00:00+01:00", "2027-03-28T10:00:00+02:00"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &Rotation{Members: []string{"ann", "bob", "cy"}, Start: at(t, c.start), Shift: Duration(c.shift), Timezone: c.zone}
			if early := r.shiftAt(r.Start.Add(-100 * Day)); early.Member != "ann" {
				t.Errorf("before the start %s is on call", early.Member)
			}
			for i, text := range c.handOvers {
				before, after := r.shiftAt(at(t, text).Add(-time.Second)), r.shiftAt(at(t, text))
				if before.Member != r.Members[i%3] || !before.Until.Equal(at(t, text)) || after.Member != r.Members[(i+1)%3] {
					t.Errorf("at %s: %+v hands over to %+v", text, before, after)
				}
			}
		})
	}
}

func TestTheNewerOfTwoOverridesCounts(t *testing.T) {
	start := at(t, "2027-01-04T00:00:00Z")
	hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
	r := &Rotation{Name: "primary", Members: []string{"ann", "bob"}, Start: start, Shift: Duration(Day)}
	c := &Catalog{Channels: map[string]*Channel{"cy": {}, "di": {}}, Overrides: map[string]*Override{
		"z": {Rotation: "primary", Member: "cy", From: hour(2), Until: hour(30), CreatedAt: hour(0)},
		"a": {Rotation: "primary", Member: "di", From: hour(5), Until: hour(6), CreatedAt: hour(1)},
		"b": {Rotation: "primary", Member: "deleted", From: hour(0), Until: hour(99), CreatedAt: hour(2)},
	}}
	now := start
	for _, want := range []Shift{{"ann", hour(2), false}, {"cy", hour(5), true}, {"di", hour(6), true}, {"cy", hour(30), true}, {"bob", hour(48), false}} {
		if got := c.OnCall(r, now); got != want {
			t.Errorf("at %s: got %+v, want %+v", now, got, want)
		}
		now = want.Until
	}
}

func TestHoursFollowTheWallClockAndMayCrossMidnight(t *testing.T) {
	office := &Hours{Days: []string{"mon", "Tue", "WEDNESDAY", "thu", "fri"}, From: "9:00", To: "18:00", Timezone: "Europe/Berlin"}
	nights := &Hours{Days: []string{"sat"}, From: "22:00", To: "06:00", Timezone: "Europe/Berlin"}
	for _, c := range []struct {
		hours          *Hours
		from, earliest string
	}{
		{office, "2027-03-26T17:59:59+01:00", "2027-03-26T17:59:59+01:00"},
		{office, "2027-03-26T18:00:00+01:00", "2027-03-29T09:00:00+02:00"},
		{office, "2027-10-29T18:00:00+02:00", "2027-11-01T09:00:00+01:00"},
		{nights, "2027-03-28T05:59:00+02:00", "2027-03-28T05:59:00+02:00"},
		{nights, "2027-03-28T06:00:00+02:00", "2027-04-03T22:00:00+02:00"},
		{nights, "2027-03-27T05:00:00+01:00", "2027-03-27T22:00:00+01:00"},
		{&Hours{Days: []string{"sun"}}, "2027-03-28T23:59:59Z", "2027-03-28T23:59:59Z"},
		{&Hours{From: "18:00", To: "24:00"}, "2027-03-28T00:00:00Z", "2027-03-28T18:00:00Z"},
	} {
		if got := c.hours.Earliest(at(t, c.from)); !got.Equal(at(t, c.earliest)) {
			t.Errorf("%s from %s: got %s, want %s", c.hours, c.from, got, c.earliest)
		}
	}
}

func TestNoAlteredTokenAcknowledges(t *testing.T) {
	key := LinkKey("key")
	token := key.AcknowledgeToken(12, "ann")
	if id, channel, ok := key.ReadAcknowledgeToken(token); id != 12 || channel != "ann" || !ok {
		t.Fatalf("got %d, %q, %t", id, channel, ok)
	}
	altered := []string{"0" + token, token + "0", token[:len(token)-1], strings.ToUpper(token), LinkKey("other").AcknowledgeToken(12, "ann")}
	for i := range token {
		altered = append(altered, token[:i]+string(token[i]^1)+token[i+1:])
	}
	for _, text := range altered {
		if _, _, ok := key.ReadAcknowledgeToken(text); ok {
			t.Errorf("%q is accepted", text)
		}
	}
}
