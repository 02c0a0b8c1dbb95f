package agent

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/agent/uplink"
	"github.com/tocsin/tocsin/internal/broker"
	"github.com/tocsin/tocsin/internal/check/spool"
)

// Options are what an agent starts with: Server and Token, or Broker and Location.
type Options struct {
	Server, Token string
	// CA is PEM text, with the authorities to trust for Server in place of the machine's.
	CA []byte
	// AllowHTTP lets Server be an http:// URL that is not on loopback.
	AllowHTTP bool

	Broker, Location string

	// Connectivity has targets that tell the agent's own outage from a service's.
	Connectivity []string
	// Spool is the folder for results that could not be sent before a stop.
	Spool string
	Log   *slog.Logger
}

// route is how an agent reaches the servers, and for which location.
type route struct {
	transport uplink.Transport
	location  string
	// spool does not depend on a token or a password, so results outlast a change of those.
	spool spool.File
}

func (o Options) route() (route, error) {
	switch {
	case o.Server != "" && o.Broker != "":
		return route{}, errors.New("give either --server or --broker")
	case o.Server != "":
		return o.overHTTPS()
	case o.Broker == "":
		return route{}, errors.New("an agent needs --server and TOCSIN_TOKEN, or --broker and --location")
	case o.Location == "":
		return route{}, errors.New("an agent on a broker needs --location")
	}
	if err := errors.Join(broker.CheckURL(o.Broker), protocol.CheckLocation(o.Location)); err != nil {
		return route{}, err
	}
	address := o.Broker[strings.LastIndex(o.Broker, "@")+1:]
	return route{broker.NewTransport(o.Broker), o.Location, spool.In(o.Spool, address, o.Location)}, nil
}

func (o Options) overHTTPS() (route, error) {
	server, err := url.Parse(strings.TrimRight(o.Server, "/"))
	token := strings.TrimSpace(o.Token)
	location := cmp.Or(protocol.LocationInToken(token), o.Location)
	switch {
	case err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" || server.User != nil || server.RawQuery+server.Fragment != "":
		return route{}, errors.New("--server is a URL such as https://tocsin.example.org or https://example.org/tocsin")
	case server.Scheme == "http" && !o.AllowHTTP && !isLoopback(server.Hostname()):
		return route{}, errors.New("over http:// the token and the services' secrets would travel unencrypted: use https://, or --allow-http on a network that you trust")
	case token == "":
		return route{}, errors.New("an agent needs a token in TOCSIN_TOKEN: make one with `tocsin agent-token create --location NAME`")
	case o.Location != "" && o.Location != location:
		return route{}, fmt.Errorf("the token is for the location %s: leave --location out, or use another token", location)
	}
	var roots *x509.CertPool
	if o.CA != nil {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM(o.CA) {
			return route{}, errors.New("--ca has no certificate in PEM form")
		}
	}
	return route{uplink.NewHTTPS(server.String(), token, roots), location, spool.In(o.Spool, server.String(), location)}, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
