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
}

// note reports whether the step worked.
func (o *outage) note(ctx context.Context, err error) bool {
	switch {
	case err == nil && !o.loggedAt.IsZero():
		o.loggedAt = time.Time{}
		o.log.Info("can " + o.what + " again")
	case err != nil && ctx.Err() == nil && time.Since(o.loggedAt) > time.Minute:
		o.loggedAt = time.Now()
		o.log.Error("cannot "+o.what, "error", err)
	}
	return err == nil
}
