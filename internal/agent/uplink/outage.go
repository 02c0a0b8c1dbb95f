package uplink

import (
	"context"
	"log/slog"
	"time"
)

// outage logs a step that keeps failing: at once, then each minute, and when it works again.
type outage struct {
	log      *slog.Logger
	what     string
	loggedAt time.Time
	// cause is the last that was logged.
	cause string
}

// note reports whether the step worked.
func (o *outage) note(ctx context.Context, err error) bool {
	switch {
	case err == nil && !o.loggedAt.IsZero():
		o.loggedAt = time.Time{}
		o.log.Info("can " + o.what + " again")
	case err != nil && ctx.Err() == nil && o.isNews(err):
		o.loggedAt, o.cause = time.Now(), err.Error()
		o.log.Error("cannot "+o.what, "error", err)
	}
	return err == nil
}

// isNews lets a changed cause through sooner. Not at once, since a cause may name a port
// that differs with each attempt.
func (o *outage) isNews(err error) bool {
	since := time.Since(o.loggedAt)
	return since > time.Minute || since > 10*time.Second && err.Error() != o.cause
}
