package auth

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/tocsin/tocsin/internal/limit"
)

// logAttempt records how a sign-in went. The limits on attempts bound its lines, but
// for those about a lockout, of which each client and subject get one a minute.
func (a *Authority) logAttempt(ctx context.Context, method, client, subject string, err error) {
	log := a.Log.With("method", method, "subject", subject, "client", client)
	locked, isLocked := errors.AsType[*limit.Error](err)
	switch {
	case err == nil:
		log.InfoContext(ctx, "signed in")
	case errors.As(err, new(Refusal)):
		log.WarnContext(ctx, "sign-in failed", "reason", err.Error())
	case isLocked && a.logged.Take(client+"\n"+subject) == nil:
		log.WarnContext(ctx, "sign-in locked out after too many attempts", "for", locked.RetryAfter)
	}
}

// logRefusedToken writes one line a minute for each peer and reason.
func (a *Authority) logRefusedToken(r *http.Request, err error) {
	refusal, refused := errors.AsType[Refusal](err)
	if !refused {
		return
	}
	peer, _, _ := net.SplitHostPort(r.RemoteAddr)
	if a.logged.Take("\n"+peer+"\n"+string(refusal)) == nil {
		a.Log.WarnContext(r.Context(), "token refused", "peer", peer, "reason", string(refusal))
	}
}
