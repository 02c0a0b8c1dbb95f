package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// rules compares a member's dashboard with an admin's. Every rule is for the member and matches
// a hundredth of the services, so that both see all of them.
func (b *bench) rules(ctx context.Context, e *engine) error {
	const rules, rounds = 100, 200
	f := fleet{services: b.scaled(loadServices), interval: time.Hour, more: "access:\n", service: func(i int) string {
		return fmt.Sprintf("%s, labels: {team: t%d}", b.probeOf("health", i), i%rules)
	}}
	for i := range rules {
		f.more += fmt.Sprintf("  - {subjects: [ann], role: responder, match: {labels: {team: t%d}}}\n", i)
	}
	return e.with(ctx, func(db *database) error {
		if err := db.seed(ctx, f.services, seededChecks, time.Now()); err != nil {
			return err
		}
		return b.serve(ctx, db, f, func(d *daemon) error {
			admin, err := b.signIn(d, db)
			if err != nil {
				return err
			}
			member, err := b.signIn(d, db, "--subject", "ann")
			if err != nil {
				return err
			}
			var took [2][]time.Duration
			for range rounds {
				for i, client := range []*http.Client{admin, member} {
					start := time.Now()
					body, err := fetch(d.ctx, client, d.url, "")
					took[i] = append(took[i], time.Since(start))
					if err != nil || !bytes.Contains(body, []byte("/services/service-")) || bytes.Contains(body, []byte(`href="/people"`)) != (client == admin) {
						return errors.Join(err, errors.New("the dashboard is not that of its reader"))
					}
				}
			}
			slices.Sort(took[0])
			slices.Sort(took[1])
			ofAdmin, ofMember := took[0][rounds/2].Seconds()*1000, took[1][rounds/2].Seconds()*1000
			b.table.judge(fmt.Sprintf("a member's dashboard under %d rules at %s services", rules, whole(f.services)), e.name,
				fmt.Sprintf("%.2f times an admin's %.1f ms", ofMember/ofAdmin, ofAdmin), "≤ 2", ofMember <= 2*ofAdmin)
			return nil
		})
	})
}
