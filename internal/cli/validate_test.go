package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/cli"
)

// printed runs a command that must end with this status.
func printed(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log strings.Builder
	if got := cli.Main(t.Context(), args, nil, &out, &log); got != status {
		t.Fatalf("%v: exit status %d, want %d:\n%s%s", args, got, status, &out, &log)
	}
	return out.String(), log.String()
}

func TestValidateAnswersByItsExitStatus(t *testing.T) {
	t.Chdir(t.TempDir())
	const unset = "services:\n- name: a\n  url: ${NOT_SET_URL}\n"
	for _, c := range []struct {
		config, flag string
		status       int
		want         string
	}{
		{"", "", 2, "no tocsin.yaml here"},
		{"", "--config=gone.yaml", 2, "gone.yaml: no such file"},
		{"services: [{name: a, url: 'tcp://127.0.0.1:1'}]", "", 0, "tocsin.yaml is valid. Services: 1."},
		{"lisen: a\nwatchdog: b", "", 1, "tocsin.yaml:1: unknown key \"lisen\"; did you mean \"listen\"?\ntocsin.yaml:2: watchdog:"},
		{"services:\n- name: a\n  alert:\n  \u00a0\u00a0channels: []", "", 1, "tocsin.yaml:4: there is a no-break space"},
		{unset, "", 1, "tocsin.yaml:3: url: the variable NOT_SET_URL is not set\nSet these variables"},
		{unset, "--allow-unset", 0, "without: NOT_SET_URL"},
		{unset + "  quorum: 2", "--allow-unset", 1, "tocsin.yaml:4: quorum"},
	} {
		if c.config != "" {
			if err := os.WriteFile("tocsin.yaml", []byte(c.config), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if stdout, stderr := printed(t, c.status, strings.Fields("validate "+c.flag)...); !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("want %q, got %s%s", c.want, stdout, stderr)
		}
	}
}

func TestTheComposeFilesConfigIsValid(t *testing.T) {
	t.Setenv("TOCSIN_DATABASE", "postgres://tocsin:p@postgres/tocsin")
	t.Setenv("BROKER_URL", "amqp://tocsin:p@rabbitmq")
	printed(t, 0, "validate", "--config", "../../deploy/config")
}

func TestValidateWarnsOfEachWayInWhichNobodyIsTold(t *testing.T) {
	const ops = "channels: {ops: {webhook: 'http://127.0.0.1:1'}}\n"
	const afar = "services: [{name: a, url: 'tcp://127.0.0.1:1', locations: [eu]}]\n"
	for want, files := range map[string]map[string]string{
		"tocsin.yaml:4: alert.channels: no channel hears": {"tocsin.yaml": ops + "services:\n- {name: a, url: 'tcp://127.0.0.1:1', alert: {channels: [ops]}}\n- {name: b, url: 'tcp://127.0.0.1:1'}"},
		"set notices.channels":                            {"tocsin.yaml": afar},
		"the job is never late":                           {"tocsin.yaml": "services: [{name: a, heartbeat: {token: t}}]"},
		"starts again before it has ended":                {"tocsin.yaml": "maintenance: [{cron: \"0 2 * * *\", duration: 30h}]"},
		"each machine's own zone":                         {"tocsin.yaml": "maintenance: [{cron: \"@daily\", duration: 1h, timezone: Local}]"},
		"contains() is no function":                       {"tocsin.yaml": "services: [{name: a, url: 'http://127.0.0.1:1', conditions: ['[BODY] != contains(x)']}]"},
		"more.json:1: this file is not read":              {"tocsin.yaml": ops, "more.json": `{"services": []}`},
	} {
		folder := t.TempDir()
		for name, text := range files {
			if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if stdout, stderr := printed(t, 0, "validate", "--config", folder); !strings.Contains(stderr, want) || !strings.Contains(stdout, "is valid") {
			t.Errorf("want %q, got %s%s", want, stdout, stderr)
		}
		printed(t, 1, "validate", "--strict", "--config", folder)
	}
}
