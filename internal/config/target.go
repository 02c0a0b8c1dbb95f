package config

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
)

const maxToken, maxTokens = 512, 10

func (p *problems) target(s *monitor.Service) {
	switch {
	case s.URL == "" && s.Heartbeat == nil:
		p.add("", "a service needs a url to check, or a heartbeat to wait for")
	case s.URL != "" && s.Heartbeat != nil:
		p.add("heartbeat", "a service has a url or a heartbeat, not both")
	case s.Heartbeat != nil:
		p.heartbeat(s)
	default:
		p.probe(s)
	}
}

func (p *problems) probe(s *monitor.Service) {
	compiled, err := probe.New(s, probe.Policy{})
	if err == nil {
		compiled.Close()
	} else if found, ok := errors.AsType[probe.Problems](err); ok {
		for _, problem := range found {
			*p = append(*p, Problem(problem))
		}
	} else {
		p.check("url", err)
	}
}

func (p *problems) heartbeat(s *monitor.Service) {
	h := s.Heartbeat
	p.between("heartbeat.every", h.Every, second, maxInterval)
	p.between("heartbeat.grace", h.Grace, 0, maxInterval)
	p.between("heartbeat.max-runtime", h.MaxRuntime, second, monitor.Duration(monitor.LongestRun))
	p.schedule("heartbeat.", "", h.Timezone)
	if h.Cron != "" {
		p.crontab(h.Cron)
	}
	switch {
	case h.Every != 0 && h.Cron != "":
		p.add("heartbeat.cron", "a heartbeat has every or cron, not both")
	case h.Timezone != "" && h.Cron == "":
		p.add("heartbeat.timezone", "a time zone goes with cron")
	case h.Grace != 0 && h.Every == 0 && h.Cron == "":
		p.add("heartbeat.grace", "with neither every nor cron the job is never late, so set one of them")
	}
	switch {
	case h.Token == "":
		p.add("heartbeat.token", "this key is required: the job calls /ping/<token>, so make it long and random")
	case len(h.Tokens()) > maxTokens:
		p.add("heartbeat.token", "list at most %d", maxTokens)
	case slices.ContainsFunc(h.Tokens(), func(token string) bool {
		return token == "" || len(token) > maxToken || strings.ContainsFunc(token, unicode.IsControl)
	}):
		p.add("heartbeat.token", "use 1 to %d bytes, with no line break", maxToken)
	case len(slices.Compact(slices.Sorted(slices.Values(h.Tokens())))) < len(h.Tokens()):
		p.add("heartbeat.token", "a token is listed twice")
	}
	if len(h.PingKey) > maxToken || strings.ContainsFunc(string(h.PingKey), unicode.IsControl) {
		p.add("heartbeat.ping-key", "use at most %d bytes, with no line break", maxToken)
	}
	for key, list := range map[string][]string{"conditions": s.Conditions, "warn": s.Warn} {
		if len(list) > 0 {
			p.add(key, "a heartbeat has no answer to test: the job reports success or failure itself")
		}
	}
	if len(s.Steps) > 0 {
		p.add("steps", "a heartbeat makes no request: a flow has a url")
	}
	if !slices.Equal(s.CheckedFrom(), []string{monitor.Local}) {
		p.add("locations", "a heartbeat calls the server, so no agent checks it")
	}
}

func (p *problems) crontab(expression string) {
	if crontab, err := monitor.ParseCrontab(expression, ""); err != nil {
		p.check("heartbeat.cron", err)
	} else if _, happens := crontab.After(time.Time{}); !happens {
		p.add("heartbeat.cron", "%.60q never happens", expression)
	}
}

// takes reports whether a default for the key means anything to this kind of service.
func takes(s *monitor.Service, key string) bool {
	if s.Heartbeat != nil {
		return slices.Contains([]string{"title", "group", "labels", "runbook", "slo", "heartbeat", "alert", "depends-on", "public", "paused"}, key)
	}
	if len(s.Steps) > 0 && (key == "method" || key == "body") {
		return false
	}
	return probe.Takes(string(s.URL), key)
}

// fitting leaves out the sound conditions that this kind of target has no value for.
func fitting(conditions []string, s *monitor.Service) []string {
	unfit := func(text string) bool {
		refused := probe.CheckCondition(string(s.URL), text) != nil || len(s.Steps) > 0 && probe.CheckFlowCondition(text) != nil
		return refused && probe.CheckCondition("", text) == nil
	}
	if !slices.ContainsFunc(conditions, unfit) {
		return conditions
	}
	return slices.DeleteFunc(slices.Clone(conditions), unfit)
}
