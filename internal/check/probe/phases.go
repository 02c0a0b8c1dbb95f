package probe

import (
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// The stages of a check, worded to follow "timed out after 10s".
const (
	resolving   = "while looking up the host"
	connecting  = "while connecting"
	handshaking = "in the TLS handshake"
	waiting     = "waiting for an answer"
	reading     = "while reading the answer"
)

// stopwatch adds up how long a check spends in each stage.
type stopwatch struct {
	// stage is empty while the watch is stopped. since counts from the start of the check.
	stage                                 string
	since                                 time.Duration
	dns, connect, tls, firstByte, reading time.Duration
}

func (w *stopwatch) switchTo(stage string, now time.Duration) {
	switch took := now - w.since; w.stage {
	case "":
	case resolving:
		w.dns += took
	case connecting:
		w.connect += took
	case handshaking:
		w.tls += took
	case waiting:
		w.firstByte += took
	default:
		w.reading += took
	}
	w.stage, w.since = stage, now
}

func (w *stopwatch) add(other stopwatch) {
	w.dns, w.connect, w.tls = w.dns+other.dns, w.connect+other.connect, w.tls+other.tls
	w.firstByte, w.reading = w.firstByte+other.firstByte, w.reading+other.reading
}

func (w *stopwatch) phases() monitor.Phases {
	// Rounding up tells a quick phase from one that never began.
	const grain = 10 * time.Microsecond
	ms := func(d time.Duration) float32 { return float32((d+grain-1)/grain) / float32(time.Millisecond/grain) }
	return monitor.Phases{DNS: ms(w.dns), Connect: ms(w.connect), TLS: ms(w.tls), FirstByte: ms(w.firstByte), Body: ms(w.reading)}
}
