package monitor

import (
	"strings"
	"testing"
	"time"
)

func TestAJobRunsWhenCronRunsIt(t *testing.T) {
	// Berlin skips 02:00 to 03:00 on 28 March 2027, and repeats it on 31 October.
	const spring, autumn, january = "2027-03-27T23:45:00Z", "2027-10-30T23:45:00Z", "2027-01-01T00:00:00Z"
	for _, c := range []struct{ cron, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", spring, "03-28 03:00+02, 03-29 02:30+02"},
		{"15,45 2,3 * * *", "Europe/Berlin", spring, "03-28 03:00+02, 03-28 03:15+02, 03-28 03:45+02"},
		{"30 * * * *", "Europe/Berlin", spring, "03-28 01:30+01, 03-28 03:30+02"},
		{"*/30 2 * * *", "Europe/Berlin", spring, "03-29 02:00+02"},
		{"30 2 * * *", "Europe/Berlin", autumn, "10-31 02:30+02, 11-01 02:30+01"},
		{"0 2,3 * * *", "Europe/Berlin", autumn, "10-31 02:00+02, 10-31 03:00+01"},
		{"30 2 * * *", "Europe/Berlin", "2027-10-31T01:10:00Z", "11-01 02:30+01"},
		{"@hourly", "Europe/Berlin", autumn, "10-31 02:00+02, 10-31 02:00+01, 10-31 03:00+01"},
		{"*/40 2 * * *", "Europe/Berlin", autumn, "10-31 02:00+02, 10-31 02:40+02, 10-31 02:00+01, 10-31 02:40+01"},
		{"30 2 * * *", "America/New_York", "2027-03-14T00:00:00Z", "03-14 03:00-04"},
		{"@midnight", "America/Santiago", "2027-09-04T12:00:00Z", "09-05 01:00-03, 09-06 00:00-03"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T23:00:00Z", "12-31 12:00+14"}, // A whole day was skipped.
		{"0 12 * * *", "Europe/Berlin", "2040-12-30T12:00:00Z", "12-31 12:00+01, 01-01 12:00+01"},

		{"0 0 */10 * *", "", january, "01-11 00:00Z, 01-21 00:00Z, 01-31 00:00Z, 02-01 00:00Z"},
		{"0 0 1 */5 *", "", january, "06-01 00:00Z, 11-01 00:00Z"},
		{"0 0 13 * FRI", "", january, "01-08 00:00Z, 01-13 00:00Z, 01-15 00:00Z"},
		{"0 0 */2 * FRI", "", january, "01-15 00:00Z, 01-29 00:00Z"},
		{"0 0 * * sat-SUN", "", january, "01-02 00:00Z, 01-03 00:00Z, 01-09 00:00Z"},
		{"0 0 * jan,Mar 7", "", "2027-01-30T00:00:00Z", "01-31 00:00Z, 03-07 00:00Z"},
		{"5-50/20,58 0 * * *", "", january, "01-01 00:05Z, 01-01 00:25Z, 01-01 00:45Z, 01-01 00:58Z"},
		{"0 0 L,2W * ?", "", january, "01-31 00:00Z, 02-02 00:00Z, 02-28 00:00Z"},
		{"0 0 * * 5L,MON#2", "", january, "01-11 00:00Z, 01-29 00:00Z"},
	} {
		crontab, err := ParseCrontab(c.cron, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var runs []string
		for range strings.SplitSeq(c.want, ",") {
			at, _ = crontab.After(at)
			runs = append(runs, at.In(crontab.zone).Format("01-02 15:04Z07"))
		}
		if got := strings.Join(runs, ", "); got != c.want {
			t.Errorf("%s in %s runs at %s, want %s", c.cron, c.zone, got, c.want)
		}
	}
}

func TestAMistakeInACrontabIsFoundWhereverItStands(t *testing.T) {
	for _, expression := range []string{
		"0 *,24 * * *", "*,60 * * * *", "0 0 0 * *", "0 0 *,32 * *", "0 0 * *,13 *", "0 0 * * *,8", "0 0 * * 1#6", "0 0 * MON *", "0 22-2 * * *",
		"*/0 * * * *", "*/x * * * *", "1, * * * *", "+1 * * * *", "1-2-3 * * * *", "* * * *", "* * * * * *", "@reboot", "",
	} {
		if _, err := ParseCrontab(expression, ""); err == nil {
			t.Errorf("%q is taken", expression)
		}
	}
}

func FuzzCrontab(f *testing.F) {
	for _, seed := range []string{"30 2 * * *", "* 2 25-31 3 */7", "0 0 30 2 *", "0 0 L,15W * 5L,1#2"} {
		f.Add(seed, uint32(1_800_000_000))
	}
	f.Fuzz(func(t *testing.T, expression string, seconds uint32) {
		crontab, err := ParseCrontab(expression, "Europe/Berlin")
		if err != nil {
			return
		}
		from := time.Unix(int64(seconds), 0)
		if next, ok := crontab.After(from); ok && !next.After(from) {
			t.Errorf("%q runs at %s after %s", expression, next, from)
		}
	})
}
