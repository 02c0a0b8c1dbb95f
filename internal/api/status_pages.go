package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type statusPage struct {
	Stored
	Name string `json:"name,omitempty" doc:"Permanent. PUT takes it from the path."`
	monitor.StatusPage
	URL string `json:"url,omitempty" readOnly:"true" doc:"Absent without a domain or an external URL."`
}

type subscriber struct {
	ID          string  `json:"id"`
	Address     string  `json:"address"`
	ConfirmedAt instant `json:"confirmedAt"`
	Failures    int     `json:"failures" doc:"Attempts to mail it that have failed in a row."`
}

type subscriberPage struct {
	Items      []subscriber `json:"items"      nullable:"false"`
	NextCursor *string      `json:"nextCursor" doc:"The cursor of the next page, and null on the last."`
	Total      int          `json:"total"      doc:"All who have confirmed."`
	Waiting    int          `json:"waiting"    doc:"Mails that are yet to be sent."`
}

func (s *server) statusPageRoutes() {
	pages := collection[monitor.StatusPage, statusPage]{
		of: s.manage.StatusPages(), what: "status page", path: "/monitoring/status-pages",
		show: func(_ context.Context, _ auth.Principal, pages ...*monitor.StatusPage) ([]statusPage, error) {
			return each(pages, func(p *monitor.StatusPage) statusPage {
				return statusPage{stored(p.Name, p.Meta), p.Name, *p, p.URL(s.manage.ExternalURL())}
			}), nil
		},
		read: func(p statusPage) (*monitor.StatusPage, error) {
			p.StatusPage.Name = p.Name
			return &p.StatusPage, nil
		},
		name: func(p *statusPage) *string { return &p.Name },
	}
	pages.addReads(s)
	pages.addChanges(s)

	route(s, op{id: "list-subscribers", route: "GET /monitoring/status-pages/{id}/subscribers", summary: "List a status page's subscribers, newest first", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Paged
			Address string `query:"address" doc:"Only the one with this address."`
		}) (subscriberPage, error) {
			found, err := s.manage.Subscribers(ctx, p, in.ID, in.Address, manage.Paging{Size: in.Size, Cursor: in.Cursor})
			if err != nil {
				return subscriberPage{}, err
			}
			count, err := s.manage.CountSubscribers(ctx, p, in.ID)
			items := each(found.Items, func(s monitor.Subscriber) subscriber {
				return subscriber{id(s.ID), s.Address, instant(s.ConfirmedAt), s.Failures}
			})
			return subscriberPage{items, optional(found.Next), count.Confirmed, count.Waiting}, err
		})
	route(s, op{id: "delete-subscriber", route: "DELETE /monitoring/status-pages/{id}/subscribers/{subscriber}", summary: "End a subscription", admin: true},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Subscriber serial `path:"subscriber"`
		}) (nothing, error) {
			return nothing{}, s.manage.RemoveSubscriber(ctx, p, in.ID, in.Subscriber.number())
		})
}
