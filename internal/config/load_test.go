package config

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

type env map[string]string

func (e env) lookup(name string) (string, bool) {
	value, set := e[name]
	return value, set
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadText(t testing.TB, text string, variables env) (*Config, error) {
	config, _, err := load(write(t, filepath.Join(t.TempDir(), "t.yaml"), text), variables.lookup)
	return config, err
}

func mustLoad(t testing.TB, text string, variables env) *Config {
	t.Helper()
	config, err := loadText(t, text, variables)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Config{}, "Warnings"), cmpopts.IgnoreUnexported(Config{}), cmpopts.IgnoreTypes(monitor.Meta{}),
		cmpopts.EquateComparable(netip.Prefix{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func duration(d time.Duration) monitor.Duration { return monitor.Duration(d) }

const everyKey = `
listen: ":9000"
database: postgres://127.0.0.1/tocsin
external-url: https://example.org/tocsin/
network: { allow: [10.1.2.3/16, "::1"] }
metrics: { public: yes }
status-page: { title: Größe 🚨, description: "two\nlines" }
defaults: { interval: 60s, timeout: 10s }
services:
  - { name: gateway, url: "tcp://gateway.example.org:443" }
  - name: api
    title: Public API
    group: core
    url: https://api.example.org/health
    interval: 30s
    method: GET
    keep-alive: false
    conditions:
      - "[STATUS] == 200"
      - "[BODY].db == UP"
    warn: ["[RESPONSE_TIME] < 500", "[CERTIFICATE_EXPIRATION] > 14d"]
    alert: { channels: [ops], after-failures: 3, after-successes: 2, remind-every: 1h }
    depends-on: [gateway]
    locations: [local, eu]
    public: true
  - name: nightly-backup
    heartbeat: { every: 1d, grace: 1h, token: "${PING}" }
channels:
  ops:  { webhook: "https://hooks.example.org/tocsin", secret: "${HOOK_SECRET}" }
  chat: { slack: "${SLACK_WEBHOOK}", group-wait: 0s }
maintenance:
  - { name: weekly, services: [api], cron: "0 2 * * SUN", duration: 1h, timezone: Europe/Berlin }
  - { name: move, groups: [core], start: 2027-07-01 10:45, duration: 1d12h, timezone: Europe/Berlin }
retention: { enabled: true, days: 30, initial-delay: 0s }
auth: { jwt-secret: "${JWT_SECRET}" }
broker: { url: "amqp://…" }
connectivity: ["tcp://gateway.example.org:443"]
watchdog: "https://ping.example.org/…"
`

func everyVariable() env {
	return env{"PING": "p", "HOOK_SECRET": "h", "SLACK_WEBHOOK": "https://hooks.example.org/s", "JWT_SECRET": "j"}
}

func TestLoadReadsEveryKindOfKey(t *testing.T) {
	usual := monitor.Service{Interval: duration(time.Minute), Timeout: duration(10 * time.Second)}
	equal(t, &Config{
		Listen: ":9000", Database: "postgres://127.0.0.1/tocsin", ExternalURL: "https://example.org/tocsin",
		Network:    Network{Allow: []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("::1/128")}},
		Metrics:    Metrics{Public: true},
		StatusPage: StatusPage{Title: "Größe 🚨", Description: "two\nlines"},
		Defaults:   usual,
		Services: []*monitor.Service{
			{Name: "gateway", URL: "tcp://gateway.example.org:443", Interval: usual.Interval, Timeout: usual.Timeout},
			{
				Name: "api", Title: "Public API", Group: "core", URL: "https://api.example.org/health",
				Interval: duration(30 * time.Second), Timeout: usual.Timeout, Method: "GET",
				Conditions: []string{"[STATUS] == 200", "[BODY].db == UP"},
				Warn:       []string{"[RESPONSE_TIME] < 500", "[CERTIFICATE_EXPIRATION] > 14d"},
				Alert:      monitor.Alert{Channels: []string{"ops"}, AfterFailures: 3, AfterSuccesses: 2, RemindEvery: duration(time.Hour)},
				DependsOn:  []string{"gateway"}, Locations: []string{"local", "eu"}, Public: true,
			},
			{Name: "nightly-backup", Heartbeat: &monitor.Heartbeat{Every: duration(24 * time.Hour), Grace: duration(time.Hour), Token: "p"}},
		},
		Channels: []*monitor.Channel{
			{Name: "ops", Webhook: "https://hooks.example.org/tocsin", Secret: "h"},
			{Name: "chat", Slack: "https://hooks.example.org/s", GroupWait: new(monitor.Duration)},
		},
		Maintenance: []*monitor.Window{
			{Name: "weekly", Services: []string{"api"}, Cron: "0 2 * * SUN", Duration: duration(time.Hour), Timezone: "Europe/Berlin"},
			{
				Name: "move", Groups: []string{"core"}, Start: time.Date(2027, 7, 1, 8, 45, 0, 0, time.UTC),
				Duration: duration(36 * time.Hour), Timezone: "Europe/Berlin",
			},
		},
		Retention:    Retention{Enabled: true, Days: 30, BatchSize: 500, Delay: duration(time.Minute)},
		Auth:         Auth{JWTSecret: "j"},
		Quota:        monitor.DefaultQuota(),
		Broker:       Broker{URL: "amqp://…"},
		Connectivity: []string{"tcp://gateway.example.org:443"},
		Watchdog:     "https://ping.example.org/…",
	}, mustLoad(t, everyKey, everyVariable()))
}

func TestNoFileAndAnEmptyOneGiveTheDefaults(t *testing.T) {
	none, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "127.0.0.1:8080 tocsin.db {false 90 500 1m 1m }", fmt.Sprint(none.Listen, " ", none.Database, " ", none.Retention))
	for _, text := range []string{"", "# nothing\n", "---\n", "services:\nretention: {}\n"} {
		equal(t, none, mustLoad(t, text, nil))
	}
}

func TestAFileMeansTheSameHoweverItIsSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(everyKey, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := mustLoad(t, everyKey, everyVariable())
	for name, text := range map[string]string{
		"BOM":           "\ufeff" + everyKey,
		"CRLF":          strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"UTF-16":        utf16,
		"two documents": "---" + strings.Replace(everyKey, "\nchannels:", "\n---\nchannels:", 1) + "---\n",
	} {
		t.Run(name, func(t *testing.T) { equal(t, want, mustLoad(t, text, everyVariable())) })
	}
}

func TestTextStaysAsWritten(t *testing.T) {
	service := mustLoad(t, `
services:
  - name: 007
    title: no
    url: http://127.0.0.1/
    body: 'query($id: ID) $$ $HOME $'
    headers: { A: pa$word, B: $2a$10$N9qo8uLOickgx2ZMRZoMye, C: 1.10, D: 0x1F, E: 2027-01-01 }
`, env{"HOME": "/root", "word": "x"}).Services[0]
	equal(t, []string{"007", "no", "query($id: ID) $$ $HOME $"}, []string{service.Name, service.Title, service.Body})
	equal(t, secret.Headers{"A": "pa$word", "B": "$2a$10$N9qo8uLOickgx2ZMRZoMye", "C": "1.10", "D": "0x1F", "E": "2027-01-01"}, service.Headers)
}

func TestVariablesExpandInsideValuesAndOnlyOnce(t *testing.T) {
	variables := env{"A": "x\nurl: ${B} #", "B": "b", "EMPTY": "", "N": "7", "ON": "true"}
	for written, want := range map[string]string{
		"${A}":                 "x\nurl: ${B} #",
		"${B}${B}-$${B}":       "bb-${B}",
		"[${EMPTY}]":           "[]",
		"${EMPTY:-d}${B:-d}":   "db",
		"${UNSET:-a:-b $c}":    "a:-b $c",
		"<${UNSET:-}>":         "<>",
		"$${UNSET} $$${UNSET}": "${UNSET} $${UNSET}",
	} {
		text := fmt.Sprintf("x-unused: ${UNSET}\nservices: [{name: a, url: 'http://127.0.0.1', body: %q}]", written)
		equal(t, want, mustLoad(t, text, variables).Services[0].Body)
	}
	equal(t, Retention{Enabled: true, Days: 7, BatchSize: 500, Delay: duration(7 * time.Second), InitialDelay: duration(time.Minute)},
		mustLoad(t, "retention:\n  enabled: ${ON}\n  days: ${N}\n  delay: ${N}s", variables).Retention)
}

func TestALiteralReadsBackAsItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("${}:-A"))).Draw(t, "text")
		resolve := func(string) (string, error) { return "!", nil }
		if got, err := expand(Literal(text), resolve, func(name string, cause error) { t.Fatal(name, cause) }); got != text || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestAFolderIsOneConfig(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/b/web.YML", "services: [{name: web, url: 'http://127.0.0.1', depends-on: [db]}]")
	write(t, dir+"/a.yaml", "services: [{name: db, url: 'tcp://127.0.0.1:1'}]\nchannels: {one: {webhook: 'http://127.0.0.1'}}")
	write(t, dir+"/z.yaml", "defaults: {alert: {channels: [one, two]}}\nchannels: {two: {webhook: 'http://127.0.0.1'}}")
	for _, other := range []string{"README.md", "a.yaml~", ".a.yaml.swp", ".#a.yaml", "..2027_01_01/a.yaml"} {
		write(t, dir+"/"+other, "not: [a config")
	}
	config, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	both := monitor.Alert{Channels: []string{"one", "two"}}
	equal(t, []*monitor.Service{
		{Name: "db", URL: "tcp://127.0.0.1:1", Alert: both},
		{Name: "web", URL: "http://127.0.0.1", DependsOn: []string{"db"}, Alert: both},
	}, config.Services)

	write(t, dir+"/zz.yaml", "defaults: {public: true}\nservices:\n- {name: db, url: 'tcp://127.0.0.1:2'}\nchannels: {one: {webhook: 'http://127.0.0.1'}}")
	_, err = Load(dir)
	equal(t, `zz.yaml:1: "defaults" is already set at z.yaml:1; keep it in one place
zz.yaml:3: name: the service at a.yaml:1 is already named "db"
zz.yaml:4: name: the channel at a.yaml:2 is already named "one"`, strings.ReplaceAll(fmt.Sprint(err), dir+"/", ""))
}

func TestAnUnnamedWindowKeepsItsNameWhenTheListIsReordered(t *testing.T) {
	const a, b = "- {cron: '@daily', duration: 1h}\n", "- {cron: '@daily', duration: 2h}\n"
	first := mustLoad(t, "maintenance:\n"+a+b+a, nil).Maintenance
	second := mustLoad(t, "maintenance:\n"+b+a, nil).Maintenance
	equal(t, []string{first[1].Name, first[0].Name, first[0].Name + "-2"}, []string{second[0].Name, second[1].Name, first[2].Name})
}

func TestAStartMeansTheSameInEachSpelling(t *testing.T) {
	for _, start := range []string{"2027-03-01 22:00", "2027-03-01T22:00:00", "2027/3/1 22:00", "1 Mar 2027 22:00", "2027-03-01T21:00Z", "2027-03-01 23:00:00+02:00"} {
		window := mustLoad(t, "maintenance: [{duration: 1h, timezone: Europe/Berlin, start: '"+start+"'}]", nil).Maintenance[0]
		equal(t, time.Date(2027, 3, 1, 21, 0, 0, 0, time.UTC), window.Start)
	}
}

func manyServices(n int) string {
	var text strings.Builder
	text.WriteString("x-common: &common\n  conditions: ['[STATUS] == 200', '[BODY].db == UP']\n  headers: {Authorization: 'Bearer ${T:-t}'}\n")
	text.WriteString("defaults: {interval: 30s, alert: {channels: [ops]}}\nchannels: {ops: {webhook: 'http://127.0.0.1'}}\nservices:\n")
	for i := range n {
		fmt.Fprintf(&text, "  - name: s%d\n    <<: *common\n    group: g%d\n    url: http://127.0.0.1/%[1]d\n", i, i%100)
		if i+1 < n {
			fmt.Fprintf(&text, "    depends-on: [s%d]\n", i+1)
		}
	}
	return text.String()
}

func TestThousandsOfServicesMayShareAnAnchor(t *testing.T) {
	services := mustLoad(t, manyServices(2000), nil).Services
	equal(t, "2000 Bearer t", fmt.Sprint(len(services), " ", services[len(services)-1].Headers["Authorization"]))
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		path := write(b, filepath.Join(b.TempDir(), "t.yaml"), manyServices(n))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(path); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(everyKey)
	f.Add("a: &a [*a]")
	f.Add("x-a: &a {<<: [{}, 1]}\nservices: [*a, {<<: [], ? [] : 1}]\nchannels: {a: }\ndefaults: 1")
	path := filepath.Join(f.TempDir(), "t.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "tls") {
			return // It would read whatever file the fuzzer names.
		}
		config, _, err := load(write(t, path, text), everyVariable().lookup)
		if (config == nil) == (err == nil) || err != nil && !strings.HasPrefix(err.Error(), path+":") {
			t.Errorf("got %v, %v", config, err)
		}
	})
}

func TestDefaultThresholdsAreForProbes(t *testing.T) {
	services := mustLoad(t, `
defaults:
  alert: { after-failures: 5, after-successes: 4, out-of: 10, recover-for: 5m, remind-every: 1h }
services:
  - { name: job, heartbeat: { every: 24h, token: a } }
  - { name: own, heartbeat: { every: 24h, token: b }, alert: { after-failures: 2 } }
  - { name: patient, url: "tcp://127.0.0.1:1", alert: { after-failures: 20 } }
`, nil).Services
	equal(t, monitor.Alert{RemindEvery: duration(time.Hour)}, services[0].Alert)
	equal(t, monitor.Alert{AfterFailures: 2, RemindEvery: duration(time.Hour)}, services[1].Alert)
	equal(t, 0, services[2].Alert.OutOf)
}
