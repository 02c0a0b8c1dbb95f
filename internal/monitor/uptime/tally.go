package uptime

import (
	"errors"
	"math"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"

	"github.com/tocsin/tocsin/internal/monitor"
)

// accuracy is the relative error of a percentile. Stored sketches leave it out,
// so it cannot change.
const accuracy = 0.01

// Tally is what was observed in some span. Tallies of adjoining spans add up to
// that of the whole. The zero Tally is empty.
type Tally struct {
	Up, Down, Maintenance time.Duration
	Checks                int64
	// latency is in milliseconds, and nil until it has a value.
	latency *ddsketch.DDSketch
}

func (t *Tally) sketch() (_ *ddsketch.DDSketch, err error) {
	if t.latency == nil {
		t.latency, err = ddsketch.LogUnboundedDenseDDSketch(accuracy)
	}
	return t.latency, err
}

// AddLatency notes that so many checks took d.
func (t *Tally) AddLatency(d time.Duration, checks int64) error {
	sketch, err := t.sketch()
	if err != nil {
		return err
	}
	return sketch.AddWithCount(float64(d.Milliseconds()), float64(checks))
}

// Add takes in another tally, whose latencies are given as Latencies wrote them.
func (t *Tally) Add(other Tally, latencies []byte) error {
	t.Up, t.Down, t.Maintenance = t.Up+other.Up, t.Down+other.Down, t.Maintenance+other.Maintenance
	t.Checks += other.Checks
	if len(latencies) == 0 {
		return nil
	}
	sketch, err := t.sketch()
	if err != nil {
		return err
	}
	return sketch.DecodeAndMergeWith(latencies)
}

// Latencies encodes the sketch. It is nil if no check was timed.
func (t *Tally) Latencies() []byte {
	var encoded []byte
	if t.latency != nil {
		t.latency.Encode(&encoded, true)
	}
	return encoded
}

// Period presents the tally of the span from start to end, as it stands at now.
func (t *Tally) Period(start, end, now time.Time) (monitor.Period, error) {
	p := monitor.Period{
		Start: start, End: end, Up: t.Up, Down: t.Down, Maintenance: t.Maintenance, Checks: t.Checks,
		Unknown: max(earlier(end, now).Sub(start)-t.Up-t.Down-t.Maintenance, 0),
		P50:     monitor.NoDuration, P95: monitor.NoDuration, P99: monitor.NoDuration,
	}
	if t.latency == nil || t.latency.IsEmpty() {
		return p, nil
	}
	var failure error
	quantile := func(q float64) time.Duration {
		// The sketch rounds a rank down, which would hide the slowest of 15 checks even
		// from the 99th percentile. This asks it for the nearest rank.
		const floatError = 1e-9
		n := t.latency.GetCount()
		milliseconds, err := t.latency.GetValueAtQuantile(min((math.Ceil(q*n-floatError)-0.5)/max(n-1, 1), 1))
		failure = errors.Join(failure, err)
		return time.Duration(milliseconds * float64(time.Millisecond)).Round(time.Millisecond)
	}
	p.P50, p.P95, p.P99 = quantile(0.5), quantile(0.95), quantile(0.99)
	return p, failure
}
