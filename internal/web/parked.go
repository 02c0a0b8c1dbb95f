package web

import (
	"net/http"
	"slices"

	"github.com/tocsin/tocsin/internal/monitor"
)

func parked(v *visit) error {
	found, err := v.manage.Parked(v.ctx, v.who, v.paging())
	if err != nil {
		return err
	}
	backlogs, err := v.manage.Backlogs(v.ctx, v.who)
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "parked", struct {
		frame
		paged[monitor.Delivery]
		Backlogs []monitor.Backlog
	}{
		v.frame("channels", "Parked alerts"), paged[monitor.Delivery]{found.Items, v.older(found.Next)},
		slices.DeleteFunc(backlogs, func(b monitor.Backlog) bool { return b.Parked == 0 }),
	})
}

func resendParked(v *visit) error {
	return v.done(v.manage.ResendParked(v.ctx, v.who, v.id("id")), "/parked", "It will be sent again, under the same id.")
}

func discardParked(v *visit) error {
	return v.done(v.manage.DiscardParked(v.ctx, v.who, v.id("id")), "/parked", "It is discarded.")
}

func resendAllParked(v *visit) error {
	return v.done(v.manage.ResendAllParked(v.ctx, v.who, v.r.PostFormValue("channel")), "/parked", "They will be sent again, under the same ids.")
}

func discardAllParked(v *visit) error {
	return v.done(v.manage.DiscardAllParked(v.ctx, v.who, v.r.PostFormValue("channel")), "/parked", "They are discarded.")
}
