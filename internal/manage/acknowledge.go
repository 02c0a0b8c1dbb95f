package manage

import (
	"context"
	"errors"
	"fmt"

	"github.com/tocsin/tocsin/internal/alerting"
	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

var (
	errOver    = refuse(ErrConflict, "the incident is over, so nothing was changed")
	errBadLink = refuse(ErrNotFound, "this link is not valid, so nothing was changed: it may have been cut off or altered")
)

// Acknowledge lets a responder take on an open incident, which stops its steps and its reminders.
func (m *Manager) Acknowledge(ctx context.Context, p auth.Principal, name string, id int64) error {
	if err := pace(m.paces.changes, p); err != nil {
		return err
	}
	if _, err := m.incident(ctx, p, name, id, monitor.Responder); err != nil {
		return err
	}
	return m.acknowledge(ctx, p, alerting.Acknowledgement{Service: name, Incident: id, By: p.Subject})
}

func (m *Manager) acknowledge(ctx context.Context, p auth.Principal, a alerting.Acknowledgement) error {
	err := m.store.Acknowledge(ctx, a)
	if errors.Is(err, store.ErrOver) {
		return errOver
	}
	return m.done(ctx, p, "acknowledged", "incident", fmt.Sprint(a.Service, "/", a.Incident), err)
}

// LinkedIncident is what the link in an alert shows: what that alert said, and who has taken it on.
type LinkedIncident struct {
	monitor.Incident
	Label, Runbook string
	// Channel is the one that the link went to.
	Channel string
}

// LinkedIncident needs no caller, but the token of a link that acknowledges. That ends with its incident.
func (m *Manager) LinkedIncident(ctx context.Context, token string) (LinkedIncident, error) {
	catalog, err := m.store.Catalog(ctx)
	if err != nil {
		return LinkedIncident{}, err
	}
	id, channel, ok := catalog.LinkKey.ReadAcknowledgeToken(token)
	if !ok {
		return LinkedIncident{}, errBadLink
	}
	incident, err := m.store.IncidentByID(ctx, id)
	svc := catalog.Services[incident.Service]
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return LinkedIncident{}, err
	case svc == nil || !incident.EndedAt.IsZero():
		return LinkedIncident{}, errOver
	default:
		return LinkedIncident{incident, svc.Label(), svc.Runbook, channel}, nil
	}
}

// AcknowledgeByLink is Acknowledge for whoever holds such a token.
func (m *Manager) AcknowledgeByLink(ctx context.Context, token, address string) error {
	linked, err := m.LinkedIncident(ctx, token)
	if err != nil || linked.AcknowledgedBy != "" {
		return err
	}
	holder := auth.Principal{Subject: "the link sent to " + linked.Channel}
	return m.acknowledge(store.WithActor(ctx, monitor.Actor{Kind: monitor.ByLink, Subject: holder.Subject, Address: address}), holder,
		alerting.Acknowledgement{Service: linked.Service, Incident: linked.ID, By: linked.Channel, ByLink: true})
}
