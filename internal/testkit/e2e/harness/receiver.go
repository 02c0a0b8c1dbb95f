package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Arrival is an event as a receiver got it.
type Arrival struct {
	// Key is what a receiver drops repeats by: webhook-id, or message_id.
	Key string    `json:"-"`
	At  time.Time `json:"-"`
	// Channel is the path that a webhook went to, without its slash.
	Channel string `json:"-"`
	Type    monitor.EventType
	Data    struct {
		ID, Service, Incident string
		AcknowledgeURL        string
		Sequence              int64
	}
}

func arrival(key string, body []byte) (Arrival, error) {
	a := Arrival{Key: key, At: time.Now()}
	err := json.Unmarshal(body, &a)
	return a, err
}

// Receiver takes webhooks. Unless it Fails, it keeps an event before it answers,
// so the sender repeats one that it Hangs on or Drops.
type Receiver struct {
	endpoint
	*httptest.Server
	arrivals []Arrival
}

// NewReceiver starts a receiver, which the caller closes.
func NewReceiver() *Receiver {
	r := new(Receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(r.receive))
	return r
}

func (r *Receiver) receive(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		w.WriteHeader(http.StatusRequestTimeout) // The sender died halfway.
		return
	}
	a, err := arrival(request.Header.Get("Webhook-Id"), body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.Channel = strings.TrimPrefix(request.URL.Path, "/")
	b := r.arrive()
	if b != Fails {
		r.mu.Lock()
		r.arrivals = append(r.arrivals, a)
		r.mu.Unlock()
	}
	r.answer(w, request, b)
}

// Arrivals returns the events for the receiver's own URL in the order that they came, repeats included.
func (r *Receiver) Arrivals() []Arrival { return r.ArrivalsAt("") }

// ArrivalsAt is Arrivals for one of the channels that ConfigWith adds.
func (r *Receiver) ArrivalsAt(channel string) []Arrival {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.arrivals), func(a Arrival) bool { return a.Channel != channel })
}
