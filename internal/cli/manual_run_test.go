package cli

import (
	"context"
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
)

var (
	webAddress = regexp.MustCompile(`^https?://.*`)
	// needsMore is an argument that stands for the reader's own server, folder or value.
	needsMore = regexp.MustCompile(`^(?:[^h]|h[^t])\w*://|^/|^\$|^[A-Z_]+$|…|^agent$`)
)

// readersFolder has the files that the manual's commands name. Each address in them is target's.
func readersFolder(t *testing.T, target string) string {
	dir := t.TempDir()
	example := string(must(os.ReadFile(repository + "/examples/tocsin.yaml")))
	for name, text := range map[string]string{
		"tocsin.yaml":          "services: [{name: api, group: core, url: '" + target + "'}]\nchannels: {ops: {webhook: '" + target + "'}}",
		"examples/tocsin.yaml": regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(example, strings.TrimPrefix(target, "http://")),
		"config.yaml":          "endpoints: [{name: api, url: '" + target + "', conditions: ['[STATUS] == 200']}]",
		"checks.csv":           "id,service,status,checked_at\n1,api,UP,2026-03-02 10:00:00+00\n",
		"checks.json":          `{"checks": []}`,
		"backup.sh":            "#!/bin/sh\n",
		"data/kuma.db":         "",
	} {
		path := filepath.Join(dir, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(text), 0o700))
	}
	kuma := must(sql.Open("sqlite", filepath.Join(dir, "data/kuma.db")))
	defer kuma.Close()
	must(kuma.ExecContext(t.Context(), `CREATE TABLE monitor AS SELECT 1 id, 'Job' name, 'push' type, 60 interval, 'abc' push_token`))
	t.Chdir(dir)
	succeed(t, []string{"serve"})
	succeed(t, []string{"history", "import", "checks.csv"})
	return dir
}

// greeted is a stdout that ends a server once it has told how to get in.
type greeted struct{ stop func() }

func (g greeted) Write(p []byte) (int, error) {
	g.stop()
	return len(p), nil
}

type lockedText struct {
	sync.Mutex
	strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(p)
}

func succeed(t *testing.T, args []string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stdout, stderr := io.Discard, new(lockedText)
	if slices.Contains(args, "serve") {
		args, stdout = append(args, "--listen=127.0.0.1:0"), greeted{cancel}
	}
	if status := Main(ctx, args, strings.NewReader(""), stdout, stderr); status != exitFine {
		t.Errorf("exit status %d:\n%s", status, stderr.String())
	}
}

func TestEveryCommandLineOfTheManualParsesAndRunsIfLoopbackIsEnough(t *testing.T) {
	t.Setenv("TOCSIN_BROKER", "amqp://127.0.0.1:1")
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer target.Close()
	pages, ran := manual(t), map[string]bool{}
	folder := readersFolder(t, target.URL)
	for path, page := range pages {
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if !slices.Contains([]string{"sh", "bash", "console"}, block[1]) {
				continue
			}
			for _, args := range invocations(block[2]) {
				line, answered := strings.Join(args, " "), false
				parser := new(commands).parser(kong.Writers(io.Discard, io.Discard), kong.Exit(func(int) { answered = true }))
				if _, err := parser.Parse(args); err != nil && !answered {
					t.Errorf("%s: tocsin %s: %v", path, line, err)
				}
				if ran[line] || slices.ContainsFunc(args, needsMore.MatchString) {
					continue
				}
				ran[line] = true
				t.Run(line, func(t *testing.T) {
					t.Chdir(t.TempDir())
					must(0, os.CopyFS(".", os.DirFS(folder)))
					for i, arg := range args {
						args[i] = webAddress.ReplaceAllString(arg, target.URL)
					}
					succeed(t, args)
				})
			}
		}
	}
	if !ran["serve"] || len(ran) < 10 {
		t.Errorf("only these were run: %v", ran)
	}
}
