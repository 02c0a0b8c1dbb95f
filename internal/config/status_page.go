package config

import (
	"cmp"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/tocsin/tocsin/internal/monitor"
)

func (l *loader) readStatusPages() {
	for _, at := range l.statusPages {
		page := &monitor.StatusPage{}
		l.decodeAt(at.place, page)
		l.readLogo(at.place, page)
		page.Name, page.Meta.Source = at.name, monitor.FromFile
		l.config.StatusPages = append(l.config.StatusPages, page)
	}
}

// CheckStatusPage lists what is wrong with a page that is to join the catalog.
func CheckStatusPage(page *monitor.StatusPage, catalog *monitor.Catalog, externalURL string) []Problem {
	return newIndex(catalog).checkStatusPage(page, externalURL)
}

func (x *index) checkStatusPage(page *monitor.StatusPage, externalURL string) []Problem {
	p := oversized(page)
	if p != nil {
		return p
	}
	p.name(page.Name)
	p.room("status pages", len(x.StatusPages), x.StatusPages[page.Name] != nil)
	p.line("title", page.Title, maxTitle)
	p.line("description", strings.ReplaceAll(page.Description, "\n", " "), maxDescription)
	p.match(page.Match)
	p.check("logo", checkLogo(page.Logo))
	if page.Domain != "" {
		x.domain(&p, page, externalURL)
	}
	switch name := page.Subscribe.Mail; {
	case name == "":
	case x.Channels[name] == nil:
		p.add("subscribe.mail", "there is no channel %.60q%s", name, suggest(x, name, x.Channels))
	case x.Channels[name].SMTP == "":
		p.add("subscribe.mail", "%s is not an smtp channel", name)
	case page.URL(externalURL) == "":
		p.add("subscribe.mail", "the mails link to the page: give it a domain, or set external-url")
	}
	return p
}

// domain refuses an address and a name with no dot, so that those always lead to the rest of tocsin.
func (x *index) domain(p *problems, page *monitor.StatusPage, externalURL string) {
	ascii, err := idna.New(idna.MapForLookup(), idna.VerifyDNSLength(true)).ToASCII(strings.TrimSuffix(page.Domain, "."))
	_, notAddress := netip.ParseAddr(ascii)
	switch {
	case err != nil || notAddress == nil || !strings.Contains(ascii, ".") || strings.HasSuffix(ascii, "."):
		p.add("domain", "write a host's name alone, such as status.example.org, with no scheme, port or path")
	case ascii != page.Domain:
		p.add("domain", "write it as browsers send it: %s", ascii)
	case ascii == HostOf(externalURL):
		p.add("domain", "this is the host of external-url, and nothing else of tocsin would answer there: choose another")
	}
	for _, other := range x.StatusPages {
		if other.Domain == page.Domain && other.Name != page.Name {
			p.add("domain", "the page %s has the same domain", other.Name)
			return
		}
	}
}

// HostOf is the host of a URL, spelt as a page's domain is.
func HostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	host := strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
	ascii, _ := idna.Lookup.ToASCII(host) // What is no domain stays as it is.
	return cmp.Or(ascii, host)
}
