package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// target is a made-up service, and what has happened to it.
type target struct {
	name, title, group string
	public             bool
	usual              time.Duration
	// slowFor is how long it has been too slow.
	slowFor time.Duration
	// outages are oldest first.
	outages []outage
}

// outage is still going on if it has no length.
type outage struct {
	ago, length time.Duration
	note        string
}

type scene []target

const (
	ms, minute, hour, day = time.Millisecond, time.Minute, time.Hour, monitor.Day

	slow = 840 * ms
)

func shop() scene {
	return scene{
		{name: "www", title: "Storefront", group: "Shop", public: true, usual: 86 * ms, outages: []outage{{ago: 61 * day, length: 6 * minute}}},
		{name: "api", title: "Public API", group: "Shop", public: true, usual: 48 * ms, outages: []outage{
			{ago: 38 * day, length: 52 * minute},
			{9 * hour, 17 * minute, "A release ran out of database connections, and was rolled back."},
		}},
		{name: "checkout", title: "Checkout", group: "Shop", public: true, usual: 132 * ms, outages: []outage{
			{ago: 17 * day, length: 9 * minute},
			{ago: 8 * minute, note: "Card payments fail. We are moving to the standby database."},
		}},
		{name: "search", title: "Search", group: "Shop", public: true, usual: 210 * ms, slowFor: 13 * minute},
		{name: "images", title: "Product images", group: "Shop", usual: 24 * ms},
		{name: "accounts", title: "Customer accounts", group: "Shop", usual: 64 * ms},
		{name: "gateway", title: "Gateway", group: "Platform", usual: 6 * ms},
		{name: "orders", title: "Order queue", group: "Platform", usual: 14 * ms, outages: []outage{{ago: 27 * minute, length: 3 * minute}}},
		{name: "mail", title: "Mail relay", group: "Platform", usual: 71 * ms},
		{name: "files", title: "Object storage", group: "Platform", usual: 33 * ms},
		{name: "sso", title: "Single sign-on", group: "Platform", usual: 57 * ms},
		{name: "git", title: "Git", group: "Office", usual: 92 * ms},
		{name: "ci", title: "Build server", group: "Office", usual: 148 * ms, outages: []outage{{ago: 5 * hour, length: 41 * minute}}},
		{name: "wiki", title: "Wiki", group: "Office", usual: 118 * ms},
	}
}

// service reaches its target through the scene as a proxy, so that it has a host
// name to show and still no packet leaves loopback.
func (t *target) service(proxy string) *monitor.Service {
	return &monitor.Service{
		Name: t.name, Title: t.title, Group: t.group, Public: t.public, URL: secret.URL("http://" + t.name + ".shop.test/health"), Proxy: secret.URL(proxy),
		Conditions: []string{"[STATUS] == 200", "[BODY].db == UP"}, Warn: []string{"[RESPONSE_TIME] < 500"},
		Alert: monitor.Alert{Channels: []string{"on-call"}}, Meta: monitor.Meta{Source: monitor.FromAPI},
	}
}

func (t *target) wasDown(ago time.Duration) bool {
	for _, o := range t.outages {
		if ago <= o.ago && (o.length == 0 || ago > o.ago-o.length) {
			return true
		}
	}
	return false
}

// ServeHTTP answers each check as its target would now, and accepts any alert.
func (s scene) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for _, t := range s {
		if !strings.HasPrefix(r.Host, t.name+".") {
			continue
		}
		db, took := "UP", t.usual
		if t.slowFor > 0 {
			took = slow
		}
		time.Sleep(took)
		if t.wasDown(0) {
			db = "DOWN"
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, `{"db":%q}`, db)
	}
}
