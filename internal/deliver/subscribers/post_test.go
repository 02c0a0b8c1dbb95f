package subscribers

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

func TestOnlyWhatIsNewsIsPosted(t *testing.T) {
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)
	item := func(key string, age time.Duration) monitor.Bulletin {
		return monitor.Bulletin{
			ID: int64(len(key)), Key: key, Subject: key, At: now.Add(-age), PostedAt: now.Add(-age),
			Automatic: !strings.HasPrefix(key, "written"),
		}
	}
	flaps := func(age time.Duration) (posted []monitor.Bulletin) {
		for i := range mostRounds {
			posted = append(posted, item(fmt.Sprint("outage/", i), age+time.Duration(i)*time.Second))
		}
		return posted
	}
	fresh := []news{{Bulletin: item("outage/9", 0)}, {Bulletin: item("written/1", 0)}}
	announced := item("maintenance/a/planned", -time.Hour)
	calledOff := []monitor.Bulletin{announced, item("maintenance/a/cancelled", -time.Hour)}
	replanned := append(slices.Clone(calledOff), item("maintenance/a/again/planned", -time.Hour))
	for name, c := range map[string]struct {
		shown      []news
		posted     []monitor.Bulletin
		subscribed time.Duration
		want       string
	}{
		"from before the first subscriber": {[]news{{Bulletin: item("written/1", time.Hour)}}, nil, time.Minute, "[] [] []"},
		"from days ago":                    {[]news{{Bulletin: item("written/1", 2*monitor.Day)}}, nil, lookBack, "[] [] []"},
		"old and still so":                 {[]news{{item("outage/1", 2*monitor.Day), true}}, nil, time.Minute, "[outage/1] [] []"},
		"posted long ago and still so":     {[]news{{item("outage/1", 2*lookBack), true}}, []monitor.Bulletin{item("outage/1", 2*lookBack)}, lookBack, "[] [] []"},
		"posted long ago and over":         {nil, []monitor.Bulletin{item("outage/1", 2*lookBack)}, lookBack, "[] [] [8]"},
		"taken off the page":               {nil, []monitor.Bulletin{item("written/1", 0)}, lookBack, "[] [9] []"},
		"while a service flaps":            {fresh, flaps(time.Minute), lookBack, "[written/1] [] []"},
		"once it has calmed":               {fresh, flaps(calmFor), lookBack, "[outage/9 written/1] [] []"},
		"maintenance that is called off":   {nil, []monitor.Bulletin{item("maintenance/a/planned", -time.Hour)}, lookBack, "[maintenance/a/cancelled] [] []"},
		"maintenance that is planned anew": {[]news{{announced, true}}, calledOff, lookBack, "[maintenance/a/again/planned] [] []"},
		"and has been announced anew":      {[]news{{announced, true}}, replanned, lookBack, "[] [] []"},
		"and is called off once more":      {nil, replanned, lookBack, "[maintenance/a/again/cancelled] [] []"},
		"maintenance that has begun":       {nil, []monitor.Bulletin{item("maintenance/a/planned", time.Hour)}, lookBack, "[] [] []"},
	} {
		changes := compare(c.shown, c.posted, now.Add(-c.subscribed), now)
		var added []string
		for _, b := range changes.Add {
			added = append(added, b.Key)
		}
		if got := fmt.Sprint(added, changes.Withdraw, changes.Drop); got != c.want {
			t.Errorf("%s: added, withdrawn and dropped are %s, want %s", name, got, c.want)
		}
	}
}

func TestARecoveryIsNewsAfterAPauseInTheOutage(t *testing.T) {
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)
	outage := manage.PublicIncident{ID: 1, Label: "Shop", StartedAt: now.Add(-time.Hour), EndedAt: now.Add(-time.Minute), Unwatched: true}
	paused := compare(newsOfOutage(outage), nil, outage.StartedAt, now).Add
	outage.EndedAt, outage.Unwatched = now, false
	if added := compare(newsOfOutage(outage), paused, outage.StartedAt, now).Add; len(paused) != 1 || len(added) != 1 || added[0].Subject != "Shop is up again" {
		t.Errorf("after %v comes %v", paused, added)
	}
}
