package replay_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/testkit"
	"github.com/tocsin/tocsin/internal/testkit/e2e/harness"
)

var lifeSeed = flag.Uint64("life-seed", 1, "the seed of the server's random life")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// team is a group of services to which things happen one at a time. Each step waits until the server has
// drawn all its conclusions, so that no outcome hangs on which of two transactions commits first.
type team struct {
	t      *testing.T
	random *rand.Rand
	name   string
	store  *store.Store
	server string
	// probed is checked by the server each second. Nothing holds it back, so it need not keep in step.
	probed *harness.Target

	failing map[string]bool
	// lift ends the silence or the window that is in force, and is nil if there is none.
	lift    func()
	windows int
}

// members are checked from afar or are jobs, so that the test says when they report.
var members = []string{"db", "api", "web", "job"}

func (m *team) service(member string) string { return m.name + "-" + member }

func (m *team) services() string {
	pick := func(options ...string) string { return options[m.random.IntN(len(options))] }
	alert := func() string {
		return fmt.Sprintf("alert: {channels: [%s], after-successes: %s, %s}", pick("ops", "ops", "ops, chat", ""), pick("1", "1", "2"),
			pick("after-failures: 1", "after-failures: 1", "after-failures: 2", "after-failures: 2, out-of: 4"))
	}
	var text strings.Builder
	for i, member := range members {
		target := "url: 'http://127.0.0.1:1', interval: 1h, locations: [afar]"
		if member == "job" {
			target = "interval: 1h, heartbeat: {every: 1h, token: token-of-" + m.service(member) + "-0123456789}"
		}
		if i > 0 {
			target += ", depends-on: [" + m.service(members[m.random.IntN(i)]) + "]"
		}
		fmt.Fprintf(&text, "  - {name: %s, group: %s, labels: {tier: %s}, %s, %s}\n", m.service(member), m.name, pick("gold", "none"), target, alert())
	}
	fmt.Fprintf(&text, "  - {name: %s, url: '%s', interval: 1s, timeout: 30s, alert: {channels: [ops], after-failures: %s, after-successes: 1}}\n",
		m.service("probed"), m.probed.URL, pick("1", "2"))
	return text.String()
}

func (m *team) live(steps int) {
	for range steps {
		member := members[m.random.IntN(len(members))]
		switch n := m.random.IntN(40); {
		case n < 4 && m.lift != nil:
			m.lift()
			m.lift = nil
		case n < 4:
			m.hold(member)
		case n < 5:
			m.acknowledge(member)
		case n < 22:
			m.failing[member] = !m.failing[member]
			m.report(member)
		default:
			m.report(member)
		}
		m.settle()
	}
}

// flap has the probed target fail and work in turn, for so many checks each.
func (m *team) flap(checks ...int) {
	for i, n := range checks {
		m.probed.Set([]harness.Behaviour{harness.Fails, harness.Works}[i%2])
		enough := m.probed.Requests() + n
		testkit.Eventually(m.t, m.name+"'s target is checked", func() bool { return m.probed.Requests() >= enough })
	}
}

func (m *team) report(member string) {
	ctx, name := m.t.Context(), m.service(member)
	if member != "job" {
		r := monitor.Result{Service: name, Location: "afar", Status: monitor.Up, CheckedAt: must(m.store.Now(ctx))}
		if m.failing[member] {
			r.Status = monitor.Down
		}
		must(m.store.Record(ctx, store.Batch{Results: []monitor.Result{r}}))
		return
	}
	checkedAt := func() time.Time { return must(m.store.States(ctx, name))[name].CheckedAt }
	address, last := m.server+"/ping/token-of-"+name+"-0123456789", checkedAt()
	if m.failing[member] {
		address += "/fail"
	}
	reply := must(http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil)))) //nolint:bodyclose // The next line does.
	must(0, reply.Body.Close())
	if reply.StatusCode != http.StatusOK {
		m.t.Errorf("%s: %s", address, reply.Status)
		return
	}
	testkit.Eventually(m.t, name+"'s ping is stored", func() bool { return checkedAt().After(last) })
}

func (m *team) hold(member string) {
	ctx, now := m.t.Context(), must(m.store.Now(m.t.Context()))
	// A job that fails in a window is asked again at a time of the server's choosing.
	if member != "job" && m.random.IntN(2) == 0 {
		m.windows++
		name := fmt.Sprint(m.name, "-", m.windows)
		must(0, m.store.CreateWindow(ctx, monitor.Actor{}, &monitor.Window{
			Name: name, Services: []string{m.service(member)}, Start: now.Add(-time.Minute), Duration: monitor.Duration(time.Hour), Meta: monitor.Meta{Source: monitor.FromAPI},
		}))
		m.lift = func() { must(0, m.store.DeleteWindow(ctx, monitor.Actor{}, name, store.AnyVersion)) }
		return
	}
	silence := []monitor.Silence{{Service: m.service(member)}, {Group: m.name}}[m.random.IntN(2)]
	silence.Until = now.Add(time.Hour)
	id := must(m.store.AddSilence(ctx, silence))
	m.lift = func() { must(0, m.store.DeleteSilence(ctx, id)) }
}

func (m *team) acknowledge(member string) {
	name := m.service(member)
	if outage := must(m.store.States(m.t.Context(), name))[name].Outage; outage != nil {
		must(0, m.store.Acknowledge(m.t.Context(), alerting.Acknowledgement{Service: name, Incident: outage.Incident, By: "ann"}))
	}
}

// settle waits for the steps that are nearly due, and until the clock tells the next thing from the last.
func (m *team) settle() {
	ctx := m.t.Context()
	var names []string
	for _, member := range members {
		names = append(names, m.service(member))
	}
	m.tick()
	testkit.Eventually(m.t, m.name+" has settled", func() bool {
		before := must(m.store.States(ctx, names...))
		must(m.store.Review(ctx))
		after := must(m.store.States(ctx, names...))
		return !slices.ContainsFunc(slices.Collect(maps.Values(after)), func(s *monitor.State) bool {
			was := before[s.Service]
			return s.Sequence != was.Sequence || !s.ReviewAt.Equal(was.ReviewAt) || !s.ReviewAt.IsZero() && time.Until(s.ReviewAt) < time.Minute
		})
	})
	m.tick()
}

// tick outlasts the rounding of SQLite's clock to the millisecond.
func (m *team) tick() {
	for start := time.Now(); must(m.store.Now(m.t.Context())).Sub(start) < 2*time.Millisecond; { //nolint:revive // Reading the clock is the wait.
	}
}

func liveTogether(teams []*team, steps int) {
	var all sync.WaitGroup
	for _, m := range teams {
		checks := []int{1 + m.random.IntN(2), 1, 2 + m.random.IntN(2), 1}
		all.Go(func() { m.flap(checks...) })
		all.Go(func() { m.live(steps) })
	}
	all.Wait()
}
