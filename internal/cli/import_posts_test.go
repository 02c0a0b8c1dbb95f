package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestGatussAnnouncementsBecomeWrittenIncidentsOnce(t *testing.T) {
	const config = `
external-endpoints: [{name: job, token: secret}]
announcements:
  - {timestamp: 2026-11-07T14:00:00Z, type: outage, message: "The **database** is down."}
  - {timestamp: 2026-11-07T16:15:00Z, type: operational, message: It is back.}
  - {timestamp: 2026-11-08T09:00:00Z, type: warning, message: Slow., archived: true}
  - {timestamp: 2026-11-09T09:00:00Z, type: warning, message: It costs $$5.}
  - {message: No date.}`
	path, database := importertest.File(t, "config.yaml", config), filepath.Join(t.TempDir(), "tocsin.db")
	for _, c := range []struct {
		args []string
		says string
	}{
		{[]string{path}, "add --database"},
		{[]string{importertest.File(t, "config.yaml", config+"\nsecurity: {basic: {username: ann}}"), "--database", database}, "announcements are not carried over"},
		{[]string{path, "--database", database}, "4 read, 4 added"},
		{[]string{path, "--database", database}, "4 read, 0 added"},
	} {
		if _, report := printed(t, 0, append([]string{"import", "gatus"}, c.args...)...); !strings.Contains(report, c.says) {
			t.Errorf("%v does not say %q: %s", c.args, c.says, report)
		}
	}
	stored, err := storetest.Open(t, database).Written(t.Context(), 1, 2, 3, 4)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, w := range stored {
		got = append(got, fmt.Sprint(w.Impact, " ", w.Stage(), w.UpdatedAt.Format(" 02 15:04 "), w.Updates[0].Text))
	}
	importertest.Equal(t, []string{
		"minor identified 09 09:00 It costs $5.", "minor resolved 08 09:00 Slow.", "none resolved 07 16:15 It is back.", "major resolved 07 16:15 The **database** is down.",
	}, got)
}
