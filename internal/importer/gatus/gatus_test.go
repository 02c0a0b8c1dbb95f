package gatus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

func convertPath(t *testing.T, path string) importertest.Output {
	t.Helper()
	draft, err := Convert(path)
	if err != nil {
		t.Fatal(err)
	}
	return importertest.Print(t, draft)
}

func convert(t *testing.T, text string) importertest.Output {
	t.Helper()
	return convertPath(t, importertest.File(t, "config.yaml", text))
}

func span(d time.Duration) monitor.Duration { return monitor.Duration(d) }

func TestEachKindOfEndpointIsConverted(t *testing.T) {
	t.Setenv("EVERY", "45s")
	t.Setenv("TOKEN", "s3cret")
	out := convertPath(t, "testdata/everything.yaml")
	loaded := out.Load()
	ok, connected := []string{"[STATUS] == 200"}, []string{"[CONNECTED] == true"}
	importertest.Equal(t, []*monitor.Service{
		{
			Name: "front-page", Title: "Front Page", Group: "Web/EU", URL: "https://example.org/", Interval: span(45 * time.Second),
			Timeout: span(5 * time.Second), Method: "POST", Body: `{"query":"{ site(name: \"Front Page\") { up } }"}`,
			Headers:         map[string]string{"content-type": "application/graphql+json", "X-Token": "s3cret", "X-Empty": "", "User-Agent": "Gatus/1.0"},
			FollowRedirects: new(false), TLS: &monitor.TLS{Insecure: true}, Proxy: "http://127.0.0.1:3128", Resolver: "tcp://127.0.0.1:53",
			OAuth2:     &monitor.OAuth2{TokenURL: "https://example.org/token", ClientID: "id", ClientSecret: "s3cret", Scopes: []string{"read"}},
			Conditions: ok, Public: true, Aliases: []string{"web-eu_front-page"},
			Alert: monitor.Alert{Channels: []string{"slack-web-eu", "email"}, AfterFailures: 2, AfterSuccesses: 1, RemindEvery: span(time.Hour)},
		},
		{Name: "mx", URL: "dns://[::1]/example.org?type=MX", Conditions: []string{"[DNS_RCODE] == NOERROR"}, Public: true, Aliases: []string{"_mx"}},
		{Name: "router", URL: "icmp://[::1]", Conditions: connected, Public: true, Paused: true, Aliases: []string{"_router"}},
		{Name: "shell", URL: "ssh://example.org:22", Public: true, Paused: true, Aliases: []string{"_shell"}},
		{Name: "behind", URL: "tcp://10.0.0.1:5432", Conditions: connected, Public: true, Paused: true, Aliases: []string{"_behind"}},
		{
			Name: "backup", Group: "jobs", Heartbeat: &monitor.Heartbeat{Every: span(24 * time.Hour), Token: "s3cret"}, Public: true,
			Aliases: []string{"jobs_backup"}, Alert: monitor.Alert{Channels: []string{"slack-backup"}, AfterFailures: 4, AfterSuccesses: 1},
		},
		{Name: "deploy", Heartbeat: &monitor.Heartbeat{Token: "s3cret"}, Public: true, Aliases: []string{"_deploy"}},
	}, loaded.Services)
	importertest.Equal(t, []*monitor.Channel{
		{Name: "slack", Slack: "https://example.org/all"},
		{Name: "email", SMTP: "smtps://me%40example.org@example.org:465", Secret: "p/a#s$s", From: "me@example.org", To: "a@example.org,b@example.org"},
		{Name: "telegram", Telegram: "1:abc", To: "-100", Thread: 7},
		{Name: "ntfy", Ntfy: "https://ntfy.sh/alerts", Priority: new(5)},
		{
			Name: "custom", HTTP: "https://example.org/s3cret{{if .Resolved}}{{else}}/fail{{end}}", Method: "GET",
			Headers: map[string]string{"A": "b"}, Body: `{{"{{"}}x}} {{.Group}}/{{.Title}}: {{.Reason}}`,
		},
		{Name: "slack-web-eu", Slack: "https://example.org/eu"},
		{Name: "slack-backup", Slack: "https://example.org/jobs"},
	}, loaded.Channels)
	var windows []string
	for _, w := range loaded.Maintenance {
		windows = append(windows, fmt.Sprint(w.Cron, "|", w.Duration, "|", w.Timezone, w.Services))
	}
	importertest.Equal(t, []string{"30 23 * * SUN,FRI|1h|Europe/Berlin[]", "5 4 * * *|10m|[front-page backup]"}, windows)
	importertest.Equal(t, "0.0.0.0:9090 Our status true [tcp://127.0.0.1:53]",
		fmt.Sprint(loaded.Listen, " ", loaded.StatusPage.Title, " ", loaded.Metrics.Public, " ", loaded.Connectivity))

	out.Says(`endpoint "signalling"`, "LEFT OUT", "url")
	out.Says(`suite "crud"`, "LEFT OUT", "[STORE].id is used before it is stored")
	out.Says("alerting.twilio", "NO ALERT")
	out.Says(`"Web/EU/Front Page"`, "NO ALERT goes to twilio")
	out.Says("Front Page", "differ in failure-threshold", "lowest, 2")
	out.Says("Front Page", "send-on-resolved")
	out.Says("Front Page", "not carried over", "extra-labels")
	out.Says("Front Page", "cookies last for one check")
	out.Says(`"shell"`, "PAUSED", "does not log in")
	out.Says(`"behind"`, "PAUSED", "tunnel")
	out.Says(`"mx"`, "no effect in Gatus", `"timeout"`)
	out.Says("top level", "not carried over", "concurrency", "tunneling", "ui.logo")
	out.Says("7 converted, 2 left out")
	out.Says("environment variables", "EVERY TOKEN")
	for _, hidden := range []string{"s3cret", "p/a#s", "hunter2", "common"} {
		if strings.Contains(out.Report, hidden) {
			t.Errorf("the report has %q", hidden)
		}
	}
	if strings.Contains(out.YAML, "s3cret") {
		t.Error("a variable was expanded")
	}
}

func TestDollarsSurviveAndVariablesStayReferences(t *testing.T) {
	t.Setenv("NAME", "<name>")
	for written, want := range map[string]string{
		"query($id: ID)":          "query($id: ID)",
		"pa$word":                 "pa$word",
		"$2a$10$AB.cdefgh":        "$2a$10$AB.cdefgh",
		"$$2a$$10$$AB.cd":         "$2a$10$AB.cd",
		"end$ a$.b a$-b $":        "end$ a$.b a$-b $",
		"${NAME} $NAME/x":         "<name> <name>/x",
		"$${NAME} $$NAME":         "${NAME} $NAME",
		"$$${NAME} $$$$$NAME":     "$<name> $$<name>",
		"${UNSET:-a b}${UNSET:c}": "a bc",
		"${UNSET:=443}":           "443",
		"${{ secrets.X }} ${":     "${{ secrets.X }} ${",
	} {
		out := convert(t, fmt.Sprintf("endpoints: [{name: a, url: 'http://127.0.0.1', body: %q}]", written))
		importertest.Equal(t, want, out.Load().Services[0].Body)
	}
	convert(t, "endpoints: [{name: a, url: 'http://127.0.0.1', body: pa$word}]").Says("body", "kept as written")
}

func TestAConditionThatMeansSomethingElseIsPointedOut(t *testing.T) {
	const status = "[STATUS] == 200"
	for _, c := range []struct {
		written, note string
		becomes       []string
	}{
		{written: `[BODY].a == "UP"`, note: "quotes"},
		{written: "[BODY].errors < 5", note: "missing or non-numeric value passed"},
		{written: "[CERTIFICATE_EXPIRATION] > 7d", note: "days as 0"},
		{written: "[BODY].load > 0.5", note: "fraction"},
		{written: "[BODY].load > 1", note: "fraction off the value"},
		{written: "[BODY].v == 1.0", note: "1.0 equals 1"},
		{written: "[BODY].v == 010", note: "octal"},
		{written: "[BODY].n == 1000000", note: "exponent"},
		{written: "[BODY].list == [1 2]", note: "array"},
		{written: "[BODY] == pat(*</h1>*)", note: "ignored each /"},
		{written: "[body] == ok", note: "lower case"},
		{written: "len([BODY]) > 2", note: "counts its elements"},
		{written: "[RESPONSE_TIME] < 500", note: "keep-alive"},
		{"[STATUS] >= 200 && [STATUS] < 400", "no &&", []string{status, "[STATUS] >= 200", "[STATUS] < 400"}},
		{"[STATUS] == 200 || [STATUS] == 404", "no ||", []string{status, "[STATUS] == any(200, 404)"}},
		{"[STATUS] == 200 || [BODY] == ok", "dropped from conditions", []string{status}},
		{"[STATSU] != 500", "dropped from conditions", []string{status}},
		{"[DNS_RCODE] == NOERROR", "dropped from conditions", []string{status}},
	} {
		out := convert(t, fmt.Sprintf("endpoints: [{name: a, url: 'http://127.0.0.1', conditions: [%q, %q]}]", status, c.written))
		out.Says(`endpoint "a"`, c.note)
		if c.becomes == nil {
			c.becomes = []string{status, c.written}
		}
		loaded := out.Load().Services[0]
		importertest.Equal(t, c.becomes, loaded.Conditions)
		importertest.Equal(t, strings.HasPrefix(c.note, "dropped"), loaded.Paused)
	}
	convert(t, "endpoints: [{name: a, url: 'http://127.0.0.1', conditions: ['[STATUS] < 400']}]").Says("could not be reached")
}

func TestAConditionThatMeansTheSameGetsNoNote(t *testing.T) {
	out := convert(t, `
endpoints:
  - name: a
    url: http://127.0.0.1
    conditions: ["[STATUS] == any(200, 204)", "[BODY].a[0].b == UP", "has([BODY].id) == true", "len([BODY].a) > 0", "[BODY] == pat(*a && b*)"]
  - {name: b, url: "tcp://127.0.0.1:1", conditions: ["[CONNECTED] == false"]}`)
	importertest.Equal(t, "Services: 2 converted, 0 left out. Channels: 0. Maintenance windows: 0.\n", out.Report)
}

func TestEndpointsWithOneKeyStayDistinct(t *testing.T) {
	out := convert(t, `
x: &x {url: "http://127.0.0.1", conditions: ["[STATUS] == 200"]}
endpoints: [{<<: *x, name: a.b}, {<<: *x, name: a_b}, {<<: *x, name: 网站}, {<<: *x, name: 数据库}, {<<: *x, name: "#1 a+b (c)"}]`)
	var got []string
	for _, service := range out.Load().Services {
		got = append(got, fmt.Sprint(service.Label(), service.Aliases))
	}
	importertest.Equal(t, []string{"a.b[_a-b]", "a_b[]", "网站[_网站]", "数据库[_数据库]", "#1 a+b (c)[_-1-a-b-(c)]"}, got)
	out.Says(`"a_b"`, "same key")
}

func TestASignInKeepsServicesOffThePublicPage(t *testing.T) {
	out := convert(t, `
security:
  oidc: {issuer-url: "https://example.org", client-id: id, client-secret: s, redirect-url: "https://example.org/s/authorization-code/callback", allowed-subjects: [me]}
endpoints: [{name: a, url: "http://127.0.0.1"}]`)
	loaded := out.Load()
	importertest.Equal(t, config.Auth{Issuer: "https://example.org", ClientID: "id", ClientSecret: "s"}, loaded.Auth)
	importertest.Equal(t, "https://example.org/s false", fmt.Sprint(loaded.ExternalURL, " ", loaded.Services[0].Public))
	out.Says("allowed-subjects")
}

func TestAMissingClientCertificatePausesItsService(t *testing.T) {
	out := convert(t, "endpoints: [{name: a, url: 'https://127.0.0.1', client: {tls: {certificate-file: /no/a.crt, private-key-file: /no/a.key}}}]")
	importertest.Equal(t, true, out.Load().Services[0].Paused)
	out.Says("PAUSED", "/no/a.crt", "/no/a.key")
}

func TestAFolderIsMergedAsGatusMergesIt(t *testing.T) {
	dir := filepath.Dir(importertest.File(t, "a.yaml", "alerting: {slack: {webhook-url: 'https://example.org'}}\nendpoints: [{name: a, url: 'http://127.0.0.1'}]"))
	add := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	add("b.yml", "\ufeffalerting: {slack: {default-alert: {failure-threshold: 9}}}\r\nendpoints: [{name: b, url: 'http://127.0.0.1', alerts: [type: slack]}]")
	services := convertPath(t, dir).Load().Services
	importertest.Equal(t, monitor.Alert{Channels: []string{"slack"}, AfterFailures: 9}, services[1].Alert)

	add("c.yaml", "alerting:\n  slack: {webhook-url: 'https://example.net'}")
	if _, err := Convert(dir); !strings.Contains(fmt.Sprint(err), "c.yaml:2: an earlier file") {
		t.Errorf("got %v", err)
	}
}

func TestAConfigIsFoundInKubernetesManifestsAndHelmValues(t *testing.T) {
	const endpoints = `{endpoints: [{name: a, url: "http://127.0.0.1"}]}`
	for _, text := range []string{
		"apiVersion: v1\nkind: Service\n---\napiVersion: v1\nkind: ConfigMap\ndata:\n  note: '['\n  config.yaml: |\n    " + endpoints,
		"apiVersion: v2\nkind: HelmRelease\nspec: {values: {config: " + endpoints + "}}",
		"image: {tag: v5}\nconfig: " + endpoints,
	} {
		convert(t, text).Says("1 converted, 0 left out")
	}
}

func TestWhatGatusAllowsBecomesTheNearestThatIsValidHere(t *testing.T) {
	out := convert(t, `
alerting:
  custom:
    url: http://127.0.0.1
    method: POST
    body: '{"text": "[ALERT_TRIGGERED_OR_RESOLVED]"}'
    headers: {Content-Type: application/json}
    placeholders: {ALERT_TRIGGERED_OR_RESOLVED: {TRIGGERED: "a\nb"}}
endpoints: [{name: a, url: "http://127.0.0.1", interval: 500ms, client: {timeout: 1h}, conditions: ["[BODY] != ", "[BODY] == [OK]"]}]`)
	loaded := out.Load()
	importertest.Equal(t, `{"text": "{{if .Resolved}}RESOLVED{{else}}a\nb{{end}}"}`, string(loaded.Channels[0].Body))
	importertest.Equal(t, span(time.Second), loaded.Services[0].Interval)
	importertest.Equal(t, []string{`[BODY] != ""`, `[BODY] == "[OK]"`}, loaded.Services[0].Conditions)
	importertest.Equal(t, span(10*time.Minute), loaded.Services[0].Timeout)
	out.Says(`"a"`, "500ms becomes 1s")
}

func TestANoteAboutManyEndpointsComesBeforeTheirNames(t *testing.T) {
	convert(t, "endpoints: [{name: a}, {name: b}, {name: c}, {name: d}, {name: e}]").Says("5 times: LEFT OUT", `(endpoint "a", "b", "c", "d", "e")`)
}

func TestOtherFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{"": "not a Gatus config", "kind: ConfigMap": "not a Gatus config", "- a": ":1: expected keys", "a: [": "not valid YAML"} {
		if _, err := Convert(importertest.File(t, "c.yaml", text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// valid checks the output as far as it can be without its variables.
func valid(t *testing.T, out importertest.Output) {
	_, err := config.Load(importertest.File(t, "tocsin.yaml", out.YAML))
	if faults, ok := errors.AsType[config.Faults](err); ok {
		if _, others := faults.SplitUnset(); len(others) > 0 {
			t.Errorf("%v\n%s", others, out.YAML)
		}
	} else if err != nil {
		t.Error(err)
	}
}

// Configs from other people's repositories are tried too where they lie beside the checkout.
func TestEveryEndpointIsConvertedOrNamed(t *testing.T) {
	paths, err := filepath.Glob("../../../../shared/cases/gatus/*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range append(paths, "testdata/everything.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			out := convertPath(t, path)
			valid(t, out)
			root, err := read(path)
			if err != nil {
				t.Fatal(err)
			}
			listed := 0
			for _, key := range []string{"endpoints", "external-endpoints"} {
				if list := yamltree.Find(root, key).Value; list != nil {
					listed += len(list.Content)
				}
			}
			converted := len(regexp.MustCompile(`(?m)^  - name:`).FindAllString(out.YAML, -1))
			named := len(regexp.MustCompile(`(?m)^endpoint .*: LEFT OUT`).FindAllString(out.Report, -1))
			importertest.Equal(t, listed, converted+named)
		})
	}
}

func FuzzConvert(f *testing.F) {
	everything, err := os.ReadFile("testdata/everything.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(everything))
	f.Add("endpoints: [{}, 1, {name: '', url: '${', headers: {'': '', 'a[0]': b, a.b: c}, alerts: [{}], maintenance-windows: [{}]}]\nexternal-endpoints: [{}]")
	f.Add("alerting: {slack: {overrides: [{}]}, custom: {url: '{{'}, '': {}}\nweb: {port: x}\nsecurity: {oidc: {client-id: a}}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "-file") {
			return // The output would name whatever file the fuzzer does.
		}
		if draft, err := Convert(importertest.File(t, "c.yaml", text)); err == nil {
			valid(t, importertest.Print(t, draft))
		}
	})
}
