package server

import (
	"bufio"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// exposition writes Prometheus's text format itself: the client library takes ten times as
// long over each series, and would hold them all. A scraper that has left needs no answer,
// so errors are passed over.
type exposition struct {
	*bufio.Writer
	name string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (e *exposition) begin(name, kind, help string) {
	e.name = name
	_, _ = e.Write(family(name, kind, help))
}

// sample takes each label's name followed by its value.
func (e *exposition) sample(value float64, labels ...string) {
	line := append(e.AvailableBuffer(), e.name...)
	for i, separator := 0, byte('{'); i+1 < len(labels); i, separator = i+2, ',' {
		line = append(append(append(line, separator), labels[i]...), `="`...)
		line = append(append(line, labelEscapes.Replace(labels[i+1])...), '"')
	}
	if labels != nil {
		line = append(line, '}')
	}
	_, _ = e.Write(append(strconv.AppendFloat(append(line, ' '), value, 'f', -1, 64), '\n'))
}

func (m *serviceMetrics) writeTo(w io.Writer) {
	if m == nil {
		return
	}
	e := &exposition{Writer: bufio.NewWriterSize(w, 64<<10)}
	defer e.Flush()
	m.writeStates(e)
	m.writeReadings(e)
	m.writeJobs(e)
	m.writeBudgets(e)
}

func (m *serviceMetrics) writeStates(e *exposition) {
	e.begin("tocsin_service_info", "gauge", "Always 1. Its labels describe the service.")
	for _, s := range m.services {
		e.sample(1, "group", s.Group, "kind", kindOf(s.Service), "service", s.Name, "title", s.Label())
	}
	e.begin("tocsin_service_up", "gauge", "1 while the service is up or degraded, 0 while it is down; absent while it is unknown.")
	for _, s := range m.services {
		if s.status.IsUp() {
			e.sample(1, "group", s.Group, "service", s.Name)
		} else if s.status == monitor.Down {
			e.sample(0, "group", s.Group, "service", s.Name)
		}
	}
	e.begin("tocsin_service_duration_seconds", "gauge", "How long the service's last check took.")
	for _, s := range m.services {
		if s.status != monitor.Unknown && s.duration >= 0 {
			e.sample(s.duration.Seconds(), "group", s.Group, "service", s.Name)
		}
	}
	e.begin("tocsin_service_state", "gauge", "1 for the state at a location: up, degraded, down, unknown, maintenance or paused.")
	for _, p := range m.places {
		e.sample(1, "location", p.location, "service", p.service, "state", p.state)
	}
	e.begin("tocsin_incidents_open", "gauge", "Services with an open incident.")
	e.sample(float64(m.incidents))
}

func kindOf(svc *monitor.Service) string {
	scheme, _, _ := strings.Cut(strings.TrimSpace(string(svc.URL)), ":")
	switch {
	case svc.Heartbeat != nil:
		return "heartbeat"
	case len(svc.Steps) > 0:
		return "flow"
	default:
		return strings.ToLower(scheme)
	}
}

func (m *serviceMetrics) writeReadings(e *exposition) {
	e.begin("tocsin_service_checks_total", "counter", "Checks that this instance has stored, by their status.")
	for _, r := range m.readings {
		for i, status := range countedStatuses {
			// increase() misses the first failure unless its counter was there before.
			if r.checks[i] > 0 || status == monitor.Down {
				e.sample(float64(r.checks[i]), "location", r.location, "service", r.service, "status", string(status))
			}
		}
	}
	e.begin("tocsin_service_phase_seconds", "gauge", "How long each phase of the last check took.")
	for _, r := range m.readings {
		for _, phase := range r.Phases.List() {
			if phase.Milliseconds > 0 {
				e.sample(math.Round(float64(phase.Milliseconds)*1e3)/1e6, "location", r.location, "phase", phase.Key, "service", r.service)
			}
		}
	}
	e.begin("tocsin_service_certificate_expiry_timestamp_seconds", "gauge", "When the first of the service's certificates expires.")
	for _, r := range m.readings {
		if r.CertificateExpires != 0 {
			e.sample(float64(r.CertificateExpires), "location", r.location, "service", r.service)
		}
	}
	e.begin("tocsin_service_domain_expiry_timestamp_seconds", "gauge", "When the registration ends, for a service with a condition on that.")
	for _, r := range m.readings {
		if r.DomainExpires != 0 {
			e.sample(float64(r.DomainExpires), "location", r.location, "service", r.service)
		}
	}
}

func (m *serviceMetrics) writeJobs(e *exposition) {
	e.begin("tocsin_job_last_success_timestamp_seconds", "gauge", "When the job last reported a success.")
	for _, job := range m.jobs {
		if !job.succeededAt.IsZero() {
			e.sample(float64(job.succeededAt.Unix()), "service", job.service)
		}
	}
	e.begin("tocsin_job_next_due_timestamp_seconds", "gauge", "When the job should next report, before its grace. It is past while the job is late.")
	for _, job := range m.jobs {
		if !job.due.IsZero() {
			e.sample(float64(job.due.Unix()), "service", job.service)
		}
	}
}
