package pgproxy

import (
	"testing"
	"time"
)

func TestACopyOfATimeIsMovedInWhateverZoneItComesBack(t *testing.T) {
	var p Proxy
	p.ForgetCopies()
	p.copies.note([]string{"2026-03-01 10:00:00.123456+00", "not 2026-03-01 11:00:00"})
	p.MoveCopies(5*time.Minute, 1<<62)
	for sent, want := range map[string]string{
		"'2026-03-01 10:00:00.123456Z'":   "'2026-03-01 09:55:00.123456Z'",
		"'2026-03-01T11:30:00.123+01:30'": "'2026-03-01T11:25:00.123+01:30'",
		"'2026-03-01 11:00:00'":           "'2026-03-01 11:00:00'",
	} {
		if got := string(p.copies.move(newMessage('Q', []byte(sent))).body()); got != want {
			t.Errorf("%s became %s, want %s", sent, got, want)
		}
	}
}
