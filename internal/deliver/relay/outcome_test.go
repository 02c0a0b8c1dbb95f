package relay

import (
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func TestARefusalIsRetriedForAnHourAndThenParked(t *testing.T) {
	for refusedFor, want := range map[time.Duration]monitor.DeliveryState{0: monitor.DeliveryPending, 59 * time.Minute: monitor.DeliveryPending, time.Hour: monitor.DeliveryParked} {
		if got := judge(store.Claimed{RefusedFor: refusedFor}, &notify.SendError{Refused: true}, time.Now()); got.State != want || !got.Refused {
			t.Errorf("after %s: %+v", refusedFor, got)
		}
	}
}
