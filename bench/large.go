package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// large measures what reading and editing cost with 100,000 services. They are checked from
// a location that no agent serves, so that the CPU of checks does not drown the figures,
// and each is given a fresh result.
func (b *bench) large(ctx context.Context, e *engine) error {
	few, err := b.onLargeFleet(ctx, e, b.scaled(1000), nil)
	if err != nil {
		return err
	}
	many, err := b.onLargeFleet(ctx, e, b.scaled(100_000), func(r reader, db *database, f fleet) error {
		return errors.Join(b.readLarge(r, db, f), b.editFile(r, db, f))
	})
	if err == nil {
		b.table.judge("editing one through the API: CPU, and with 1,000 services", e.name,
			fmt.Sprintf("%d ms, %d ms", many.Milliseconds(), few.Milliseconds()), "no more", many <= few)
	}
	return err
}

// onLargeFleet returns the CPU of an edit through the API, and then runs more, unless that is nil.
func (b *bench) onLargeFleet(ctx context.Context, e *engine, services int, more func(reader, *database, fleet) error) (edit time.Duration, _ error) {
	f := fleet{services: services, interval: time.Minute, defaults: "public: true, locations: [afar]"}
	err := e.with(ctx, func(db *database) error {
		return b.withReader(ctx, db, f, func(r reader) (err error) {
			if err := db.checkAll(ctx, services); err != nil {
				return err
			}
			edit, err = editThroughAPI(r, db)
			if err != nil || more == nil {
				return err
			}
			return more(r, db, f)
		})
	})
	return edit, err
}

func (db *database) checkAll(ctx context.Context, services int) error {
	results := make([]monitor.Result, services)
	for i := range results {
		results[i] = goodCheck(serviceName(i), time.Now())
		results[i].Location = "afar"
	}
	err := db.withStore(ctx, func(s *store.Store) (err error) {
		for batch := range slices.Chunk(results, 5000) {
			err = errors.Join(err, second(s.Record(ctx, store.Batch{Results: batch})))
		}
		return err
	})
	return errors.Join(err, db.settle(ctx))
}

// cpuOf is what tocsin and its database spend while work runs.
func cpuOf(d *daemon, db *database, work func() error) (time.Duration, error) {
	before, err := cpuTime(d.pid(), db.pid)
	if err := errors.Join(err, work()); err != nil {
		return 0, err
	}
	after, err := cpuTime(d.pid(), db.pid)
	return after - before, err
}

// editThroughAPI leaves a second after each edit, for the instance to follow it, and takes
// off what as long a time costs with no edit.
func editThroughAPI(r reader, db *database) (time.Duration, error) {
	const edits = 10
	save := func(method, path string, n int) error {
		body := fmt.Sprintf(`{"name": "edited", "title": "%d", "url": "http://127.0.0.1:1", "interval": "1h"}`, n)
		request, err := http.NewRequestWithContext(r.ctx, method, r.url+"/api/v1/monitoring/services"+path, strings.NewReader(body))
		if err != nil {
			return err
		}
		request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}, "If-Match": {"*"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		if response.StatusCode >= http.StatusMultipleChoices {
			err = fmt.Errorf("%s %s: %s", method, request.URL, response.Status)
		}
		return errors.Join(err, response.Body.Close(), pause(r.ctx, time.Second))
	}
	if err := errors.Join(save(http.MethodPost, "", 0), pause(r.ctx, warmUp)); err != nil {
		return 0, err
	}
	idle, err := cpuOf(r.daemon, db, func() error { return pause(r.ctx, edits*time.Second) })
	if err != nil {
		return 0, err
	}
	busy, err := cpuOf(r.daemon, db, func() (err error) {
		for n := range edits {
			err = errors.Join(err, save(http.MethodPut, "/edited", n+1))
		}
		return err
	})
	return max(busy-idle, 0) / edits, err
}

func (b *bench) readLarge(r reader, db *database, f fleet) error {
	client, err := b.signIn(r.daemon, db)
	if err != nil {
		return err
	}
	for _, c := range []struct {
		path, mark string
		marks      int
		target     time.Duration
	}{
		{"/", `id="service-`, 50, 200 * time.Millisecond},
		{"/status", "<h3><bdi>service-", min(500, f.services), 500 * time.Millisecond},
		{"/metrics", "\ntocsin_service_up{", f.services + 1, time.Second}, // With the one from the API.
		{"/api/v1/monitoring/services?size=1000", `"etag"`, min(1000, f.services), 200 * time.Millisecond},
	} {
		var body []byte
		var spent []time.Duration
		for range 3 {
			cpu, err := cpuOf(r.daemon, db, func() (err error) {
				body, err = fetch(r.ctx, client, r.url+c.path, r.token)
				return err
			})
			if got := bytes.Count(body, []byte(c.mark)); err != nil || got != c.marks {
				return errors.Join(err, fmt.Errorf("%s has %d services, and should have %d", c.path, got, c.marks))
			}
			// The status page is then made anew.
			if err := pause(r.ctx, max(3*time.Second, 25*cpu*time.Duration(strings.Count(c.path, "status")))); err != nil {
				return err
			}
			spent = append(spent, cpu)
		}
		slices.Sort(spent)
		b.table.judge(whole(f.services)+" services: CPU and size of "+c.path, db.name,
			fmt.Sprintf("%.2f s, %s", spent[1].Seconds(), humanize.Bytes(uint64(len(body)))), fmt.Sprintf("≤ %g s", c.target.Seconds()), spent[1] <= c.target)
	}
	return nil
}

func (b *bench) editFile(r reader, db *database, f fleet) error {
	text, err := os.ReadFile(r.config)
	if err != nil {
		return err
	}
	spent, err := cpuOf(r.daemon, db, func() error {
		edited := bytes.Replace(text, []byte(serviceName(0)+","), []byte(serviceName(0)+", title: Edited,"), 1)
		if err := errors.Join(os.WriteFile(r.config+".new", edited, 0o600), os.Rename(r.config+".new", r.config)); err != nil {
			return err
		}
		err := until(r.ctx, "the edit is stored", func() (bool, error) {
			version, err := db.number(r.ctx, `SELECT version FROM services WHERE name = $1`, serviceName(0))
			return version > 1, err
		})
		return errors.Join(err, pause(r.ctx, 2*time.Second))
	})
	peak, unread := r.peakMemory()
	err = errors.Join(err, unread)
	if err == nil {
		b.table.judge("editing one of "+whole(f.services)+" in the file: CPU, peak memory", db.name,
			fmt.Sprintf("%.1f s, %s", spent.Seconds(), megabytes(peak)), "≤ 3 s, 800 MB", spent <= 3*time.Second && peak <= 800*megabyte)
	}
	return err
}
