package web_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/plan"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// things makes what one request of the table is about, each kind once.
type things struct {
	*site
	db    *sql.DB
	route string
	made  map[string]string
	// kept has what was made for each route.
	kept map[string]map[string]string
}

var freeNames atomic.Int64

func (x things) fill(text string) string { return os.Expand(text, x.one) }

// path fills in a route's parameters.
func (x things) path() string {
	_, path, _ := strings.Cut(strings.TrimSuffix(x.route, "{$}"), " ")
	parts := strings.Split(path, "/")
	for i, part := range parts {
		if strings.HasPrefix(part, "{") {
			parts[i] = x.one(parts[i-1])
		}
	}
	return strings.Join(parts, "/")
}

func (x things) one(kind string) string {
	if x.made[kind] == "" {
		x.made[kind] = x.make(kind, fmt.Sprint("n", freeNames.Add(1)))
	}
	return x.made[kind]
}

// create sends a body to a route under /api/v1 as an admin, and returns the new thing's id.
func (x things) create(request, body string) string {
	method, route, _ := strings.Cut(request, " ")
	a := x.stranger().send(method, x.fill(route), x.fill(body), "Authorization", "Bearer "+x.token)
	var envelope struct{ Data struct{ ID string } }
	if err := json.Unmarshal([]byte(a.text), &envelope); err != nil || a.StatusCode >= 300 {
		x.t.Fatalf("%s, for %s: %d %s", request, x.route, a.StatusCode, a.text)
	}
	return envelope.Data.ID
}

func (x things) make(kind, name string) string {
	const service = monitoring + "/services/$services"
	named := `{"name": "` + name + `", `
	switch kind {
	case "new":
		return name
	case "tomorrow":
		return time.Now().UTC().Add(monitor.Day).Format("2006-01-02T15:04")
	case "later":
		return time.Now().UTC().Add(2 * monitor.Day).Format("2006-01-02T15:04")
	case "plan":
		return string(must(json.Marshal(plan.Request{})))
	case "services":
		return x.service(name)
	case "members":
		x.create("PUT"+service+"/members/"+name, `{"role": "viewer"}`)
		return name
	case "incidents":
		x.record(x.one("services"), monitor.Down, "refused", 3)
		return path.Base(x.incident(x.one("services")))
	case "notes":
		return x.create("POST"+service+"/incidents/$incidents/notes", `{"text": "by an admin"}`)
	case "deliveries", "parked":
		return x.parkedDelivery()
	case "corrections":
		return x.create("POST"+service+"/corrections", `{"from": "2026-02-01T00:00:00Z", "to": "2026-02-01T01:00:00Z", "reason": "planned"}`)
	case "silences":
		return x.create("POST"+monitoring+"/silences", `{"service": "$services", "duration": "1h"}`)
	case "deploys":
		return x.create("POST"+monitoring+"/deploys", `{"services": ["$services"]}`)
	case "maintenance":
		return x.create("POST"+monitoring+"/maintenance", named+strings.Replace(windowKeys, "2h", "3h", 1)+`}`)
	case "channels":
		return x.create("POST"+monitoring+"/channels", named+`"webhook": "`+x.target+`"}`)
	case "routes":
		return x.create("POST"+monitoring+"/routes", named+routeKeys+`}`)
	case "rotations":
		return x.create("POST"+monitoring+"/rotations", named+rotationKeys+`}`)
	case "overrides":
		return x.create("POST"+monitoring+"/rotations/$rotations/overrides", `{"member": "$channels", "from": "$tomorrow:00Z", "until": "$later:00Z"}`)
	case "status-pages":
		return x.create("POST"+monitoring+"/status-pages", named+`"title": "A page"}`)
	case "subscribers":
		return x.subscriber()
	case "written-incidents":
		return x.create("POST"+monitoring+"/written-incidents", `{"title": "Slow", "impact": "none", "services": ["$services"], "status": "resolved", "text": "It was."}`)
	case "updates":
		return "1"
	case "rules", "access":
		return x.create("POST"+ofAccess+"/rules", named+ruleKeys+`}`)
	default:
		return x.credential(kind, name)
	}
}

func (x things) credential(kind, name string) string {
	ctx := x.t.Context()
	switch kind {
	case "accounts", "subjects":
		x.create("POST"+ofAccess+"/accounts", `{"subject": "`+name+`"}`)
		return name
	case "removed":
		session := store.Ticket{Digest: name, Kind: store.SessionTicket, Subject: name, ExpiresAt: time.Now().Add(time.Hour)}
		x.check(x.store.SignInFromProvider(ctx, store.Account{Subject: name, ProviderID: "https://id.example.org " + name}, session))
		x.create("DELETE"+ofAccess+"/accounts/"+name, "")
		return name
	case "links":
		invited := x.one("accounts")
		links := must(x.store.Links(ctx))
		return links[slices.IndexFunc(links, func(link store.Ticket) bool { return link.Subject == invited })].Digest
	case "tokens", "issued":
		return x.create("POST"+ofAccess+"/tokens", `{"subject": "$accounts", "ttl": "1m"}`)
	case "agent-tokens":
		return x.create("POST"+ofAccess+"/agent-tokens", `{"location": "afar"}`)
	default:
		x.t.Fatalf("%s: the test cannot make one of %q", x.route, kind)
		return ""
	}
}

// service makes one in the state that the route needs.
func (x things) service(name string) string {
	svc := monitor.Service{Name: name, Group: "Shop", Public: strings.Contains(x.route, "/written-incident"), Paused: strings.HasSuffix(x.route, "/resume")}
	if strings.Contains(x.route, "/deliveries/") || strings.Contains(x.route, "/parked/") {
		svc.Alert.Channels = []string{"deleted"}
	}
	x.add(svc)
	x.check(x.store.ChangeMember(x.t.Context(), name, store.Member{Subject: "by-membership", Role: monitor.Responder}, func(int, int) error { return nil }))
	if strings.HasSuffix(x.route, "/restore") {
		x.check(x.store.ArchiveService(x.t.Context(), monitor.Actor{}, name, store.AnyVersion))
	}
	return name
}

func (x things) parkedDelivery() (id string) {
	x.one("incidents")
	x.check(x.store.ReviewNotices(x.t.Context()))
	testkit.Eventually(x.t, "the alert is parked", func() bool {
		for _, d := range must(x.store.Deliveries(x.t.Context(), x.one("services"), 0, 10)) {
			if d.State == monitor.DeliveryParked {
				id = fmt.Sprint(d.ID)
			}
		}
		return id != ""
	})
	return id
}

func (x things) subscriber() string {
	page := x.one("status-pages")
	x.check(x.store.Subscribe(x.t.Context(), page, inSecrets+"@example.org", page))
	id := storetest.Number(x.t, x.db, `SELECT max(id) FROM subscribers`)
	x.check(x.store.Confirm(x.t.Context(), page, id))
	return fmt.Sprint(id)
}
