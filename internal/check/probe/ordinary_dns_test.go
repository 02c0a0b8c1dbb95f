package probe

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestNoRecordPassesNoConditionOnIt(t *testing.T) {
	t.Parallel()
	server := "dns://" + serveDNS(t, "a.test. A 192.0.2.1")
	expect(t, service{URL: secret.URL(server + "/a.test"), Conditions: list("[BODY] != 0.0.0.0")}, monitor.Up)
	expect(t, service{URL: secret.URL(server + "/b.test"), Conditions: list("[BODY] != 0.0.0.0")}, monitor.Down, "(the server answered NXDOMAIN)")
	expect(t, service{URL: secret.URL(server + "/a.test?type=AAAA"), Conditions: list("[BODY] != pat(::*)")}, monitor.Down, "(no AAAA record)")
	expect(t, service{URL: secret.URL(server + "/b.test"), Conditions: list("has([BODY]) == false")}, monitor.Up)
}

func TestARecordIsComparedWithoutItsZoneFileEscapes(t *testing.T) {
	t.Parallel()
	server := "dns://" + serveDNS(t, `a.test. TXT "say \"Gr\195\182\195\159e\"; " "a\\b"`, `a.test. PTR Front\ Desk.test.`)
	expect(t, service{URL: secret.URL(server + "/a.test?type=TXT"), Conditions: list(`[BODY] == 'say "Größe"; a\b'`)}, monitor.Up)
	expect(t, service{URL: secret.URL(server + "/a.test?type=PTR"), Conditions: list(`[BODY] == Front Desk.test.`)}, monitor.Up)
}

func TestAServerWithoutEDNSIsAskedAgainWithoutIt(t *testing.T) {
	t.Parallel()
	const silence = -1
	for _, objection := range []int{dns.RcodeFormatError, dns.RcodeNotImplemented, silence} {
		server := listenUDP(t, func(packet string) string {
			var query dns.Msg
			_ = query.Unpack([]byte(packet))
			answer := new(dns.Msg).SetReply(&query)
			switch {
			case query.IsEdns0() == nil:
				answer.Answer = []dns.RR{must(dns.NewRR("a.test. A 192.0.2.1"))}
			case objection == silence:
				return ""
			default:
				answer.Rcode, answer.Question = objection, nil
			}
			return string(must(answer.Pack()))
		})
		expect(t, service{URL: secret.URL("dns://" + server + "/a.test"), Timeout: 6 * short}, monitor.Up)
	}
}

func TestWHOISIsAskedWhereThereIsNoRDAP(t *testing.T) {
	t.Parallel()
	directory := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { say(w, `{"services":[]}`) })
	s := service{URL: secret.URL("dns://" + serveDNS(t) + "/www.example.io"), Conditions: list("[DOMAIN_EXPIRATION] > 30d")}
	withRecord := func(ends time.Time) *Probe {
		p := compile(t, s, Policy{})
		p.domain.directory, p.domain.whois = directory, func(context.Context, string) (time.Time, error) { return ends, nil }
		return p
	}
	expectOf(t, withRecord(time.Now().Add(threeDays)), monitor.Down, "3d left for example.io")
	expectOf(t, withRecord(time.Time{}), monitor.Degraded, "WHOIS look-up failed: the registry publishes no expiry for example.io")
}
