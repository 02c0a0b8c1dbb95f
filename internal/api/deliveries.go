package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

type delivery struct {
	ID            string                `json:"id"`
	Service       string                `json:"service" doc:"Empty for a notice."`
	Problem       monitor.Problem       `json:"problem,omitempty" doc:"Set for a notice."`
	Channel       string                `json:"channel"            doc:"@broker stands for RabbitMQ."`
	State         monitor.DeliveryState `json:"state"              enum:"pending,delivered,parked,forwarded,discarded"`
	EventID       string                `json:"eventId"            doc:"The webhook-id, which is the same on every channel and every retry."`
	Type          monitor.EventType     `json:"type"`
	Sequence      int64                 `json:"sequence"`
	Incident      string                `json:"incident,omitempty"`
	CreatedAt     instant               `json:"createdAt"`
	NextAttemptAt *instant              `json:"nextAttemptAt"      nullable:"true"`
	SettledAt     *instant              `json:"settledAt"          nullable:"true" doc:"When it ceased to be pending."`
	AttemptCount  int                   `json:"attemptCount"`
	Attempts      []attempt             `json:"attempts"           nullable:"false" doc:"The latest ones, oldest first."`
}

type attempt struct {
	Number     int     `json:"number"`
	At         instant `json:"at"`
	DurationMs int64   `json:"durationMs"`
	Error      string  `json:"error,omitempty"`
}

func showDelivery(d monitor.Delivery) delivery {
	shown := delivery{
		ID: id(d.ID), Service: d.Event.Service, Problem: d.Event.Problem, Channel: d.Channel, State: d.State,
		EventID: d.Event.ID, Type: d.Event.Type, Sequence: d.Event.Sequence, CreatedAt: instant(d.Event.At),
		NextAttemptAt: when(d.NextAttemptAt), SettledAt: when(d.SettledAt), AttemptCount: d.AttemptCount,
		Attempts: each(d.Attempts, func(a monitor.Attempt) attempt {
			return attempt{a.Number, instant(a.At), a.Duration.Milliseconds(), a.Error}
		}),
	}
	if d.Event.Incident != 0 {
		shown.Incident = id(d.Event.Incident)
	}
	return shown
}

func (s *server) deliveryRoutes() {
	route(s, op{id: "list-deliveries", route: "GET /monitoring/services/{id}/deliveries", summary: "Walk a service's notifications, newest first"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Paged
		}) (page[delivery], error) {
			found, err := s.manage.Deliveries(ctx, p, in.ID, manage.Paging(in.Paged))
			return pageOf(found, showDelivery), err
		})
	route(s, op{id: "resend-delivery", route: "POST /monitoring/services/{id}/deliveries/{delivery}/resend", summary: "Send a notification again, under the same event id"},
		func(ctx context.Context, p auth.Principal, in *struct {
			Named
			Delivery serial `path:"delivery"`
		}) (nothing, error) {
			return nothing{}, s.manage.Resend(ctx, p, in.ID, in.Delivery.number())
		})
	s.parkedRoutes()
}

type notice struct {
	Problem monitor.Problem `json:"problem" enum:"channel,location,config,database"`
	About   string          `json:"about,omitempty" doc:"The channel or the location."`
	Reason  string          `json:"reason"`
	Since   instant         `json:"since"`
}

func (s *server) parkedRoutes() {
	type one struct {
		Delivery serial `path:"delivery"`
	}
	type ofChannel struct {
		Channel string `query:"channel" required:"true"`
	}
	route(s, op{id: "list-parked", route: "GET /monitoring/parked", summary: "Walk the parked notifications of every service and channel, newest first", admin: true},
		func(ctx context.Context, p auth.Principal, in *Paged) (page[delivery], error) {
			found, err := s.manage.Parked(ctx, p, manage.Paging(*in))
			return pageOf(found, showDelivery), err
		})
	route(s, op{id: "resend-parked", route: "POST /monitoring/parked/{delivery}/resend", summary: "Send a parked notification again", admin: true},
		func(ctx context.Context, p auth.Principal, in *one) (nothing, error) {
			return nothing{}, s.manage.ResendParked(ctx, p, in.Delivery.number())
		})
	route(s, op{id: "discard-parked", route: "DELETE /monitoring/parked/{delivery}", summary: "Give up a parked notification", admin: true},
		func(ctx context.Context, p auth.Principal, in *one) (nothing, error) {
			return nothing{}, s.manage.DiscardParked(ctx, p, in.Delivery.number())
		})
	route(s, op{id: "resend-all-parked", route: "POST /monitoring/parked/resend", summary: "Send again all that is parked for a channel", admin: true},
		func(ctx context.Context, p auth.Principal, in *ofChannel) (nothing, error) {
			return nothing{}, s.manage.ResendAllParked(ctx, p, in.Channel)
		})
	route(s, op{id: "discard-all-parked", route: "DELETE /monitoring/parked", summary: "Give up all that is parked for a channel", admin: true},
		func(ctx context.Context, p auth.Principal, in *ofChannel) (nothing, error) {
			return nothing{}, s.manage.DiscardAllParked(ctx, p, in.Channel)
		})
	route(s, op{id: "list-notices", route: "GET /monitoring/notices", summary: "List the problems that tocsin itself has now", admin: true},
		func(ctx context.Context, p auth.Principal, _ *struct{}) (list[notice], error) {
			found, err := s.manage.Notices(ctx, p)
			return list[notice]{each(found, func(n *monitor.Notice) notice { return notice{n.Problem, n.About, n.Reason, instant(n.Since)} })}, err
		})
}
