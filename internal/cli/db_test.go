package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/server/servertest"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

// says runs a command, and fails unless its stdout or its stderr has each text.
func says(t *testing.T, status int, command string, texts ...string) string {
	t.Helper()
	stdout, stderr := printed(t, status, strings.Fields(command)...)
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			t.Errorf("%s does not say %q:\n%s%s", command, text, stdout, stderr)
		}
	}
	return stdout + stderr
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCommandsInTheWrongFolderSaySo(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	database := filepath.Join(dir, "tocsin.db")
	says(t, 0, "token create --subject=ci", "created a new database at "+database)
	says(t, 0, "token revoke --subject=ann", `has never seen the subject "ann"`)
	says(t, 0, "db backup nothing.db", "serve has never run on "+database)
	says(t, 0, "db verify nothing.db", "serve has never run")
	servertest.Start(t, database, "").Stop()
	if said := says(t, 0, "token revoke --subject=ci", "revoked") + says(t, 0, "db backup some.db"); strings.Contains(said, "never") {
		t.Error(said)
	}
}

func TestABackupIsMadeDespiteATypoButNeverOfAGuess(t *testing.T) {
	t.Chdir(t.TempDir())
	says(t, 0, "token create --subject=ci")
	says(t, 0, "token create --subject=ci --database=real.db")
	for config, status := range map[string]int{
		"database: real.db\nservices: [{name: a, ulr: b}]": 0,
		"services:\n- name: [\ndatabase: real.db":          0,
		"database: ${NOT_SET_DATABASE}":                    2,
		"databse: real.db":                                 2,
		"database: [real.db":                               2,
		"services: []\n database: real.db":                 2,
	} {
		put(t, "tocsin.yaml", config)
		want := map[int]string{0: "real.db to ", 2: "tocsin.yaml:"}[status]
		says(t, status, "db backup "+filepath.Join(t.TempDir(), "backup.db"), want)
	}
}

func TestVerifyRefusesWhatCannotBeRestored(t *testing.T) {
	t.Chdir(t.TempDir())
	says(t, 0, "token create --subject=ci")
	says(t, 0, "db backup whole.db")
	whole, err := os.ReadFile("whole.db")
	if err != nil {
		t.Fatal(err)
	}
	half := len(whole) / 2
	for _, text := range []string{"", "not a database", string(whole[:half]), string(whole[:half]) + strings.Repeat("\xff", len(whole)-half)} {
		put(t, "damaged.db", text)
		says(t, 1, "db verify damaged.db", "cannot be restored")
	}
}

func TestABackupRemovesWhatAKilledOneLeftButNotARunningOnes(t *testing.T) {
	t.Chdir(t.TempDir())
	says(t, 0, "token create --subject=ci")
	running, err := store.NewScratch(".")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = running.Remove() })
	put(t, running.Path, "half")
	if err := os.CopyFS(".tocsin-killed.partial", os.DirFS(filepath.Dir(running.Path))); err != nil {
		t.Fatal(err)
	}
	says(t, 0, "db backup next.db")
	if left, _ := filepath.Glob(".*"); len(left) != 1 || left[0] != filepath.Base(filepath.Dir(running.Path)) {
		t.Errorf("left are %v", left)
	}
}

func TestACommandDoesNotMigrateTheDatabaseUnderAnOlderInstance(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := storetest.Open(t, "tocsin.db").Join(t.Context(), store.Instance{ID: "older", Term: time.Hour}); err != nil {
		t.Fatal(err)
	}
	storetest.Number(t, storetest.SQL(t, "tocsin.db"), fmt.Sprintf(`DELETE FROM schema_migrations WHERE version_id = %d RETURNING 1`, store.SchemaVersion()))
	says(t, 2, "token list", "an older tocsin serves")
	says(t, 0, "db backup before-the-upgrade.db")
}
