package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// faultsOf returns the report, without the folder.
func faultsOf(t *testing.T, text string, variables env) string {
	t.Helper()
	_, err := loadText(t, text, variables)
	if err == nil {
		t.Fatalf("accepted:\n%s", text)
	}
	return regexp.MustCompile(`/\S*/(t\.yaml)`).ReplaceAllString(err.Error(), "$1")
}

func TestEveryMistakeIsReportedOnceAtItsLine(t *testing.T) {
	equal(t, `t.yaml:2: unknown key "chanels"; did you mean "channels"?
t.yaml:4: timeout: "5" is not a duration with its unit, such as 500ms, 30s, 5m, 12h or 14d
t.yaml:6: name: "API" is not a name: use 1 to 50 of a-z, 0-9, _ and -, starting with a letter or a digit
t.yaml:8: unknown key "followRedirects"; did you mean "follow-redirects"?
t.yaml:9: interval: must be at least 1s
t.yaml:12: alert.channels[1]: there is no channel "opps"; did you mean "ops"?
t.yaml:14: url: the variable HOST is not set
t.yaml:15: quorum: use 1 to 1, the number of the service's locations
t.yaml:16: the key "quorum" is already set on line 15
t.yaml:17: conditions: expected a list, as in [a, b], but found a single value
t.yaml:19: retention.batch-size: use a number from 1 to 5000`, faultsOf(t, `
chanels: {}
channels: {ops: {webhook: "http://127.0.0.1"}}
defaults: {timeout: 5}
services:
  - name: API
    url: http://127.0.0.1
    followRedirects: false
    interval: 10ms
    alert:
      channels: [ops,
        opps]
  - name: web
    url: ${HOST}
    quorum: 2
    quorum: 3
    conditions: "[STATUS] == 200"
retention:
  batch-size: 0
`, nil))
}

func TestAMistakeIsNamed(t *testing.T) {
	const a = "services:\n- name: a\n  url: http://127.0.0.1\n"
	const beat = "services:\n- name: a\n  heartbeat: "
	for _, c := range []struct{ text, want string }{
		{"- a", `:1: expected keys such as "services", but found a list`},
		{"zzzzzzzz: 1", `:1: unknown key "zzzzzzzz"; the nearest known key is`},
		{"services:\n  a: {url: x}", `:2: services: expected a list`},
		{"services:\n- http://127.0.0.1", `:2: services: expected an item with keys`},
		{"services:\n- url: http://127.0.0.1", ":2: name: this key is required"},
		{"services:\n- name: a", ":2: a service needs a url"},
		{a + "  conditions:\n  - [STATUS] == 200", ":5: not valid YAML: did not find expected key; put the condition in quotes"},
		{a + "  conditions:\n  - '[STATUS] == 200'\n  - '[STATSU] == 200'", ":6: conditions[1]:"},
		{a + "  headers: {A: ${B}}", "inside { } or [ ], put ${VAR} in quotes"},
		{a + "  public:\u00a0true\n  title: a", "no-break space"},
		{"defaults:\n  public:\u00a0true", ":2: expected keys with values, but found a single value; there is a no-break space"},
		{"```yaml\n" + a + "```", ":1: not valid YAML: found character that cannot start any token; take away"},
		{a + "\tpublic: true", "indent with spaces"},
		{a + "  title: Gr\xf6\xdfe", ":4: not UTF-8"},
		{a + "  body: {\"a\": 1}", ":4: body: expected text, but found keys with values; put text"},
		{a + "  body: ${a.b}", ":4: body: ${ starts a variable"},
		{a + "  body: ${A:-${B}}", ":4: body: a variable's default, or a file's path, cannot hold another"},
		{a + "  public: maybe", `:4: public: "maybe" is not true or false`},
		{a + "  title: \"a\\nb\"", ":4: title: has a line break"},
		{a + "  locations: [eu, eu]", `:4: locations[1]: this item is listed twice`},
		{a + "  renamed-from: a", ":4: renamed-from: this is the service's own name"},
		{a + "- {name: b, url: 'http://127.0.0.1', renamed-from: a}", `:4: renamed-from: the config still has a service "a"`},
		{a + "  renamed-from: c\n- {name: b, url: 'http://127.0.0.1', renamed-from: c}", "another service is also renamed from"},
		{a + "access: [{role: viewer}]", ":4: subjects: say whom the rule is for"},
		{a + "access: [{everyone: true, role: admin}]", `:4: role: "admin" is not a role`},
		{a + "  depends-on: [a]", ":4: depends-on[0]: a service cannot depend on itself"},
		{a + "  depends-on: [gone]", `:4: depends-on[0]: there is no service "gone"`},
		{a + "  depends-on: [b]\n- {name: b, url: 'http://127.0.0.1', depends-on: [a]}", ":4: depends-on: the dependencies form a circle: a -> b -> a"},
		{a + "  aliases: [x]\n- {name: b, url: 'http://127.0.0.1', aliases: [x]}", `:5: aliases[0]: another service also has the alias "x"`},
		{a + "  tls: {ca: missing.pem}", ":4: tls.ca: neither PEM text nor a file that can be read (no such file"},
		{a + "  heartbeat: {every: 1h, token: t}", ":4: heartbeat: a service has a url or a heartbeat, not both"},
		{a + "defaults: {alert: {channels: [gone]}}", `:2: alert.channels[0]: there is no channel "gone" (from the defaults at t.yaml:4)`},
		{a + "defaults: {name: b}", ":4: name: this identifies one service"},
		{beat + "{every: 1h}", ":3: heartbeat.token: this key is required"},
		{beat + "{every: 1h, cron: '@daily', token: t}", ":3: heartbeat.cron: a heartbeat has every or cron"},
		{beat + "{token: t}\n- {name: b, heartbeat: {token: t}}", ":4: heartbeat.token: another service has the same token"},
		{"channels:\n  ops:\n    slack: https://127.0.0.1\n    priority: 1", ":4: priority: a slack channel does not take this key"},
		{"maintenance:\n- {cron: '0 0 30 2 *', duration: 1h}", `:2: cron: "0 0 30 2 *" never happens`},
		{"maintenance:\n- {cron: '@daily', duration: 1h, timezone: Berlin}", `:2: timezone: "Berlin" is not a time zone`},
		{"maintenance:\n- {start: 01/02/2027, duration: 1h}", `:2: start: "01/02/2027" is not a time`},
		{"maintenance:\n- {cron: '@daily'}", ":2: duration: this key is required"},
		{a + "  group: core\nmaintenance:\n- {cron: '@daily', duration: 1h, groups: [Core]}", `:6: groups[0]: no service is in the group "Core"; did you mean "core"?`},
		{"listen: 8080", ":1: listen: write a host and a port"},
		{"database: mysql://127.0.0.1", ":1: database: write the path"},
		{"external-url: example.org", ":1: external-url: not a URL"},
		{"network: {allow: [10.0.0.0/33]}", ":1: network.allow: \"10.0.0.0/33\" is not an address or a range"},
		{"connectivity: ['127.0.0.1:53']", ":1: connectivity[0]: the URL must start with"},
		{"auth:\n  issuer: https://127.0.0.1", ":2: auth.issuer: also set audience"},
		{"auth:\n  scope-claim: roles", ":2: auth.scope-claim: this needs audience"},
		{"auth:\n  trust-email: true", ":2: auth.trust-email: this needs issuer"},
		{"retention: {days: 0}", ":1: retention.days: use a number from 1"},
		{"metrics: true\nalerting: {}", `:2: "alerting" is a key of a Gatus config`},
		{"services: []\nalerting: {}", `:2: unknown key "alerting"`},
		{"ui: {}\nendpoints:\n- name: a", `:2: "endpoints" is a key of a Gatus config; convert it with: tocsin import gatus t.yaml`},
		{`{"version": "1.23.16", "monitorList": []}`, "convert it with: tocsin import kuma t.yaml"},
	} {
		t.Run(c.want, func(t *testing.T) {
			if got := faultsOf(t, c.text, nil); !strings.Contains(got, c.want) {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestServicesWithAliasesMayShareAToken(t *testing.T) {
	mustLoad(t, "services:\n- {name: a, heartbeat: {token: t}, aliases: [_a]}\n- {name: b, heartbeat: {token: t}, aliases: [_b]}", nil)
}

func TestNoFaultQuotesASecret(t *testing.T) {
	const a = "services:\n- name: a\n  url: http://127.0.0.1\n"
	variables := env{"S": "hunter2", "LONG": strings.Repeat("hunter2\"é", 30)}
	for _, text := range []string{
		"services:\n- {name: a, url: 'htp://u:hunter2@h'}",
		"services:\n- {name: a, url: 'http://u:hunter2/@h'}",
		"services:\n- name: ${LONG}\n  url: ${S}",
		a + "  headers: Bearer hunter2",
		a + "  headers: {A: \"hunter2\\nb\"}",
		a + "  headers:\n    A: *hunter2",
		a + "  headers:\n    A: !hunter2",
		a + "  headers:\n    A: &hunter2",
		a + "  headers:\n    A: !!int hunter2\n  public: 2",
		a + "  headers:\n    A: hunter2: x",
		a + "  interval: ${S}",
		a + "  conditions: ['[STATUS] == ${S}', '${LONG}']",
		a + "  tls: {key: hunter2}",
		a + "  proxy: u:hunter2@h",
		a + "defaults: {conditions: ['[STATUS] == ${S}']}",
		"services:\n- {name: a, heartbeat: {token:hunter2}}",
		"services:\n- {name: a, heartbeat: {token: hunter2}}\n- {name: b, heartbeat: {token: hunter2}}",
		"channels: {ops: 'https://127.0.0.1/hunter2'}",
		"channels: {ops: {slack: hunter2}}",
		"channels: {ops: {smtp: 'smtp://u:hunter2#@h', from: a@example.org, to: a@example.org}}",
		"broker: {url: 'amqp://u:hunter2%@h'}",
		"database: mysql://u:hunter2@h",
		"connectivity: ['nope://u:hunter2@h', 'nope://u:hunter2@h']",
	} {
		if got := faultsOf(t, text, variables); strings.Contains(got, "hunter") {
			t.Errorf("%s\ngives %s", text, got)
		}
	}
}

func TestUnsetVariablesCauseNoOtherFault(t *testing.T) {
	_, err := loadText(t, everyKey+"x-a: 1\n", nil)
	faults, _ := errors.AsType[Faults](err)
	variables, others := faults.SplitUnset()
	equal(t, []string{"HOOK_SECRET", "JWT_SECRET", "PING", "SLACK_WEBHOOK"}, variables)
	equal(t, Faults{}, others)

	_, err = loadText(t, `
services:
  - {name: "${N}", url: "${U}", conditions: ["[STATUS] == ${C}"], tls: {cert: "${C}", key: "${K}"}}
  - {name: b, heartbeat: {every: "${E}", grace: 1m, token: t}}
maintenance: [{start: "${S}", duration: "${D}"}]
retention: {days: "${D}"}
`, nil)
	faults, _ = errors.AsType[Faults](err)
	_, others = faults.SplitUnset()
	equal(t, Faults{}, others)
}

func TestLimitsRefuseWhatWouldExhaustMemory(t *testing.T) {
	bomb := "x-0: &x0 {a: 1}\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &x%[1]d {<<: [*x%d, *x%[2]d]}\n", i+1, i)
	}
	for want, text := range map[string]string{
		"with its aliases written out": bomb + "defaults: *x40",
		"aliases written out, the":     "x-a: &a " + strings.Repeat("a", 1<<20) + "\nconnectivity: [" + strings.Repeat("*a,", 200) + "]",
		"inside its own anchor":        "defaults: &a {<<: *a}",
		"depth of 32":                  "x-a: " + strings.Repeat("[", 100_000),
		"limit of 16 MiB":              strings.Repeat("#", yamltree.MaxBytes+1),
		"and 500 more":                 "services:\n" + strings.Repeat("- a\n", 1500),
	} {
		if got := faultsOf(t, text, nil); !strings.Contains(got, want) {
			t.Errorf("want %q, got %.200s", want, got)
		}
	}
	dir := t.TempDir()
	if err := os.Symlink(dir, dir+"/loop"); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir); !strings.Contains(fmt.Sprint(err), "nested more than 8 deep") {
		t.Errorf("a folder that links to itself gives %v", err)
	}
}

func TestTheSharedChecksReadNoFileAndExpandNothing(t *testing.T) {
	t.Setenv("U", "http://127.0.0.1")
	catalog := &monitor.Catalog{Services: map[string]*monitor.Service{
		"old":    {Name: "old", Meta: monitor.Meta{Archived: true}, Aliases: []string{"x"}},
		"parent": {Name: "parent", DependsOn: []string{"a"}},
		"a":      {Name: "a", Aliases: []string{"x"}},
	}}
	var keys []string
	for _, problem := range CheckService(&monitor.Service{
		Name: "a", URL: "${U}", TLS: &monitor.TLS{CA: write(t, t.TempDir()+"/ca.pem", certificate())},
		DependsOn: []string{"old", "parent", "parents"}, Aliases: []string{"x"},
	}, catalog) {
		keys = append(keys, problem.Key)
		if strings.Contains(problem.Message, "did you mean") {
			t.Errorf("%q may name a service that the caller cannot see", problem)
		}
	}
	equal(t, []string{"tls.ca", "url", "depends-on[0]", "depends-on[2]", "depends-on"}, keys)
}
