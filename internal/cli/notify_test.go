package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/cli"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestNotifyTestSaysWhetherTheChannelTookTheMessage(t *testing.T) {
	t.Parallel()
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path != "/good" || !strings.Contains(string(body), "test") {
			http.Error(w, "no_service at "+r.URL.Path, http.StatusNotFound)
		}
	}))
	defer receiver.Close()
	dir := t.TempDir()
	config, database := filepath.Join(dir, "tocsin.yaml"), filepath.Join(dir, "tocsin.db")
	text := fmt.Sprintf("channels: {good: {slack: '%s/good'}, bad: {slack: '%[1]s/Zq9key'}}", receiver.URL)
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	expect := func(channel string, status int, want string) {
		t.Helper()
		if got := onDatabase(t, database, status, "", "notify", "test", channel, "--config", config); !strings.Contains(got, want) || strings.Contains(got, "Zq9") {
			t.Errorf("%s: %q, want %q", channel, got, want)
		}
	}
	expect("good", 0, "Sent")
	expect("bad", 1, "HTTP 404 Not Found: no_service")
	expect("stored", 2, "there are bad, good")
	if _, err := os.Stat(database); err == nil {
		t.Error("a database was created")
	}

	stored := &monitor.Channel{Name: "stored", Webhook: secret.Text(receiver.URL + "/good"), Meta: monitor.Meta{Source: monitor.FromAPI}}
	if err := storetest.Open(t, database).CreateChannel(t.Context(), monitor.Actor{}, stored); err != nil {
		t.Fatal(err)
	}
	expect("stored", 0, "Sent")
}

func TestAnAgentRefusesToStartWithWhatCouldNeverWork(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--location eu":                                "--broker and --location",
		"--location eu --broker http://u:Zq9@x":        "amqp://",
		"--location local --broker amqp://127.0.0.1:1": "server's own",
		"--location E/U --broker amqp://127.0.0.1:1":   "not a name",
	} {
		var stderr strings.Builder
		status := cli.Main(t.Context(), strings.Fields("agent "+args), nil, io.Discard, &stderr)
		if got := stderr.String(); status != 2 || !strings.Contains(got, want) || strings.Contains(got, "Zq9") {
			t.Errorf("%s: %d, %s", args, status, got)
		}
	}
}
