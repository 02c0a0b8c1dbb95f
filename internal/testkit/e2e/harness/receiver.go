package harness

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Arrival is an event as a receiver got it.
type Arrival struct {
	// Key is what a receiver drops repeats by: webhook-id, or message_id.
	Key  string    `json:"-"`
	At   time.Time `json:"-"`
	Type monitor.EventType
	Data struct {
		ID, Service, Incident string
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
	b := r.arrive()
	if b != Fails {
		r.mu.Lock()
		r.arrivals = append(r.arrivals, a)
		r.mu.Unlock()
	}
	r.answer(w, request, b)
}

// Arrivals returns the events in the order that they came, repeats included.
func (r *Receiver) Arrivals() []Arrival {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.arrivals)
}
