package kuma

import (
	"testing"

	"github.com/tocsin/tocsin/internal/importer/importertest"
)

const report = `{"release": "2.10", "title": "Caf\u00e9", "load": 0.50, "parts": [
	{"id": "db", "ok": true, "lag": 3}, {"id": "mail", "ok": false, "lag": 70, "my-zone": "eu"}]}`

func TestAQueryWithAFilterKeepsItsVerdict(t *testing.T) {
	for _, c := range [][4]string{
		{"parts[id='db'].ok", "==", "true", "false"},
		{`$.parts[id="mail" and lag > 5][0].lag`, ">=", "70", "71"},
		{"parts[`my-zone` != 'us'].id", "==", "mail", "db"},
		{"parts[id='none' or lag<5].id", "contains", "d", "m"},
		{"$count(parts[ok=false])", "==", "1", "0"},
		{"parts[-1].id", "!=", "db", "mail"},
		{"release", "==", "2.10", "2.1"},
		{"load", "==", "0.5", "0.6"},
	} {
		for expected, want := range map[string]bool{c[2]: true, c[3]: false} {
			passes := compile(t, row{"type": "json-query", "jsonPath": c[0], "jsonPathOperator": c[1], "expectedValue": expected})
			if passes(200, report) != want {
				t.Errorf("%s %s %s should give %t", c[0], c[1], expected, want)
			}
		}
	}
}

func TestAKeywordIsLookedForInJSONAsKumaWroteIt(t *testing.T) {
	for keyword, want := range map[string]bool{`"ok":false`: true, `"ok": false`: false, "Café": true, `0.5,`: true, "0.50": false} {
		if compile(t, row{"type": "keyword", "keyword": keyword})(200, report) != want {
			t.Errorf("%s should give %t", keyword, want)
		}
	}
}

func TestAMonitorThatLosesAConditionIsPaused(t *testing.T) {
	const either = `[{"type":"expression","operator":"equals","value":"a"},{"type":"expression","operator":"equals","value":"b","andOr":"or"}]`
	for _, m := range []row{
		{"type": "json-query", "jsonPath": "$sum(parts.lag)"},
		{"type": "json-query", "jsonPath": "parts[ok=true][1].id"},
		{"type": "json-query", "jsonPath": "load", "jsonPathOperator": "<", "expectedValue": "low"},
		{"type": "dns", "hostname": "example.org", "dns_resolve_server": "127.0.0.1", "conditions": either},
	} {
		m["id"], m["name"], m["url"] = 1, "a", "http://127.0.0.1"
		out := backup(t, []row{m})
		out.Says(`"a"`, "PAUSED")
		importertest.Equal(t, true, out.Load().Services[0].Paused)
	}
}

func TestAMonitorConnectsAsKumaDid(t *testing.T) {
	services := backup(t, []row{
		{"id": 1, "name": "a", "type": "http", "url": "https://[::1]", "headers": `{"host": "shop.test:8443", "accept": "a/b"}`, "ipFamily": "ipv6"},
		{"id": 2, "name": "b", "type": "http", "url": "https://localhost", "headers": `{"Host": "127.0.0.1"}`},
	}).Load().Services
	importertest.Equal(t, []any{"shop.test", 6, "a/b", true}, []any{services[0].TLS.ServerName, services[0].IP, services[0].Headers["accept"], services[1].TLS == nil})
}
