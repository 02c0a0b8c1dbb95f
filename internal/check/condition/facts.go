package condition

import (
	"net/http"
	"net/netip"
	"strings"
	"time"
)

// Placeholder names something that a check can see. Values combine with | into sets.
type Placeholder uint16

// The placeholders, in the order of placeholderNames.
const (
	Status Placeholder = 1 << iota
	ResponseTime
	Connected
	IP
	DNSRcode
	CertificateExpiration
	DomainExpiration
	Body
	Header
	// Store is a value that an earlier step of a flow has stored.
	Store

	everyPlaceholder = Store<<1 - 1
	timed            = ResponseTime | CertificateExpiration | DomainExpiration
)

var placeholderNames = [...]string{
	"[STATUS]", "[RESPONSE_TIME]", "[CONNECTED]", "[IP]", "[DNS_RCODE]",
	"[CERTIFICATE_EXPIRATION]", "[DOMAIN_EXPIRATION]", "[BODY]", "[HEADER]", "[STORE]",
}

// String lists the placeholders of the set as they are written.
func (p Placeholder) String() string {
	var names []string
	for i, name := range placeholderNames {
		if p&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// Facts is what one check saw.
type Facts struct {
	Connected bool
	// Answered is set once the exchange with the target is complete. Until then,
	// only Connected, ResponseTime and IP have values.
	Answered     bool
	ResponseTime time.Duration
	IP           netip.Addr
	Status       int
	DNSRcode     string
	Certificate  Expiry
	Domain       Expiry
	Header       http.Header
	Body         string
	// Records are the answers that make up the Body of a DNS check. Their order
	// is arbitrary, so the body equals whatever one of them equals.
	Records []string
	// NoBody says why a complete answer holds no value, such as a query that found no row.
	NoBody string
	// Stored has the values of a flow's earlier steps.
	Stored map[string]string
	// BodyMissing says why the body could not be read whole.
	BodyMissing string
	// Done, once closed, fails the conditions that could take long: those that read
	// the body or match a pattern. It may be nil.
	Done <-chan struct{}
}

// Expiry is how long a certificate or a domain has left.
type Expiry struct {
	// Of is the host or the domain, and empty if there is no value.
	Of   string
	At   time.Time
	Left time.Duration
	// Missing says why there is no value.
	Missing string
}
