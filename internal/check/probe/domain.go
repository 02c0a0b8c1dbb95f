package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/tocsin/tocsin/internal/check/condition"
)

const (
	// rdapDirectory says which server answers for each top-level domain (RFC 9224).
	rdapDirectory = "https://data.iana.org/rdap/dns.json"
	// Registries limit how often they are asked, and dates move once a year.
	domainRefresh = 6 * time.Hour
	domainRetry   = 10 * time.Minute
)

// domainCache knows when a service's domain expires.
type domainCache struct {
	name, directory string
	whois           func(ctx context.Context, domain string) (time.Time, error)

	mu        sync.Mutex
	expires   time.Time
	failure   string
	refreshAt time.Time
}

// newDomainCache finds the part of host that is bought from a registry.
func newDomainCache(host string) (*domainCache, error) {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if _, err := netip.ParseAddr(host); err != nil {
		labels := strings.Split(host, ".")
		for i := range len(labels) - 1 {
			rest := strings.Join(labels[i+1:], ".")
			if suffix, icann := publicsuffix.PublicSuffix(rest); icann && suffix == rest {
				return &domainCache{name: labels[i] + "." + rest, directory: rdapDirectory, whois: askWHOIS}, nil
			}
		}
	}
	return nil, errors.New("[DOMAIN_EXPIRATION] needs a host under a registered domain, such as www.example.org")
}

// expiry asks the registry if it is time to. The last date stands while it is away.
func (c *domainCache) expiry(ctx context.Context, p *Probe) condition.Expiry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().After(c.refreshAt) {
		ctx, cancel := context.WithTimeout(ctx, p.service.Deadline())
		defer cancel()
		// The service's own authorities and resolver need not know the registry.
		public := &Probe{service: p.service, dialer: dialer{policy: p.dialer.policy, proxy: p.dialer.proxy, proxyRoots: p.dialer.proxyRoots}}
		protocol := "RDAP"
		expires, err := c.askRDAP(ctx, public.sideClient())
		if errors.Is(err, errNoRDAP) {
			protocol = "WHOIS"
			expires, err = c.whois(ctx, c.name)
		}
		if err == nil && expires.IsZero() {
			err = fmt.Errorf("the registry publishes no expiry for %s", c.name)
		}
		if err != nil {
			c.failure, c.refreshAt = protocol+" look-up failed: "+describeNetwork(withoutDetail(err)), time.Now().Add(domainRetry)
		} else {
			c.expires, c.refreshAt = expires, time.Now().Add(domainRefresh)
		}
	}
	if c.expires.IsZero() {
		return condition.Expiry{Missing: c.failure}
	}
	return condition.Expiry{Of: c.name, At: c.expires, Left: time.Until(c.expires)}
}

var errNoRDAP = errors.New("the registry has no RDAP server")

// askRDAP returns the zero time if the registry publishes no expiry.
func (c *domainCache) askRDAP(ctx context.Context, client *http.Client) (time.Time, error) {
	var directory struct{ Services [][2][]string }
	if err := getJSON(ctx, client, c.directory, &directory); err != nil {
		return time.Time{}, err
	}
	top := c.name[strings.LastIndexByte(c.name, '.')+1:]
	i := slices.IndexFunc(directory.Services, func(entry [2][]string) bool { return slices.Contains(entry[0], top) && len(entry[1]) > 0 })
	if i < 0 {
		return time.Time{}, errNoRDAP
	}
	var domain struct {
		Events []struct{ EventAction, EventDate string }
	}
	if err := getJSON(ctx, client, strings.TrimSuffix(directory.Services[i][1][0], "/")+"/domain/"+c.name, &domain); err != nil {
		return time.Time{}, err
	}
	for _, event := range domain.Events {
		if event.EventAction == "expiration" {
			return time.Parse(time.RFC3339, event.EventDate)
		}
	}
	return time.Time{}, nil
}

func getJSON(ctx context.Context, client *http.Client, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header = http.Header{"Accept": {"application/rdap+json, application/json"}, "User-Agent": {userAgent}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxBody)).Decode(into)
}
