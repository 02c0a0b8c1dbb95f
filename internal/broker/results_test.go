package broker

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/agent/hub"
	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func remote(status monitor.Status, n int64) monitor.Result {
	return monitor.Result{
		Service: "api", Location: "eu", Status: status, CheckedAt: time.Now().UTC().Truncate(time.Microsecond),
		Order: monitor.Order{Epoch: 1, N: n},
	}
}

func message(t *testing.T, results ...monitor.Result) amqp.Publishing {
	m, err := resultsMessage(results...)
	must(t, err)
	return m
}

func send(t *testing.T, l *link, queue string, messages ...amqp.Publishing) {
	t.Helper()
	for _, m := range messages {
		must(t, l.sendUp(t.Context(), queue, m))
	}
}

func rows(t *testing.T, s *store.Store) int64 {
	_, total, err := s.HistoryPage(t.Context(), "api", 1, 1)
	must(t, err)
	return total
}

func createAPI(t *testing.T, s *store.Store) {
	storetest.Create(t, s, &monitor.Service{Name: "api", Locations: []string{"eu"}})
}

func TestAResultSurvivesTheWire(t *testing.T) {
	want := remote(monitor.Down, 4)
	want.Duration, want.Reason, want.Slot, want.Opening = monitor.NoDuration, "Größe \"x\"", want.CheckedAt, true
	want.Detail.Conditions = []monitor.Observation{{Condition: "[STATUS] == 200", Value: "503"}}
	m := message(t, want)
	got, err := protocol.DecodeResults(m.MessageId, m.Body, time.Now())
	must(t, err)
	if diff := cmp.Diff([]monitor.Result{want}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheInboxStoresOnceAndBuriesWhatItNeverCould(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		createAPI(t, s)
		url, l := connect(t, declareResults)
		for range 2 {
			background(t, func() { takeResults(t.Context(), url, hub.NewInbox(s, logTo(t)), logTo(t)) })
		}
		first, reused := message(t, remote(monitor.Up, 2)), message(t, remote(monitor.Down, 3))
		reused.MessageId = first.MessageId
		hopeless := []amqp.Publishing{reused, {MessageId: "text", Type: resultsType, Body: []byte("hello")}}
		for _, spoil := range []func(*monitor.Result){
			func(r *monitor.Result) { r.Service = "stranger" },
			func(r *monitor.Result) { r.Location = monitor.Local },
			func(r *monitor.Result) { r.Status = "FINE" },
			func(r *monitor.Result) { r.Order = monitor.Order{} },
			func(r *monitor.Result) { r.Duration = 1000 * time.Hour },
			func(r *monitor.Result) { r.CheckedAt = r.CheckedAt.Add(time.Hour) },
			func(r *monitor.Result) { r.CheckedAt = r.CheckedAt.Add(-protocol.MaxResultAge - time.Minute) },
		} {
			r := remote(monitor.Down, 9)
			spoil(&r)
			hopeless = append(hopeless, message(t, r))
		}
		elsewhere, older := remote(monitor.Down, 9), remote(monitor.Down, 1)
		elsewhere.Location = "us"
		// Text that PostgreSQL cannot hold must not block the queue, or cost the result.
		older.Reason, older.Detail.Conditions = "a\x00b", []monitor.Observation{{Value: "a\x00b"}}
		send(t, l, ResultsQueue, first, first)
		send(t, l, ResultsQueue, hopeless...)
		send(t, l, ResultsQueue, message(t, elsewhere, older))

		for _, m := range hopeless {
			if d := take(t, l, DeadQueue); d.MessageId != m.MessageId || string(d.Body) != string(m.Body) {
				t.Fatalf("buried %s, want %s", d.Body, m.Body)
			}
		}
		eventually(t, "the last result is stored", func() bool { return rows(t, s) >= 2 })
		states, err := s.States(t.Context(), "api")
		if must(t, err); rows(t, s) != 2 || states["api"].Status != monitor.Up {
			t.Errorf("%d rows and %+v: a repeat was stored, or an older result set the status", rows(t, s), states["api"])
		}
	})
}

func TestAMessageOutlastsMoreFailuresThanTheBrokerAllowsByDefault(t *testing.T) {
	t.Parallel()
	database := t.TempDir() + "/tocsin.db"
	s := storetest.Open(t, database)
	createAPI(t, s)
	away, err := store.Open(t.Context(), database)
	must(t, err)
	must(t, away.Close())
	url, l := connect(t, declareResults)
	send(t, l, ResultsQueue, message(t, remote(monitor.Up, 1)))

	for range 23 {
		failing, err := dial(t.Context(), url, "test", declareResults)
		must(t, err)
		timeout := time.AfterFunc(30*time.Second, failing.cut)
		err = feed(hub.NewInbox(away, logTo(t)))(t.Context(), failing)
		timeout.Stop()
		if failing.hangUp(); !strings.Contains(err.Error(), "database is closed") {
			t.Fatal(err)
		}
	}
	background(t, func() { takeResults(t.Context(), url, hub.NewInbox(s, logTo(t)), logTo(t)) })
	eventually(t, "it is stored", func() bool { return rows(t, s) == 1 })
}

// resultsMessage is what an agent sends for these results, under a new key.
func resultsMessage(results ...monitor.Result) (_ amqp.Publishing, err error) {
	encoded := make([]json.RawMessage, len(results))
	for i, r := range results {
		encoded[i], err = protocol.EncodeResult(r)
		if err != nil {
			return amqp.Publishing{}, err
		}
	}
	packet := protocol.NewPacket(encoded)
	body, err := packet.Body()
	return amqp.Publishing{MessageId: packet.ID, Type: resultsType, Body: body}, err
}
