package live

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// selfName is the service that an instance with nothing else to watch makes of itself.
const selfName = "tocsin"

// commandServices returns a service for each URL on the command line, or one for
// the instance's own /healthz if nothing at all is being watched.
func commandServices(urls []string, self string, cfg *config.Config, catalog *monitor.Catalog) ([]*monitor.Service, error) {
	var services []*monitor.Service
	for i, text := range urls {
		if slices.Contains(urls[:i], text) {
			continue
		}
		target, err := url.Parse(text)
		if err != nil || target.Host == "" {
			return nil, fmt.Errorf("argument %d is not a URL: write it whole, such as https://example.org/health; a config goes after --config", i+1)
		}
		svc := &monitor.Service{
			Title: target.Host + strings.TrimSuffix(target.Path, "/"), URL: secret.URL(text),
			Interval: cfg.Defaults.Interval, Timeout: cfg.Defaults.Timeout, Alert: cfg.Defaults.Alert,
			Meta: monitor.Meta{Source: monitor.FromCommand},
		}
		svc.Name = freeName(svc.Title, func(name string) bool {
			named := func(other *monitor.Service) bool { return other.Name == name }
			stored := catalog.Services[name]
			return slices.ContainsFunc(services, named) || slices.ContainsFunc(cfg.Services, named) || stored != nil && string(stored.URL) != text
		})
		if stored := catalog.Services[svc.Name]; stored != nil && stored.Meta.Source == monitor.FromAPI {
			continue // Someone has edited or archived it since.
		}
		bare := *svc
		bare.Alert = monitor.Alert{}
		if problems := config.CheckService(&bare, catalog); len(problems) > 0 {
			return nil, fmt.Errorf("argument %d: %s", i+1, problems[0].Message)
		}
		services = append(services, svc)
	}
	if len(urls)+len(cfg.Services) == 0 && watchesItself(cfg, catalog) {
		services = append(services, &monitor.Service{
			Name: selfName, Title: "Tocsin", URL: secret.URL(self + "/healthz"), Meta: monitor.Meta{Source: monitor.FromCommand},
		})
	}
	for _, svc := range services {
		stored := catalog.Services[svc.Name]
		svc.Paused = stored != nil && stored.Meta.Source == monitor.FromCommand && stored.Paused
	}
	return services, nil
}

// watchesItself is also true once the service exists, since the port may have changed.
func watchesItself(cfg *config.Config, catalog *monitor.Catalog) bool {
	if self := catalog.Services[selfName]; self != nil && (self.Meta.Source != monitor.FromCommand || !self.Meta.Archived) {
		return self.Meta.Source == monitor.FromCommand
	}
	for _, svc := range catalog.Services {
		declared := svc.Meta.Source == monitor.FromFile || svc.Meta.Source == monitor.FromCommand
		if !svc.Meta.Archived && (!declared || cfg.Blank()) {
			return false
		}
	}
	return true
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func freeName(title string, taken func(string) bool) string {
	const room = 45 // leaves space for a number
	base := notInNames.ReplaceAllString(strings.ToLower(title), "-")
	base = cmp.Or(strings.Trim(base[:min(len(base), room)], "-"), "service")
	name := base
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
