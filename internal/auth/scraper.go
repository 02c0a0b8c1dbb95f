package auth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"
)

// scraperPatience leaves most of a scrape's usual 10 s for the metrics themselves.
const scraperPatience = 2 * time.Second

// AdmitScraper returns nil if the request has a token for metrics or an admin's, and
// ErrScope if it has another good one. Metrics matter most while the database is away, so a token
// that was admitted last time then still is.
func (a *Authority) AdmitScraper(r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), scraperPatience)
	defer cancel()
	p, err := a.admit(r.WithContext(ctx), func(may rights) bool { return may.scrape })
	key, now := digest(r.Header.Get("Authorization")), time.Now()

	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.scrapers, func(_ string, expires time.Time) bool { return expires.Before(now) })
	if _, refused := errors.AsType[Refusal](err); refused {
		delete(a.scrapers, key)
	} else if err == nil {
		a.scrapers[key] = p.TokenExpires
	}
	if _, admitted := a.scrapers[key]; admitted {
		return nil
	}
	return err
}
