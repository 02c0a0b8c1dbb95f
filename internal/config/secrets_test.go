package config

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const withSecret = "services:\n- name: a\n  url: https://127.0.0.1\n  headers:\n    Key: <${file:key}>\n"

func TestASecretIsItsFilesTextWithoutTheLastLineBreak(t *testing.T) {
	for text, want := range map[string]string{
		"abc": "<abc>", "abc\n": "<abc>", "abc\r\n": "<abc>", "\ufeffabc\n": "<abc>", "a bc\t\n": "<a bc\t>", "${HOME}${file:key}": "<${HOME}${file:key}>",
	} {
		dir := t.TempDir()
		write(t, dir+"/key", text)
		cfg, err := Load(write(t, dir+"/t.yaml", withSecret))
		must(t, err)
		equal(t, want, cfg.Services[0].Headers["Key"])
	}
}

func TestASecretsFileThatCannotBeUsedIsRefusedWithItsLine(t *testing.T) {
	for want, prepare := range map[string]func(path string){
		"no such file":       func(string) {},
		"1 MiB":              func(path string) { write(t, path, strings.Repeat("x", maxSecretBytes+1)) },
		"not a regular file": func(path string) { must(t, os.Mkdir(path, 0o700)) },
	} {
		dir := t.TempDir()
		prepare(dir + "/key")
		_, err := Load(write(t, dir+"/t.yaml", withSecret))
		if err == nil || !strings.Contains(err.Error(), "t.yaml:5: headers.Key: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one fault at line 5 that says %q", err, want)
		}
	}
}

func TestASecretsFileIsWatchedThroughItsAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		key := write(t, dir+"/key", "old")
		w := watch(t, write(t, dir+"/t.yaml", withSecret), nil)
		write(t, key, "newer")
		w.after(2*time.Second, "a")
		must(t, os.Remove(key))
		w.after(time.Minute, "error")
		write(t, key, "newest")
		w.after(2*time.Second, "a")
	})
}

func TestAHeartbeatsTokenMayBeAList(t *testing.T) {
	const job = "services:\n- name: a\n  heartbeat: {every: 1h, token: [old-0123456789abcdef, '${NEW}']}\n"
	variables := env{"NEW": "new-0123456789abcdef"}
	equal(t, []string{"old-0123456789abcdef", "new-0123456789abcdef"}, mustLoad(t, job, variables).Services[0].Heartbeat.Tokens())
	if got := faultsOf(t, job+"- {name: b, heartbeat: {every: 1h, token: '${NEW}'}}", variables); !strings.Contains(got, "t.yaml:4: heartbeat.token: ") {
		t.Errorf("a token that two share: %s", got)
	}
	if got := faultsOf(t, job, env{"NEW": ""}); !strings.HasPrefix(got, "t.yaml:3: heartbeat.token: ") {
		t.Errorf("an empty token: %s", got)
	}
}
