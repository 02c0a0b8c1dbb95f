package api

import (
	"context"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/monitor"
)

type accessRule struct {
	Stored
	Name string `json:"name,omitempty" doc:"Permanent. PUT takes it from the path."`
	monitor.AccessRule
}

func (s *server) accessRuleRoutes() {
	rules := collection[monitor.AccessRule, accessRule]{
		of: s.manage.AccessRules(), what: "access rule", path: "/access/rules",
		show: func(_ context.Context, _ auth.Principal, rules ...*monitor.AccessRule) ([]accessRule, error) {
			return each(rules, func(r *monitor.AccessRule) accessRule { return accessRule{stored(r.Name, r.Meta), r.Name, *r} }), nil
		},
		read: func(r accessRule) (*monitor.AccessRule, error) {
			r.AccessRule.Name = r.Name
			return &r.AccessRule, nil
		},
		name: func(r *accessRule) *string { return &r.Name },
	}
	rules.addReads(s)
	rules.addChanges(s)
}
