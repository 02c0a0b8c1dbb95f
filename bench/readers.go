package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// signIn returns a client with a session, which is an admin's unless the flags say otherwise.
func (b *bench) signIn(d *daemon, db *database, flags ...string) (*http.Client, error) {
	var link strings.Builder
	if _, err := b.command(d.ctx, db, nil, &link, append([]string{"signin-link"}, flags...)...); err != nil {
		return nil, err
	}
	address, err := url.Parse(strings.TrimSpace(link.String()))
	if err != nil {
		return nil, err
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Jar: jar, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	return client, second(fetch(d.ctx, client, d.url+address.RequestURI(), ""))
}

// readers has dashboards open, and then a crowd on the status page, beside the full load.
func (b *bench) readers(ctx context.Context, e *engine) error {
	f := fleet{services: b.scaled(loadServices), interval: loadInterval, defaults: "public: true", memory: 300 * megabyte}
	return e.with(ctx, func(db *database) error {
		if err := db.seed(ctx, f.services, seededChecks, time.Now()); err != nil {
			return err
		}
		err := b.serve(ctx, db, f, func(d *daemon) error {
			return b.punctuality(d, db, f, "50 open dashboards", func() error { return b.keepDashboardsOpen(d, db, 50) })
		})
		if err := errors.Join(err, db.addLongNews(ctx, f.services)); err != nil {
			return err
		}
		return b.serve(ctx, db, f, func(d *daemon) error {
			return b.punctuality(d, db, f, "64 clients flood /status and its feed", func() (err error) {
				for _, path := range []string{"/status", "/status/feed.atom"} {
					for _, encoding := range []string{"gzip", "identity"} {
						err = errors.Join(err, b.flood(d, e, path, encoding))
					}
				}
				return err
			})
		})
	})
}

// keepDashboardsOpen has each reload as its script would, at its own time within those 10 s.
func (b *bench) keepDashboardsOpen(d *daemon, db *database, dashboards int) error {
	const reloadEvery = 10 * time.Second
	client, err := b.signIn(d, db)
	if err != nil {
		return err
	}
	var loads errgroup.Group
	took := make([]time.Duration, dashboards*int(b.window/reloadEvery))
	for i := range took {
		loads.Go(func() error {
			err := pause(d.ctx, reloadEvery*time.Duration(i)/time.Duration(dashboards))
			start := time.Now()
			body, unread := fetch(d.ctx, client, d.url, "")
			took[i] = time.Since(start)
			if unread == nil && !bytes.Contains(body, []byte(serviceName(0))) {
				return errors.New("the dashboard shows no service")
			}
			return errors.Join(err, unread)
		})
	}
	if err := loads.Wait(); err != nil {
		return err
	}
	slices.Sort(took)
	slow := took[len(took)*95/100]
	b.table.judge("50 open dashboards: a page, median and 95th percentile", db.name,
		fmt.Sprintf("%d ms, %d ms", took[len(took)/2].Milliseconds(), slow.Milliseconds()), "≤ 200 ms", slow <= 200*time.Millisecond)
	return nil
}

// addLongNews gives 200 services a past incident with 20 public notes of the greatest length.
func (db *database) addLongNews(ctx context.Context, services int) error {
	return db.withStore(ctx, func(s *store.Store) (err error) {
		for i := range min(200, services) {
			down, up := goodCheck(serviceName(i), time.Now()), goodCheck(serviceName(i), time.Now())
			down.Status = monitor.Down
			_, err := s.Record(ctx, store.Batch{Results: []monitor.Result{down, down, down, up, up}})
			incidents, unread := s.Incidents(ctx, down.Service, 0, 1)
			if err := errors.Join(err, unread); err != nil {
				return err
			}
			for range 20 {
				if err := s.AddNote(ctx, &store.Note{Incident: incidents[0].ID, Text: strings.Repeat("word ", 2000), Public: true}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// flood has 64 clients ask as fast as they are answered.
func (b *bench) flood(d *daemon, e *engine, path, encoding string) error {
	const clients = 64
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	defer client.CloseIdleConnections()
	var crowd errgroup.Group
	var answers atomic.Int64
	start := time.Now()
	for range clients {
		crowd.Go(func() error {
			for time.Since(start) < b.window/4 {
				request, err := http.NewRequestWithContext(d.ctx, http.MethodGet, d.url+path, http.NoBody)
				if err != nil {
					return err
				}
				request.Header.Set("Accept-Encoding", encoding)
				response, err := client.Do(request)
				if err != nil {
					return err
				}
				_, err = io.Copy(io.Discard, response.Body)
				if err := errors.Join(err, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
					return errors.Join(err, fmt.Errorf("GET %s: %s", path, response.Status))
				}
				answers.Add(1)
			}
			return nil
		})
	}
	err := crowd.Wait()
	b.table.note(fmt.Sprintf("answers a second to the flood of %s, %s", path, encoding), e.name, whole(float64(answers.Load())/time.Since(start).Seconds()))
	return err
}

// bodies has many services read the largest body that a check takes.
func (b *bench) bodies(ctx context.Context) error {
	e := b.engines[0]
	for _, c := range []struct {
		services        int
		kind, condition string
	}{{b.scaled(1000), "text", "[BODY] == pat(*ok)"}, {b.scaled(100), "json", "[BODY].ok == true"}} {
		f := fleet{services: c.services, interval: time.Minute, service: func(i int) string {
			return fmt.Sprintf("%s, conditions: ['%s']", b.probeOf(c.kind, i), c.condition)
		}}
		err := e.with(ctx, func(db *database) error {
			return b.serve(ctx, db, f, func(d *daemon) error {
				// A first start checks them all within a second.
				err := until(d.ctx, "all are checked", func() (bool, error) {
					checked, err := db.number(ctx, `SELECT count(checked_at) FROM health_status`)
					return checked >= int64(c.services), err
				})
				peak, unread := d.peakMemory()
				failed, uncounted := db.number(ctx, `SELECT count(*) FROM health_check_history WHERE status <> 'UP'`)
				err = errors.Join(err, unread, uncounted)
				if err == nil {
					b.table.judge(fmt.Sprintf("%s services read 4 MiB of %s at once: peak memory, failed checks", whole(c.services), c.kind), e.name,
						fmt.Sprintf("%s, %d", megabytes(peak), failed), "≤ 400 MB, 0", peak <= 400*megabyte && failed == 0)
				}
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
