package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Each timed alert is that of a job of its own, and they are alertGap apart.
	timedJobs, alertsInTurn = 6000, 10
	alertGap                = 50 * time.Millisecond
)

// subscribers times alerts, from a job's failure to the webhook, while an outage is mailed to
// 10,000 subscribers. The mail server holds its answers back in every other turn, which idles the
// mailer. So both kinds of alert meet the same machine, whatever else that is doing.
func (b *bench) subscribers(ctx context.Context, e *engine) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	var sink mailSink
	go sink.serve(listener)
	clock := &alertClock{arrived: make(chan time.Time, timedJobs)}
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { clock.arrived <- time.Now() }))
	defer receiver.Close()

	f := fleet{services: timedJobs, interval: loadInterval, more: fmt.Sprintf(`
channels: {hook: {webhook: '%s'}, news: {smtp: 'smtp://%s', from: status@example.org, to: ops@example.org}}
status-pages: {shop: {domain: status.example.org, subscribe: {mail: news}}}`, receiver.URL, listener.Addr())}
	f.service = func(i int) string {
		return fmt.Sprintf("heartbeat: {every: 1d, token: token-%d}, public: %t, alert: {channels: [hook]}", i, i == 0)
	}
	list := int64(b.scaled(10_000))
	return e.with(ctx, func(db *database) error {
		return b.serve(ctx, db, f, func(d *daemon) error {
			clock.daemon = d
			if err := errors.Join(db.subscribe(ctx, list), db.settle(ctx), pause(d.ctx, warmUp)); err != nil {
				return err
			}
			err := errors.Join(second(clock.fail(0)), until(d.ctx, "the first mail has arrived", func() (bool, error) { return sink.taken.Load() > 0, nil }))
			var quiet, during []time.Duration
			for err == nil && (quiet == nil || sink.taken.Load() < list) {
				err = clock.turn(&during)
				sink.held.Lock()
				err = errors.Join(err, clock.turn(&quiet))
				sink.held.Unlock()
			}
			if err != nil {
				return err
			}
			b.table.judge("mails for "+whole(list)+" subscribers", e.name, whole(sink.taken.Load()), "one each", sink.taken.Load() == list)
			b.compareAlerts(e, quiet, during)
			return nil
		})
	})
}

func (b *bench) compareAlerts(e *engine, quiet, during []time.Duration) {
	slices.Sort(quiet)
	slices.Sort(during)
	for _, c := range []struct {
		what          string
		share, target float64
	}{{"median", 0.5, 1.25}, {"95th percentile", 0.95, 2}} {
		at := func(all []time.Duration) float64 { return all[int(c.share*float64(len(all)))].Seconds() * 1000 }
		times := at(during) / at(quiet)
		b.table.judge("time to an alert while mailing, against not: "+c.what, e.name,
			fmt.Sprintf("%.2f times (%.1f and %.1f ms, of %d and %d)", times, at(during), at(quiet), len(during), len(quiet)), fmt.Sprintf("≤ %g", c.target), times <= c.target)
	}
}

// alertClock fails one job after another. The first, which is public, is left for fail.
type alertClock struct {
	*daemon
	arrived chan time.Time
	used    int
}

func (c *alertClock) turn(times *[]time.Duration) error {
	for range alertsInTurn {
		c.used++
		if c.used >= timedJobs {
			return errors.New("the mails outlasted the jobs that there are to fail")
		}
		if err := pause(c.ctx, alertGap); err != nil {
			return err
		}
		took, err := c.fail(c.used)
		if err != nil {
			return err
		}
		*times = append(*times, took)
	}
	return nil
}

func (c *alertClock) fail(job int) (time.Duration, error) {
	began := time.Now()
	if _, err := c.get(fmt.Sprint("/ping/token-", job, "/fail"), ""); err != nil {
		return 0, err
	}
	select {
	case at := <-c.arrived:
		return at.Sub(began), nil
	case <-time.After(patience):
		return 0, errors.New("an alert did not arrive")
	case <-c.ctx.Done():
		return 0, context.Cause(c.ctx)
	}
}

// subscribe gives the page so many who have confirmed.
func (db *database) subscribe(ctx context.Context, n int64) error {
	_, err := db.ExecContext(ctx, fmt.Sprintf(`
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO subscribers (page, address, mailbox, asked_at, confirmed_at, heard, due_at)
		SELECT 'shop', 'reader-' || i || '@example.org', '', %[2]s, %[2]s, 0, %[2]s FROM n`, n, choose(db.engine, "1", "now()")))
	return err
}

// mailSink is a mail server that keeps nothing. It is faster than any real one, and so the harder on tocsin.
type mailSink struct {
	taken atomic.Int64
	// held keeps it from answering a mail.
	held sync.Mutex
}

func (s *mailSink) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			text := textproto.NewConn(conn)
			for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; reply = "250 ok" {
				line, err := text.ReadLine()
				if err != nil || strings.HasPrefix(line, "QUIT") {
					return
				}
				if line == "DATA" && text.PrintfLine("354 go on") == nil && second(text.ReadDotBytes()) == nil {
					s.held.Lock()
					s.taken.Add(1)
					s.held.Unlock()
				}
			}
		}()
	}
}
