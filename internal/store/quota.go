package store

import (
	"context"

	"github.com/tocsin/tocsin/internal/monitor"
)

// withinQuota runs an edit's writes, and fails if they take the creator of what they
// change past the editor's quota. Edits take turns, so two cannot share the last place.
func (e *edit) withinQuota(ctx context.Context, write func() error) error {
	var creator string // A member changes one definition at a time.
	for _, c := range e.Services {
		creator = c.After.Meta.Creator
	}
	for _, c := range e.Windows {
		if c.After != nil {
			creator = c.After.Meta.Creator
		}
	}
	if creator == "" || e.By.Quota == (monitor.Quota{}) {
		return write()
	}
	before, err := e.usage(ctx, creator, e.before.Services)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	after, err := e.usage(ctx, creator, changed(e.before.Services, e.Services))
	if err != nil {
		return err
	}
	return e.By.Quota.Check(before, after)
}

func (e *edit) usage(ctx context.Context, creator string, services map[string]*monitor.Service) (usage monitor.Usage, err error) {
	err = e.each(ctx, func(scan scanFunc) error {
		var name string
		var bytes int
		err := scan(&name, &bytes)
		if svc := services[name]; svc != nil {
			usage.AddService(svc, bytes)
		} else {
			usage.AddWindow(bytes)
		}
		return err
	}, `SELECT name, octet_length(definition) FROM services WHERE creator = $1
		UNION ALL SELECT '', octet_length(definition) FROM maintenance_windows WHERE creator = $1`, creator)
	return usage, err
}
