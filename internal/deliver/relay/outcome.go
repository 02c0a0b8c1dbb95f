package relay

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

const (
	// maxDelay is under the 30 s within which delivery resumes after a crash.
	maxDelay = 25 * time.Second
	// retryRefusalsFor is the time that either side gets to mend a refusal.
	retryRefusalsFor = time.Hour
)

// judge says what an attempt that has just ended means for a delivery.
func judge(d store.Claimed, err error, began time.Time) store.Outcome {
	o := store.Outcome{Delivery: d.ID, State: monitor.DeliveryDelivered, Began: began, Duration: time.Since(began)}
	if err == nil {
		return o
	}
	failure, ok := errors.AsType[*notify.SendError](err)
	if !ok {
		failure = &notify.SendError{Cause: err.Error()}
	}
	o.State, o.Error, o.Refused, o.Pause = monitor.DeliveryPending, failure.Cause, failure.Refused, failure.RetryAfter
	o.Delay, o.Reached = backoff.Delay(d.Failures+1, maxDelay), slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Reached, failure.Reached))))
	if failure.Throttled {
		// A rate limit is the channel's: the other services' events would only use it up.
		o.Pause = cmp.Or(o.Pause, o.Delay)
	}
	if failure.Permanent || failure.Refused && d.RefusedFor >= retryRefusalsFor {
		o.State = monitor.DeliveryParked
	}
	return o
}
