package store

import (
	"context"
	"errors"
	"time"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/monitor"
)

// HoldLocation makes or keeps agent the one that checks from a location, for a
// term of under a minute, and returns its epoch. That is zero if another agent
// holds the location and either is still heard from or evict is false.
//
// A new epoch is above the last and no less than the time, and an agent that was
// away for long gets one too. A database that is new or restored would otherwise
// give out epochs below those of results still in the broker, and once those were
// stored, nothing from the location would count as newer.
func (s *Store) HoldLocation(ctx context.Context, location, agent string, term time.Duration, evict bool) (int64, error) {
	epoch, err := scalar[int64](s.write.row(ctx, `
		INSERT INTO locations (name, agent, epoch, expires_at, heard_at) VALUES ($1, $2, $6, {now + $3}, {now})
		ON CONFLICT (name) DO UPDATE SET agent = excluded.agent, expires_at = excluded.expires_at, heard_at = excluded.heard_at,
			epoch = CASE
				WHEN locations.agent = excluded.agent AND locations.expires_at > {now - $5} THEN locations.epoch
				WHEN excluded.epoch > locations.epoch THEN excluded.epoch
				ELSE locations.epoch + 1 END
		WHERE locations.agent IN (excluded.agent, '')
			OR $4 AND locations.expires_at NOT BETWEEN {now} AND {now + $5}
		RETURNING epoch`, location, agent, term, evict, longestWait, time.Now().UnixMicro()))
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	return epoch, err
}

// ReleaseLocation lets the next agent take over at once, if agent is the holder.
func (s *Store) ReleaseLocation(ctx context.Context, location, agent string) error {
	_, err := s.write.exec(ctx, `UPDATE locations SET agent = '' WHERE name = $1 AND agent = $2`, location, agent)
	return err
}

// loadLocations reads nothing while no service is checked by an agent.
func loadLocations(ctx context.Context, c conn, catalog *monitor.Catalog) (l alerting.Locations, _ error) {
	if len(catalog.RemoteLocations()) == 0 {
		return l, nil
	}
	l.HeardAt = map[string]time.Time{}
	err := c.each(ctx, func(scan scanFunc) error {
		var name string
		var at time.Time
		err := scan(&name, &at)
		if name == "" {
			l.ListeningSince = at
		} else {
			l.HeardAt[name] = at
		}
		return err
	}, `SELECT name, heard_at FROM locations UNION ALL SELECT '', since FROM heartbeat_listening WHERE heard_at >= {now - $1}`, ListeningBreak)
	return l, err
}

// ServedLocations lists those that an agent holds now.
func (s *Store) ServedLocations(ctx context.Context) ([]string, error) {
	return collect(ctx, s.read, scalar[string], `SELECT name FROM locations WHERE agent <> '' AND expires_at > {now}`)
}

// Location is what is known of a place from which an agent has checked.
type Location struct {
	Name string
	// Served is set while an agent holds it.
	Served  bool
	HeardAt time.Time
	// Release is the version of that agent's program.
	Release string
}

// Locations lists those that any agent has held.
func (s *Store) Locations(ctx context.Context) ([]Location, error) {
	return collect(ctx, s.read, func(scan scanFunc) (l Location, err error) {
		err = scan(&l.Name, &l.Served, &l.HeardAt, &l.Release)
		return l, err
	}, `SELECT name, agent <> '' AND expires_at > {now}, heard_at, agent_release FROM locations`)
}

// SetAgentRelease notes the version of an agent's program, if the agent holds the location.
func (s *Store) SetAgentRelease(ctx context.Context, location, agent, release string) error {
	_, err := s.write.exec(ctx, `UPDATE locations SET agent_release = $3 WHERE name = $1 AND agent = $2`, location, agent, release)
	return err
}
