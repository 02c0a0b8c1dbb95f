package monitor

import (
	"testing"
	"time"
)

func TestCronJobIsDueAtItsNextLocalTime(t *testing.T) {
	job := &Heartbeat{Cron: "30 4 * * MON-FRI", Timezone: "Europe/Berlin"}
	for last, want := range map[string]string{
		"2027-01-04T03:31:00Z": "2027-01-05T03:30:00Z",
		"2027-01-04T03:29:58Z": "2027-01-05T03:30:00Z", // The job's clock is ahead.
		"2027-01-04T03:29:01Z": "2027-01-05T03:30:00Z",
		"2027-01-04T03:29:00Z": "2027-01-04T03:30:00Z", // That is too early.
		"2027-03-26T03:31:00Z": "2027-03-29T02:30:00Z", // A weekend, and summer time.
	} {
		at, _ := time.Parse(time.RFC3339, last)
		if due, ok := job.Due(job.CountsFrom(at)); !ok || due.UTC().Format(time.RFC3339) != want {
			t.Errorf("after %s it is due at %s, want %s", last, due, want)
		}
	}
	if _, ok := new(Heartbeat).Due(time.Now()); ok {
		t.Error("a job with no schedule is due")
	}
}

func TestResultOfACronJobHoldsUntilItsNextRun(t *testing.T) {
	for _, expression := range []string{
		"15 * * * *", "@hourly", "30 2 * * *", "@daily", "0 9 * * MON-FRI", "@weekly", "0 0 31 * *", "0 0 L * *", "@monthly",
		"0 0 * * 5L", "0 0 * * 1#2", "0 0 * 6 SUN", "@yearly", "@midnight", "0 0 13 * */5", "0 0 29 2 *",
	} {
		job := &Heartbeat{Cron: expression, Timezone: "Europe/Berlin"}
		last := time.Date(2027, time.October, 30, 12, 0, 0, 0, time.UTC)
		for range 20 {
			due, ok := job.Due(last)
			if !ok || due.Sub(last)+job.Allowance() > job.longestSilence() {
				t.Fatalf("%s: from %s to %s (%t) is longer than %s", expression, last, due, ok, job.longestSilence())
			}
			last = due
		}
	}
}
