package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// dnsQuery is what a dns: URL asks, and of whom (RFC 4501).
type dnsQuery struct {
	question dns.Question
	// server is empty for the system's resolver.
	server  string
	tcpOnly bool
}

// subject is the name that the URL is about: for dns://, the one to look up.
func (p *Probe) subject() string {
	if p.target.Scheme != "dns" {
		return hostOf(p.address)
	}
	return cmp.Or(p.target.Opaque, strings.TrimPrefix(p.target.Path, "/"), p.target.Hostname())
}

func compileDNS(p *Probe) (exchange, error) {
	q := &dnsQuery{question: dns.Question{Qclass: dns.ClassINET}, server: p.dialer.nameServer, tcpOnly: p.dialer.nameServerTCP}
	switch hasPath := strings.TrimPrefix(p.target.Path, "/") != ""; {
	case hasPath && p.address != "":
		q.server, q.tcpOnly = p.address, false
	case p.target.Port() != "":
		return nil, errors.New("the URL names a resolver but nothing to look up: write dns://resolver:53/example.org")
	}
	for parameter := range strings.FieldsFuncSeq(strings.ToUpper(p.target.RawQuery), func(r rune) bool { return r == ';' || r == '&' }) {
		var known bool
		switch key, value, _ := strings.Cut(parameter, "="); key {
		case "TYPE":
			q.question.Qtype, known = dnsCode(dns.StringToType, key, value)
		case "CLASS":
			q.question.Qclass, known = dnsCode(dns.StringToClass, key, value)
		}
		if !known {
			return nil, fmt.Errorf("%.40q is not a DNS query: write type=A, or AAAA, CNAME, MX, NS, PTR, SOA, SRV, TXT and so on", parameter)
		}
	}
	name, err := asciiName(p.subject())
	if err != nil {
		return nil, err
	}
	if reverse, err := dns.ReverseAddr(name); err == nil {
		name, q.question.Qtype = reverse, cmp.Or(q.question.Qtype, dns.TypePTR)
	}
	if _, ok := dns.IsDomainName(name); !ok || strings.ContainsAny(name, "/ ") {
		return nil, errors.New("the URL has no valid name to look up: write dns://resolver/example.org?type=A, or dns://example.org")
	}
	q.question.Name, q.question.Qtype = dns.Fqdn(name), cmp.Or(q.question.Qtype, dns.TypeA)
	return q.exchange, nil
}

// dnsCode reads a type or a class: a mnemonic, a number, or RFC 3597's TYPE65.
func dnsCode(mnemonics map[string]uint16, prefix, text string) (uint16, bool) {
	if code, ok := mnemonics[text]; ok {
		return code, true
	}
	code, err := strconv.ParseUint(strings.TrimPrefix(text, prefix), 10, 16)
	return uint16(code), err == nil && code > 0
}

func (q *dnsQuery) exchange(ctx context.Context, a *attempt) error {
	server := q.server
	if server == "" {
		system, err := dns.ClientConfigFromFile("/etc/resolv.conf")
		if err != nil || len(system.Servers) == 0 {
			return localError("cannot read a resolver from /etc/resolv.conf: name one, as in dns://resolver/example.org")
		}
		server = net.JoinHostPort(system.Servers[0], system.Port)
	}
	answer, err := q.ask(ctx, a, server, true)
	if err == nil && refusesEDNS(answer) {
		answer, err = q.ask(ctx, a, server, false)
	}
	if err != nil {
		return err
	}
	a.facts.DNSRcode = cmp.Or(dns.RcodeToString[answer.Rcode], "RCODE"+strconv.Itoa(answer.Rcode))
	for _, record := range answer.Answer {
		if record.Header().Rrtype == q.question.Qtype || q.question.Qtype == dns.TypeANY {
			a.facts.Records = append(a.facts.Records, unescapeZone(recordText(record)))
		}
	}
	a.facts.Body = strings.Join(a.facts.Records, "\n")
	switch {
	case answer.Rcode != dns.RcodeSuccess:
		a.facts.NoBody = "the server answered " + a.facts.DNSRcode
	case a.facts.Records == nil:
		a.facts.NoBody = "no " + dns.Type(q.question.Qtype).String() + " record"
	}
	return nil
}

func refusesEDNS(answer *dns.Msg) bool {
	refusals := []int{dns.RcodeFormatError, dns.RcodeNotImplemented, dns.RcodeBadVers}
	return slices.Contains(refusals, answer.Rcode) && (answer.IsEdns0() == nil || answer.Rcode != dns.RcodeNotImplemented)
}

// ask leaves EDNS out of its last packet in any case, since some servers drop a query that has it.
func (q *dnsQuery) ask(ctx context.Context, a *attempt, server string, withEDNS bool) (*dns.Msg, error) {
	const datagramSize = 1232 // What passes unfragmented on any path.
	query := &dns.Msg{MsgHdr: dns.MsgHdr{Id: dns.Id(), RecursionDesired: true}, Question: []dns.Question{q.question}}
	plain, err := query.Pack()
	packed := plain
	if err == nil && withEDNS {
		packed, err = query.SetEdns0(datagramSize, false).Pack()
	}
	answer := new(dns.Msg)
	if err == nil && !q.tcpOnly {
		err = a.askDatagram(ctx, server, packed, plain, make([]byte, dns.DefaultMsgSize), func(reply []byte) bool {
			*answer = dns.Msg{}
			readable := answer.Unpack(reply) == nil || answer.Truncated || answer.Rcode == dns.RcodeFormatError
			return readable && answer.Response && answer.Id == query.Id
		})
	}
	if err == nil && (q.tcpOnly || answer.Truncated) {
		return a.askByTCP(ctx, server, query)
	}
	return answer, err
}

func (a *attempt) askByTCP(ctx context.Context, server string, query *dns.Msg) (*dns.Msg, error) {
	plain, err := a.dialerFor(server).direct(ctx, "tcp", server)
	if err != nil {
		return nil, err
	}
	a.reached(plain.RemoteAddr())
	conn := &dns.Conn{Conn: closeWith(ctx, plain)}
	defer conn.Close()
	if err := conn.WriteMsg(query); err != nil {
		return nil, err
	}
	return conn.ReadMsg()
}

// recordText writes a record as Gatus's conditions expect it.
func recordText(record dns.RR) string {
	switch r := record.(type) {
	case *dns.MX:
		return r.Mx
	case *dns.SRV:
		return r.Target + ":" + strconv.Itoa(int(r.Port))
	case *dns.SPF:
		return strings.Join(r.Txt, "")
	case *dns.TXT:
		return strings.Join(r.Txt, "")
	default:
		return strings.TrimPrefix(record.String(), record.Header().String())
	}
}

var zoneEscape = regexp.MustCompile(`\\(\d{3}|.)`)

// unescapeZone undoes the \" and the \195 of a zone file, which the library writes.
func unescapeZone(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return zoneEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 10, 8); err == nil && len(escape) == len(`\000`) {
			return string([]byte{byte(code)})
		}
		return escape[1:]
	})
}
