package cli_test

import (
	"strings"
	"testing"
)

const onCallConfig = `channels: {ann: {webhook: "http://127.0.0.1:1"}, bob: {webhook: "http://127.0.0.1:1"}, chat: {webhook: "http://127.0.0.1:1"}}
services: [{name: api, url: "http://127.0.0.1:1", labels: {tier: 1}}]
rotations:
  primary: {members: [ann, bob], start: 2027-01-04 09:00, shift: 7d, timezone: Europe/Berlin}
routes:
  - name: page
    match: {labels: {tier: "1"}}
    steps: [{to: [primary]}, {after: 10m, to: [primary]}]
  - name: warnings
    events: [Degraded]
    hours: {days: [Mon, tue], from: 9:00, to: "18:00", timezone: Europe/Berlin}
    steps: [{to: [chat]}]
`

func TestExplainSaysWhoWouldBeToldAndWhen(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "tocsin.yaml", onCallConfig)
	says(t, 0, "validate --strict")
	says(t, 0, "explain api --at 2027-01-11T08:55 --timezone Europe/Berlin",
		"at once  ", "ann (on call in primary)  route page, step 1", "after 10m  ", "bob (on call in primary)  route page, step 2",
		"degraded  Mon 2027-01-11 09:00:00 CET  chat")
	put(t, "tocsin.yaml", strings.Replace(onCallConfig, "    match:", "    repeat-every: 5m\n    match:", 1))
	says(t, 0, "explain api", "step 1, again every 10m")
	says(t, 2, "explain apj", `did you mean "api"?`)
}

func TestValidateNamesTheLineOfARouteThatCouldTellNobody(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		old, replacement string
		status           int
		text             string
	}{
		{"to: [chat]", "to: [chatt]", 1, `tocsin.yaml:12: steps[0].to[0]: there is no channel or rotation "chatt"; did you mean "chat"?`},
		{"[ann, bob]", "[ann, primary]", 1, "tocsin.yaml:4: members[1]: primary is a rotation"},
		{"{to: [primary]},", "{after: 1h, to: [primary]},", 1, "tocsin.yaml:8: steps[1].after: this counts from the announcement"},
		{"from: 9:00", "from: 25:00", 1, "tocsin.yaml:11: hours.from:"},
		{`tier: "1"`, `tier: "2"`, 0, "warning: tocsin.yaml:7: match: this matches no service"},
		{"events: [Degraded]", "events: [degraded]\n    repeat-every: 5m", 0, "warning: tocsin.yaml:11: repeat-every: without down in events"},
		{"    match: {labels", "    events: [maintenance]\n    match: {labels", 0, "warning: tocsin.yaml:9: steps: without down or degraded in events, only the first step"},
		{"    match: {labels", "    hours: {from: '08:00', to: '20:00'}\n    match: {labels", 0, "warning: tocsin.yaml:7: hours: outside its routes' hours nobody is told that api is down"},
	} {
		put(t, "tocsin.yaml", strings.Replace(onCallConfig, c.old, c.replacement, 1))
		says(t, c.status, "validate", c.text)
	}
}
