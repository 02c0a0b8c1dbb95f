package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// checkFor outlasts the wait between two renewals of a deploy that is being verified.
const checkFor = 2 * time.Second

// BeginDeploy holds the alerts of the deploy's services for one lease, and sets its id and its times.
func (s *Store) BeginDeploy(ctx context.Context, d *monitor.Deploy) error {
	return s.inTx(ctx, func(tx conn) error {
		if _, err := s.decide(ctx, tx, nil, alerting.Inputs{Held: d.Services}); err != nil {
			return err
		}
		err := tx.row(ctx, `INSERT INTO deploys (started_at, ends_at, comment, created_by) VALUES ({now}, {now + $1}, $2, $3) RETURNING id, started_at, ends_at`,
			monitor.DeployLease, d.Comment, d.CreatedBy)(&d.ID, &d.StartedAt, &d.Until)
		if err != nil {
			return err
		}
		_, err = tx.exec(ctx, `
			INSERT INTO silences (service, starts_at, ends_at, comment, created_by, deploy, leased)
			SELECT name, started_at, ends_at, $3, created_by, id, true FROM deploys CROSS JOIN services WHERE id = $1 AND name {in $2}`,
			d.ID, d.Services, strings.TrimSuffix("deploy: "+d.Comment, ": "))
		if err != nil {
			return err
		}
		return auditDeploy(ctx, tx, "began", d.ID, fields("comment", d.Comment))
	})
}

// RenewDeploy gives a deploy another lease, and has some of its services checked out of turn.
// ranAt is kept if it is the first. It returns ErrNotFound for a deploy that has ended.
func (s *Store) RenewDeploy(ctx context.Context, id int64, ranAt time.Time, check []string) error {
	return s.inTx(ctx, func(tx conn) error {
		err := tx.execOne(ctx, `UPDATE deploys SET ends_at = {now + $2}, ran_at = coalesce(ran_at, $3) WHERE id = $1 AND outcome = ''`, id, monitor.DeployLease, orNull(ranAt))
		if err != nil {
			return err
		}
		_, err = tx.exec(ctx, `
			UPDATE silences SET ends_at = CASE WHEN leased THEN {now + $2} ELSE ends_at END, check_until = CASE WHEN service {in $3} THEN {now + $4} END
			WHERE deploy = $1`, id, monitor.DeployLease, check, checkFor)
		return err
	})
}

// EndDeploy ends the hold. It returns ErrNotFound for a deploy that has ended.
func (s *Store) EndDeploy(ctx context.Context, id int64, outcome monitor.DeployOutcome) error {
	return s.inTx(ctx, func(tx conn) error {
		if err := tx.execOne(ctx, `UPDATE deploys SET ends_at = {now}, outcome = $2 WHERE id = $1 AND outcome = ''`, id, string(outcome)); err != nil {
			return err
		}
		if _, err := tx.exec(ctx, endSilences+`deploy = $1`, id); err != nil {
			return err
		}
		return auditDeploy(ctx, tx, "ended", id, fields("outcome", string(outcome)))
	})
}

// auditDeploy makes an entry for each of a deploy's services.
func auditDeploy(ctx context.Context, tx conn, action string, id int64, changes []monitor.Difference) error {
	entries, err := collect(ctx, tx, func(scan scanFunc) (monitor.AuditEntry, error) {
		entry := monitor.AuditEntry{Action: action, Kind: "deploy", Name: fmt.Sprint(id), Changes: changes}
		err := scan(&entry.Service)
		return entry, err
	}, `SELECT service FROM silences WHERE deploy = $1 ORDER BY service`, id)
	if err != nil {
		return err
	}
	return audit(ctx, tx, entries...)
}

// AwaitedByDeploys lists the services that some deploy wants checked now.
func (s *Store) AwaitedByDeploys(ctx context.Context) ([]string, error) {
	return collect(ctx, s.read, scalar[string], `SELECT service FROM silences WHERE ends_at > {now} AND check_until > {now}`)
}

// Deploy returns one, or ErrNotFound.
func (s *Store) Deploy(ctx context.Context, id int64) (monitor.Deploy, error) {
	found, err := s.deploysWhere(ctx, `deploy = $1`, id)
	if len(found) == 0 {
		return monitor.Deploy{}, cmp.Or(err, ErrNotFound)
	}
	return found[0], err
}

// DeploysDuring lists those that overlap a span, oldest first, each with those of its services that are asked for.
func (s *Store) DeploysDuring(ctx context.Context, among Among, in monitor.Span) ([]monitor.Deploy, error) {
	if among.All {
		return s.deploysWhere(ctx, `silences.ends_at > $1 AND starts_at < $2`, in.From, in.To)
	}
	return s.deploysWhere(ctx, `silences.ends_at > $1 AND starts_at < $2 AND service {in $3}`, in.From, in.To, among.Services)
}

func (s *Store) deploysWhere(ctx context.Context, where string, args ...any) (all []monitor.Deploy, _ error) {
	err := s.read.each(ctx, func(scan scanFunc) error {
		var d monitor.Deploy
		var service string
		err := scan(&d.ID, &d.StartedAt, &d.RanAt, &d.Until, (*string)(&d.Outcome), &d.Comment, &d.CreatedBy, &service)
		if len(all) == 0 || all[len(all)-1].ID != d.ID {
			all = append(all, d)
		}
		all[len(all)-1].Services = append(all[len(all)-1].Services, service)
		return err
	}, `SELECT deploy, started_at, ran_at, deploys.ends_at, outcome, deploys.comment, deploys.created_by, service
		FROM silences JOIN deploys ON deploys.id = deploy WHERE `+where+` ORDER BY deploy, service`, args...)
	return all, err
}
