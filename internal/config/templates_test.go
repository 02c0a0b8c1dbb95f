package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/secret"
)

func TestTemplatesMergeAfterTheDefaultsInOrderAndBeforeTheService(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/a.yaml", `
services:
- {name: both, url: 'https://127.0.0.1', use: [first, second], headers: {Own: service}, title: service}
- {name: reversed, url: 'https://127.0.0.1', use: [second, first]}
- {name: plain, url: 'https://127.0.0.1'}
- {name: port, url: 'tcp://127.0.0.1:5', use: [second]}
`)
	write(t, dir+"/z/templates.yaml", `
defaults: {interval: 1m, timeout: 1s, group: defaults, headers: {Own: defaults, Kept: defaults}, alert: {after-successes: 4}}
templates:
  base: {timeout: 2s, interval: 2m}
  first: {use: [base], interval: 3m, title: first, headers: {own: first}, alert: {after-failures: 7}}
  second: {interval: 4m, headers: {More: '${file:more}'}}
`)
	write(t, dir+"/z/more", "second\n")
	cfg, err := Load(dir)
	must(t, err)
	both, reversed, plain, port := cfg.Services[0], cfg.Services[1], cfg.Services[2], cfg.Services[3]
	equal(t, []any{duration(4 * time.Minute), duration(2 * time.Second), "defaults", "service", 7, 4},
		[]any{both.Interval, both.Timeout, both.Group, both.Title, both.Alert.AfterFailures, both.Alert.AfterSuccesses})
	equal(t, secret.Headers{"Own": "service", "Kept": "defaults", "More": "second"}, both.Headers)
	equal(t, duration(3*time.Minute), reversed.Interval)
	equal(t, secret.Headers{"Own": "defaults", "Kept": "defaults"}, plain.Headers)
	equal(t, []any{duration(time.Minute), duration(4 * time.Minute), 0}, []any{plain.Interval, port.Interval, len(port.Headers)})
}

func TestAMistakeAboutTemplatesIsReportedOnceAtItsLine(t *testing.T) {
	const services = "services:\n- {name: a, url: 'https://127.0.0.1', use: [web]}\n- {name: b, url: 'https://127.0.0.1', use: [web]}\n"
	for text, want := range map[string]string{
		"templates:\n  web:\n    use: [wbe]\n":                      `t.yaml:3: use[0]: there is no template "wbe"; did you mean "web"?`,
		"templates:\n  web:\n    use: [web]\n":                      `t.yaml:3: use[0]: the templates form a circle: web -> web`,
		"templates:\n  web: {use: [x]}\n  x: {use: [web]}\n":        `t.yaml:3: use[0]: the templates form a circle: web -> x -> web`,
		"templates:\n  web:\n    name: c\n":                         `t.yaml:3: name: this identifies one service, so it cannot stand in a template`,
		"templates:\n  web:\n  unused:\n    intervl: 5s\n":          `t.yaml:4: unknown key "intervl"; did you mean "interval"?`,
		"templates: {web: {}}\ndefaults:\n  use: [web]\n":           `t.yaml:3: use: the defaults come before every template, so they cannot use one`,
		"templates: {web: {}}\n---\ntemplates:\n  web: {slo: 99}\n": `t.yaml:4: the template at t.yaml:1 is already named "web"`,
	} {
		equal(t, want, faultsOf(t, text+services, nil))
	}
	equal(t, "t.yaml:4: interval: must be at least 1s (from the template web at t.yaml:2)",
		faultsOf(t, "templates:\n  web: {interval: 1ms}\nservices:\n- {name: a, url: 'https://127.0.0.1', use: [web]}", nil))
	equal(t, `t.yaml:4: use[0]: there is no template "web"`, faultsOf(t, "services:\n- name: a\n  url: https://127.0.0.1\n  use: [web]\n", nil))
}

func TestTemplatesThatDoubleAtEachLevelAreRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("templates:\n  t64: {}\n")
	for i := range 64 {
		fmt.Fprintf(&text, "  t%d: {use: [t%d, t%[2]d]}\n", i, i+1)
	}
	if got := faultsOf(t, text.String(), nil); !strings.Contains(got, "more than 100 templates") {
		t.Error(got)
	}
}
