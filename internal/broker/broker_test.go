package broker

import (
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/monitor"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns a new virtual host, and a link to it for the test's own use.
func connect(t *testing.T, declare func(*link) error) (string, *link) {
	url := servers.AMQPURL(t)
	l, err := dial(t.Context(), url, "test", declare)
	must(t, err)
	t.Cleanup(l.hangUp)
	return url, l
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func take(t *testing.T, l *link, queue string) (d amqp.Delivery) {
	t.Helper()
	eventually(t, queue+" has a message", func() (ok bool) {
		var err error
		d, ok, err = l.Get(queue, true)
		must(t, err)
		return ok
	})
	return d
}

func background(t *testing.T, run func()) {
	var running sync.WaitGroup
	running.Go(run)
	t.Cleanup(running.Wait)
}

func logTo(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

func encodeID(e monitor.Event) ([]byte, error) { return json.Marshal(e.ID) }

func TestEventsAreRoutedByTypeAndServiceOrKeptAsUnrouted(t *testing.T) {
	t.Parallel()
	url, l := connect(t, declareEvents)
	must(t, errors.Join(
		declareQueue(l, "mine", nil), l.QueueBind("mine", "service.down.*", EventsExchange, false, nil),
		declareQueue(l, "full", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"}),
		l.QueueBind("full", "service.reminder.*", EventsExchange, false, nil)))
	p := NewPublisher(url)
	defer p.Close()
	errs := p.Publish(t.Context(), []monitor.Event{
		{ID: "1", Type: monitor.ServiceDown, Service: "a"},
		{ID: "2", Type: monitor.ServiceUp, Service: "b"},
		{ID: "3", Type: monitor.ServiceReminder, Service: "c"},
	}, encodeID)
	if errs[0] != nil || errs[1] != nil || errs[2] == nil {
		t.Fatalf("only the event that a queue refused should fail: %v", errs)
	}
	if d := take(t, l, "mine"); d.RoutingKey != "service.down.a" || d.MessageId != "1" || d.DeliveryMode != amqp.Persistent || string(d.Body) != `"1"` {
		t.Errorf("%+v", d)
	}
	if d := take(t, l, UnroutedQueue); d.MessageId != "2" {
		t.Errorf("%+v", d)
	}
}

func TestAnEventWithNowhereToGoIsNotSentUntilTheQueueIsBack(t *testing.T) {
	t.Parallel()
	url, l := connect(t, declareEvents)
	p := NewPublisher(url)
	defer p.Close()
	publish := func(id string) error { return p.Publish(t.Context(), []monitor.Event{{ID: id}}, encodeID)[0] }
	must(t, publish("1"))
	_, err := l.QueueDelete(UnroutedQueue, false, false, false)
	must(t, err)
	if publish("2") == nil {
		t.Fatal("a message that the broker dropped counted as sent")
	}
	must(t, publish("2"))
	if d := take(t, l, UnroutedQueue); d.MessageId != "2" {
		t.Errorf("%+v", d)
	}
}

func TestABrokersPasswordStaysOutOfErrors(t *testing.T) {
	t.Parallel()
	uri, err := amqp.ParseURI(servers.AMQPURL(t))
	must(t, err)
	uri.Password = "Zq9wrong"
	for _, url := range []string{uri.String(), "amqp://u:Zq9wrong%zz@127.0.0.1"} {
		if err := NewPublisher(url).Publish(t.Context(), []monitor.Event{{}}, encodeID)[0]; err == nil || strings.Contains(err.Error(), "Zq9") {
			t.Error(err)
		}
	}
}

func TestAgentsAreRefusedABrokerThatWouldDropTheirResults(t *testing.T) {
	for version, want := range map[string]bool{"3.10.8": false, "3.13.7": false, "4.0.0": true, "4.2.1+2.gabc": true, "10.0.0": true} {
		if got := keepsResults(amqp.Table{"product": "RabbitMQ", "version": version}); got != want {
			t.Errorf("RabbitMQ %s keeps results: %t, want %t", version, got, want)
		}
	}
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
