package cli_test

import (
	"os"
	"strings"
	"testing"
)

func TestAServersAddressNeverBecomesAFileOrAMessage(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, database := range []string{
		"host=127.0.0.1 password=hunter2", "Server=127.0.0.1;Password=hunter2", "tocsin:hunter2@127.0.0.1/tocsin",
		"jdbc:postgresql://127.0.0.1/tocsin?password=hunter2", "mysql://tocsin:hunter2@127.0.0.1",
	} {
		for _, command := range []string{"serve --listen=127.0.0.1:0", "token create --subject=a", "history export", "db backup copy.db"} {
			_, stderr := printed(t, 2, append(strings.Fields(command), "--database", database)...)
			if strings.Contains(stderr, "hunter2") || !strings.Contains(stderr, "postgres://user:password@") {
				t.Errorf("%s with %q says: %s", command, database, stderr)
			}
		}
	}
	if files, err := os.ReadDir("."); err != nil || len(files) > 0 {
		t.Errorf("files were made: %v (%v)", files, err)
	}
}

func TestAnEmptyVariableMeansTheDefault(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"LOG_LEVEL", "LOG_FORMAT", "TTL", "SCOPE", "DATABASE", "CONFIG"} {
		t.Setenv("TOCSIN_"+name, "")
	}
	if token, _ := printed(t, 0, "token", "create", "--subject=a"); strings.Count(token, ".") != 2 {
		t.Errorf("the token is %q", token)
	}
}

func TestAVariableForOneCommandLeavesTheOthersAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TOCSIN_TO", "postgres://tocsin:hunter2@127.0.0.1:1/tocsin")
	t.Setenv("TOCSIN_SUBJECT", "ci")
	printed(t, 0, "token", "create")
	token, _ := printed(t, 0, "token", "create", "--subject=ann")
	if list, _ := printed(t, 0, "token", "list"); !strings.Contains(list, " ci ") || !strings.Contains(list, " ann ") {
		t.Errorf("the list is:\n%s", list)
	}
	printed(t, 0, "token", "revoke", strings.TrimSpace(token))
	printed(t, 0, "report", "--from=2026-01-01", "--to=2026-02-01")
	printed(t, 0, "history", "export")
	if _, stderr := printed(t, 2, "report", "--from=2026-01-01"); !strings.Contains(stderr, "missing flags: --to") {
		t.Errorf("report says: %s", stderr)
	}
	if _, stderr := printed(t, 2, "db", "copy"); !strings.Contains(stderr, "postgres://127.0.0.1:1/tocsin") || strings.Contains(stderr, "hunter2") {
		t.Errorf("db copy says: %s", stderr)
	}
}

func TestNoErrorPrintsAPasswordThatWasGivenInTheWrongPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, 0, "token", "create", "--subject=a")
	for _, value := range []string{
		"postgres://tocsin:hunter2@127.0.0.1:1/tocsin", `amqp://me:hunter2"/#@127.0.0.1:1`, "host=127.0.0.1 password=hunter2",
		"postgres://a-user-with-a-name-that-is-quite-long:hunter2-and-more-than-is-quoted@127.0.0.1:1",
	} {
		for _, command := range []string{
			"", "report --from=2026-01-01 --to", "report --from=2026-01-01 --to=2026-02-01 --timezone", "history export --format", "history import",
			"validate --config", "serve --listen", "serve --spool", "signin-link --listen", "db verify", "token create --subject=a --ttl", "token list",
		} {
			if stdout, stderr := printed(t, 2, append(strings.Fields(command), value)...); strings.Contains(stdout+stderr, "hunter2") {
				t.Errorf("%s says: %s%s", command, stdout, stderr)
			}
		}
		t.Setenv("TOCSIN_LOG_LEVEL", value)
		if _, stderr := printed(t, 2, "token", "list"); strings.Contains(stderr, "hunter2") {
			t.Errorf("a variable shows in: %s", stderr)
		}
		t.Setenv("TOCSIN_LOG_LEVEL", "")
	}
}
