package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

// MaxReplay is as far back as silences and overrides are kept.
const MaxReplay = 400 * monitor.Day

// Request asks for a plan. Its JSON form is the API's.
type Request struct {
	Config Proposal `json:"config"`
	// Against is nil to compare with what runs.
	Against *Proposal `json:"against,omitempty"`
	// Replay is how much of the past to replay, and zero for none.
	Replay monitor.Duration `json:"replay,omitempty"`
	// Unset are the references, such as "${TOKEN}", that stand in place of some values.
	Unset []string `json:"unset,omitempty"`
}

// Proposal is what a config declares, with its secrets.
type Proposal struct {
	Services    []*monitor.Service    `json:"services"`
	Channels    []*monitor.Channel    `json:"channels"`
	Windows     []*monitor.Window     `json:"maintenance"`
	Routes      []*monitor.Route      `json:"routes"`
	Rotations   []*monitor.Rotation   `json:"rotations"`
	Access      []*monitor.AccessRule `json:"access,omitempty"`
	StatusPages []*monitor.StatusPage `json:"statusPages,omitempty"`
	// Settings is Config.Settings.
	Settings json.RawMessage `json:"settings,omitempty"`
}

// ProposalOf returns what a config declares.
func ProposalOf(c *config.Config) (Proposal, error) {
	settings, err := c.Settings()
	return Proposal{c.Services, c.Channels, c.Maintenance, c.Routes, c.Rotations, c.Access, c.StatusPages, settings}, err
}

// ErrMalformed refuses a request that no valid config gives.
var ErrMalformed = errors.New("the request is not that of a valid config")

// read makes a config of a proposal, which may have come from anywhere.
func (p Proposal) read() (*config.Config, error) {
	c := new(config.Config)
	if len(p.Settings) > 0 && json.Unmarshal(p.Settings, c) != nil ||
		slices.Contains(p.Services, nil) || slices.Contains(p.Channels, nil) || slices.Contains(p.Windows, nil) ||
		slices.Contains(p.Access, nil) || slices.Contains(p.StatusPages, nil) ||
		slices.ContainsFunc(p.Routes, func(r *monitor.Route) bool {
			return r == nil || len(r.Steps) == 0 || r.RepeatEvery != 0 && r.RepeatEvery.Std() < time.Second
		}) ||
		slices.ContainsFunc(p.Rotations, func(r *monitor.Rotation) bool { return r == nil || len(r.Members) == 0 || r.Shift.Std() < time.Second }) {
		return nil, ErrMalformed
	}
	c.Services, c.Channels, c.Maintenance, c.Routes, c.Rotations = p.Services, p.Channels, p.Windows, p.Routes, p.Rotations
	c.Access, c.StatusPages = p.Access, p.StatusPages
	for _, svc := range c.Services {
		svc.Meta.Source = monitor.FromFile
	}
	for _, window := range c.Maintenance {
		window.Meta.Source = monitor.FromFile
	}
	return c, nil
}

// Make answers a request from a database, of which it reads only. s may be nil if the
// request compares two configs and replays nothing. workers is how many cores it may use.
func Make(ctx context.Context, s *store.Store, r Request, workers int) (*Plan, error) {
	if r.Replay.Std() > MaxReplay || slices.Contains(r.Unset, "") {
		return nil, ErrMalformed
	}
	running, settings := &monitor.Catalog{}, []byte(nil)
	if s != nil {
		var unread, err error
		running, unread = s.Catalog(ctx)
		settings, err = s.Settings(ctx)
		if err := cmp.Or(unread, err); err != nil {
			return nil, err
		}
	}
	proposed, err := r.Config.read()
	if err != nil {
		return nil, err
	}
	present, err := cmp.Or(r.Against, &Proposal{Settings: settings}).read()
	if err != nil {
		return nil, err
	}
	before, after := running, running.Declaring(proposed.Catalog())
	if r.Against != nil {
		before = running.Declaring(present.Catalog())
	}
	p := Compare(before, after, r.Unset)
	if changes := monitor.Differences(settingsOf(present), settingsOf(proposed), r.Unset...); len(changes) > 0 && (settings != nil || r.Against != nil) {
		p.Others = append(p.Others, OtherChange{Kind: "settings", Action: changed, Changes: changes})
	}
	if s == nil {
		return p, nil
	}
	if err := p.noteOpenOutages(ctx, s); err != nil || r.Replay == 0 {
		return p, err
	}
	p.Replay, err = p.replay(ctx, s, running, before, after, r.Replay.Std(), workers)
	return p, err
}

// settingsOf leaves out the definitions, and the defaults, which show in those.
func settingsOf(c *config.Config) *config.Config {
	settings := c.WithoutDefinitions()
	settings.Defaults = monitor.Service{}
	return settings
}

// noteOpenOutages warns of each service that would be removed while it is down.
func (p *Plan) noteOpenOutages(ctx context.Context, s *store.Store) error {
	_, _, gone := (&Plan{Removed: p.Removed}).Names()
	states, err := s.States(ctx, gone...)
	for i, c := range p.Removed {
		switch state := states[c.Service]; {
		case state == nil || state.Outage == nil:
		case len(state.Outage.Told) == 0:
			p.Removed[i].Notes = []string{"is down now"}
		default:
			p.Removed[i].Notes = []string{"is down now; " + whoIsTold(state.Outage.Told) + " would hear no more of it"}
		}
	}
	return err
}
