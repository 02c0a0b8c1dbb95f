package gatus

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/monitor"
)

func TestASuiteBecomesAFlow(t *testing.T) {
	t.Setenv("KEY", "s3cret")
	out := convert(t, `
alerting: {slack: {webhook-url: "https://example.org/hook"}}
suites:
  - name: Item life
    group: shop
    context: {base: "https://example.org", item: {price: 19}}
    endpoints:
      - name: create
        url: "[CONTEXT].base/items"
        method: POST
        body: '{"price": [CONTEXT].item.price}'
        headers: {X-Key: "${KEY}"}
        client: {insecure: true, timeout: 30s}
        conditions: ["[STATUS] == 201", "[BODY].price == [CONTEXT].item.price"]
        store: {item.id: "[BODY].id"}
        alerts: [{type: slack, failure-threshold: 1}]
      - name: delete
        url: https://admin.example.org/items/[CONTEXT].item.id
        client: {insecure: true, ignore-redirect: true}
        conditions: ["[BODY].id == [CONTEXT].item.id"]
        always-run: true
`)
	importertest.Equal(t, []*monitor.Service{{
		Name: "item-life", Title: "Item life", Group: "shop", URL: "https://example.org", TLS: &monitor.TLS{Insecure: true},
		Interval: span(10 * time.Minute), Timeout: span(40 * time.Second), Public: true, Alert: monitor.Alert{Channels: []string{"slack"}, AfterFailures: 1},
		Steps: []monitor.Step{
			{
				Name: "create", URL: "/items", Method: "POST", Body: `{"price": 19}`, Headers: map[string]string{"User-Agent": "Gatus/1.0", "X-Key": "s3cret"},
				Conditions: []string{"[STATUS] == 201", "[BODY].price == 19"}, Store: map[string]string{"item_id": "[BODY].id"},
			},
			{
				Name: "delete", URL: "https://admin.example.org/items/[STORE].item_id", Headers: map[string]string{"User-Agent": "Gatus/1.0"},
				FollowRedirects: new(false), Conditions: []string{"[BODY].id == [STORE].item_id"}, Always: true,
			},
		},
	}}, out.Load().Services)
}

func TestASuiteThatLosesSomethingIsPaused(t *testing.T) {
	for second, note := range map[string]string{
		`{name: b, url: "tcp://127.0.0.1:1", conditions: ["[CONNECTED] == true"]}`:                      "only HTTP steps",
		`{name: b, url: "http://127.0.0.1", conditions: ["[STATSU] == 200"]}`:                           "dropped from conditions",
		`{name: b, url: "http://127.0.0.1", conditions: ["[STATUS] == 200"], client: {insecure: true}}`: "other client settings",
	} {
		out := convert(t, `suites: [{name: s, endpoints: [{name: a, url: "http://127.0.0.1", conditions: ["[STATUS] == 200"]}, `+second+`]}]`)
		out.Says(`suite "s"`, "PAUSED", note)
		importertest.Equal(t, true, out.Load().Services[0].Paused)
	}
}

func TestWhatIsNotThereKeepsItsVerdict(t *testing.T) {
	services := convert(t, `endpoints:
  - {name: a, url: "http://127.0.0.1", conditions: ["[STATUS] == 200", "[BODY].health != sick", "len([BODY].errors) != 1"]}
  - {name: b, url: 127.0.0.1, dns: {query-name: gone.test, query-type: A}, conditions: ["[BODY] == "]}
  - {name: c, url: "icmp://localhost", client: {network: ip6}, conditions: ["[CONNECTED] == true"]}
`).Load().Services
	importertest.Equal(t, []string{"[STATUS] == 200", "[BODY].health? != sick", "len([BODY].errors?) != 1"}, services[0].Conditions)
	importertest.Equal(t, []string{"has([BODY]) == false"}, services[1].Conditions)
	importertest.Equal(t, 6, services[2].IP)
}
