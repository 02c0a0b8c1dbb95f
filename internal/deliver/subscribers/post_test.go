package subscribers

import (
	"fmt"
	"strings"
	"testing"
	"time"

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
