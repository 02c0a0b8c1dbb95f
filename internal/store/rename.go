package store

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/monitor/uptime"
)

// A rename moves all that is small in the edit's transaction, with the newest checks. The
// older checks follow in batches, so that years of them never hold up an alert.
const renameBatch = 20_000

// rename is a service that takes the past of another name, which is left archived and empty.
type rename struct {
	from, to string
	// merges is set if both names have been in use, so that the new one keeps its own state.
	merges bool
	// resumes is set if the config was rolled back since the same rename, so that the new name's members and silences still count.
	resumes bool
}

// planRenames adds the changes that follow from the edit's renames.
func planRenames(ctx context.Context, e *edit) error {
	given, err := givenAway(ctx, e)
	if err != nil {
		return err
	}
	archiving := map[string]bool{}
	for _, c := range e.Services {
		if c.After.Meta.Archived {
			archiving[c.Name] = true
		}
	}
	successors := map[string]string{}
	var replaced []monitor.Change[monitor.Service]
	for i, c := range e.Services {
		old := e.before.Services[c.After.RenamedFrom]
		if old == nil || old.Name == c.Name || successors[old.Name] != "" || slices.Contains(given, old.Name) {
			continue
		}
		r := rename{from: old.Name, to: c.Name, merges: c.Before != nil && !c.Before.Meta.Archived, resumes: monitor.Renamed(c) == ""}
		if r.resumes && (c.After.Meta.Archived || r.merges || !archiving[old.Name]) {
			continue
		}
		e.renames, successors[r.from] = append(e.renames, r), r.to
		replaced = append(replaced, monitor.Change[monitor.Service]{Name: old.Name, Before: old, After: c.After})
		if !r.merges { // To all that follows, it is an edit of the old service.
			before := *old
			before.Name, before.RenamedFrom = c.Name, ""
			e.Services[i].Before = &before
		}
	}
	if len(successors) == 0 {
		return nil
	}
	// The file takes over a member's service by renaming it as it does by declaring its name.
	takeover := &edit{conn: e.conn, before: e.before, Changes: monitor.Changes{By: e.By, Services: replaced, Windows: e.Windows}}
	if err := dropTakenOver(ctx, takeover); err != nil {
		return err
	}
	e.Windows = takeover.Windows
	for from := range successors {
		services.amend(e, from, func(old *monitor.Service) { old.Meta.Archived, old.RenamedFrom = true, "" })
	}
	services.follow(e, successors, func(s *monitor.Service) *[]string { return &s.DependsOn })
	for _, c := range e.Services {
		if slices.Contains(c.After.DependsOn, c.Name) { // It depended on the service whose past it takes.
			c.After.DependsOn = slices.DeleteFunc(slices.Clone(c.After.DependsOn), func(name string) bool { return name == c.Name })
		}
	}
	windows.follow(e, successors, func(w *monitor.Window) *[]string { return &w.Services })
	routes.follow(e, successors, func(r *monitor.Route) *[]string { return &r.Match.Services })
	accessRules.follow(e, successors, func(r *monitor.AccessRule) *[]string { return &r.Match.Services })
	statusPages.follow(e, successors, func(p *monitor.StatusPage) *[]string { return &p.Match.Services })
	return nil
}

// givenAway lists the former names that the edit's services ask for, and whose past has already gone to another.
func givenAway(ctx context.Context, e *edit) ([]string, error) {
	var asked []string
	for _, c := range e.Services {
		if c.After.RenamedFrom != "" {
			asked = append(asked, c.After.RenamedFrom)
		}
	}
	if len(asked) == 0 {
		return nil, nil
	}
	return collect(ctx, e.conn, scalar[string], `SELECT former FROM renames WHERE former {in $1}`, asked)
}

// amend changes a definition as the edit leaves it so far, unless the edit deletes it.
func (d definitions[T]) amend(e *edit, name string, change func(*T)) {
	listed := *d.changes(&e.Changes)
	switch i := slices.IndexFunc(listed, func(c monitor.Change[T]) bool { return c.Name == name }); {
	case i < 0:
		stored := d.stored(e.before)[name]
		item := new(*stored)
		change(item)
		d.put(&e.Changes, stored, item)
	case listed[i].After != nil:
		change(listed[i].After)
	}
}

// follow puts the new names in the definitions that were made in the API. The file's are the operator's to change.
func (d definitions[T]) follow(e *edit, successors map[string]string, names func(*T) *[]string) {
	for name, item := range d.stored(e.before) {
		_, meta := d.identity(item)
		if meta.Source == monitor.FromAPI && slices.ContainsFunc(*names(item), func(old string) bool { return successors[old] != "" }) {
			d.amend(e, name, func(item *T) { *names(item) = renamed(*names(item), successors) })
		}
	}
}

func renamed(names []string, successors map[string]string) (now []string) {
	for _, name := range names {
		if name = cmp.Or(successors[name], name); !slices.Contains(now, name) {
			now = append(now, name)
		}
	}
	return now
}

// carryStates gives each new name the old one's state, with what is open, held and undelivered.
func carryStates(ctx context.Context, e *edit) error {
	if len(e.renames) == 0 {
		return nil
	}
	// Alerting will lock more of them, and locks are taken in the order of the names.
	if _, err := collect(ctx, e.conn, scalar[string], `SELECT service FROM health_status ORDER BY service {for update}`); err != nil {
		return err
	}
	after := e.after()
	for _, r := range e.renames {
		if r.merges {
			continue
		}
		if _, err := e.exec(ctx, `INSERT INTO health_status (service) VALUES ($1) ON CONFLICT DO NOTHING`, r.to); err != nil {
			return err
		}
		states, err := loadStates(ctx, e.conn, selectStates+`WHERE service {in $1}`, []string{r.from, r.to})
		if err != nil {
			return err
		}
		carried := states[r.from]
		left := &monitor.State{Service: r.from, Status: monitor.Unknown, Sequence: carried.Sequence}
		carried.Rename(r.to)
		carried.Sequence = max(carried.Sequence, states[r.to].Sequence)
		if err := saveStates(ctx, e.conn, after, []*monitor.State{left, carried}); err != nil {
			return err
		}
		event := `json_set(event, '$.service', $2, '$.announcedAs', coalesce(event ->> 'announcedAs', $1))`
		if e.postgres {
			event = `(jsonb_build_object('announcedAs', $1::text) || event::jsonb || jsonb_build_object('service', $2::text))::text`
		}
		if !r.resumes { // These were another service's.
			if err := e.run(ctx, r, `DELETE FROM members WHERE service = $2 AND $1 <> ''`, endSilences+`service = $2 AND $1 <> ''`); err != nil {
				return err
			}
		}
		if err := e.run(ctx, r,
			`DELETE FROM heartbeat_timers WHERE service = $2 AND $1 <> ''`, `DELETE FROM job_output WHERE service = $2 AND $1 <> ''`,
			`DELETE FROM shared_alerts WHERE service = $2 AND $1 <> ''`,
			moving("heartbeat_timers"), moving("job_output"), moving("shared_alerts"), moving("incidents"), moving("silences"),
			lockDeliveries(`service = $1`)+`UPDATE outbox SET service = $2, event = `+event+whereChosen,
		); err != nil {
			return err
		}
	}
	return nil
}

func moving(table string) string { return `UPDATE ` + table + ` SET service = $2 WHERE service = $1` }

// run gives each statement the old name and the new.
func (e *edit) run(ctx context.Context, r rename, statements ...string) error {
	for _, statement := range statements {
		if _, err := e.exec(ctx, statement, r.from, r.to); err != nil {
			return err
		}
	}
	return nil
}

// movePasts moves what the old names still have, once alerting has closed their incidents.
func movePasts(ctx context.Context, e *edit) error {
	for _, r := range e.renames {
		// Where both names have figures for an hour, it is counted again.
		since, err := scalar[time.Time](e.row(ctx, `
			SELECT min(starts_at) FROM rollups WHERE service = $2 AND starts_at <= (SELECT max(starts_at) FROM rollups WHERE service = $1)`, r.from, r.to))
		if err != nil {
			return err
		}
		err = e.run(ctx, r,
			moving("incidents"), moving("silences"), moving("corrections"), moving("audit"),
			moving("members")+` AND subject NOT IN (SELECT subject FROM members WHERE service = $2)`,
			moving("rollups")+` AND NOT EXISTS (SELECT 1 FROM rollups own WHERE own.service = $2
				AND own.grain = rollups.grain AND own.location = rollups.location AND own.starts_at = rollups.starts_at)`,
			`DELETE FROM members WHERE service = $1 AND $2 <> ''`, `DELETE FROM rollups WHERE service = $1 AND $2 <> ''`,
			// Their last era, which this edit has just ended, is the same under both names.
			`DELETE FROM past_services WHERE name = $1 AND revision IN (SELECT revision FROM past_services WHERE name = $2)`,
			`UPDATE past_services SET name = $2 WHERE name = $1`,
			`DELETE FROM renames WHERE former = $2 AND $1 <> ''`, moving("renames"),
			`INSERT INTO renames (former, service) VALUES ($1, $2) ON CONFLICT (former) DO UPDATE SET service = excluded.service`)
		if err != nil {
			return err
		}
		_, err = e.exec(ctx, `
			INSERT INTO recounts (service, revision, since, replay) VALUES ($1, $2, $3, false)
			ON CONFLICT (service, revision) DO UPDATE SET since = excluded.since WHERE excluded.since < recounts.since`,
			r.to, e.revision, uptime.Daily.Floor(cmp.Or(since, e.at)))
		if err := cmp.Or(err, renamePastWindows(ctx, e, r), renameWritten(ctx, e, r)); err != nil {
			return err
		}
		if _, err := moveChecks(ctx, e.conn, r.from, r.to, renameBatch/len(e.renames)); err != nil {
			return err
		}
	}
	return nil
}

// renamePastWindows keeps the maintenance that a service has had in its figures.
func renamePastWindows(ctx context.Context, e *edit, r rename) error {
	type past struct {
		name     string
		revision int64
		window   monitor.Window
	}
	all, err := collect(ctx, e.conn, func(scan scanFunc) (p past, err error) {
		err = scan(&p.name, &p.revision, jsonText{&p.window})
		return p, err
	}, `SELECT name, revision, definition FROM past_windows WHERE definition LIKE $1`, `%"`+r.from+`"%`)
	for _, p := range all {
		p.window.Services = renamed(p.window.Services, map[string]string{r.from: r.to})
		if err := e.execOne(ctx, `UPDATE past_windows SET definition = $3 WHERE name = $1 AND revision = $2`, p.name, p.revision, jsonText{p.window}); err != nil {
			return err
		}
	}
	return err
}

// renameWritten keeps what was posted about a service on its status pages.
func renameWritten(ctx context.Context, e *edit, r rename) error {
	all, err := collect(ctx, e.conn, func(scan scanFunc) (w monitor.WrittenIncident, err error) {
		err = scan(&w.ID, jsonText{&w.Heading})
		return w, err
	}, `SELECT id, heading FROM written_incidents WHERE heading LIKE $1 ORDER BY id {for update}`, `%"`+r.from+`"%`)
	for _, w := range all {
		w.Services = renamed(w.Services, map[string]string{r.from: r.to})
		if err := e.execOne(ctx, `UPDATE written_incidents SET heading = $2 WHERE id = $1`, w.ID, jsonText{w.Heading}); err != nil {
			return err
		}
	}
	return err
}

// moveChecks moves about so many of a name's newest checks, and the hours that wait to be rolled up.
func moveChecks(ctx context.Context, tx conn, from, to string, n int) (moved int64, _ error) {
	marks, err := collect(ctx, tx, func(scan scanFunc) (mark, error) {
		m := mark{service: to}
		err := scan(&m.hour)
		return m, err
	}, `DELETE FROM rollups_pending WHERE service = $1 RETURNING hour`, from)
	if err := cmp.Or(err, putMarks(ctx, tx, marks)); err != nil {
		return 0, err
	}
	oldest, err := scalar[time.Time](tx.row(ctx, `SELECT checked_at FROM health_check_history WHERE service = $1 ORDER BY checked_at DESC LIMIT 1 OFFSET $2`, from, n))
	if errors.Is(err, ErrNotFound) {
		return tx.exec(ctx, moving("health_check_history"), from, to)
	} else if err != nil {
		return 0, err
	}
	return tx.exec(ctx, moving("health_check_history")+` AND checked_at >= $3`, from, to, oldest)
}

// finishRenames moves the checks that former names still have. It goes on looking at each
// name until that is in use again, since an agent can bring checks from before the rename.
func (s *Store) finishRenames(ctx context.Context) error {
	for {
		var from, to string
		err := s.read.row(ctx, `SELECT former, service FROM renames WHERE EXISTS (SELECT 1 FROM health_check_history WHERE service = former) LIMIT 1`)(&from, &to)
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		err = s.inTx(ctx, func(tx conn) error {
			// The lock keeps an edit from taking the name back meanwhile.
			if still, err := tx.exec(ctx, `UPDATE renames SET service = service WHERE former = $1 AND service = $2`, from, to); err != nil || still == 0 {
				return err
			}
			_, err := moveChecks(ctx, tx, from, to, renameBatch)
			return err
		})
		if err != nil {
			return err
		}
	}
}

// reuseFormerNames ends the rename of each name that the edit brings back, once all its checks have moved.
func reuseFormerNames(ctx context.Context, e *edit) error {
	var names []string
	for _, c := range e.Services {
		if stored := e.before.Services[c.Name]; stored != nil && stored.Meta.Archived && !c.After.Meta.Archived {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	ended, err := collect(ctx, e.conn, func(scan scanFunc) (r rename, err error) {
		err = scan(&r.from, &r.to)
		return r, err
	}, `DELETE FROM renames WHERE former {in $1} RETURNING former, service`, names)
	for _, r := range ended {
		if _, err := moveChecks(ctx, e.conn, r.from, r.to, math.MaxInt32); err != nil {
			return err
		}
	}
	return err
}
