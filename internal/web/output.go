package web

import "github.com/tocsin/tocsin/internal/monitor"

func jobOutput(v *visit, _ *serviceView) ([]monitor.Output, error) {
	return v.manage.JobOutput(v.ctx, v.who, v.name())
}
