package kuma

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/check/condition"
)

func TestAConditionLooksAtTheFieldOfARecordThatKumaDoes(t *testing.T) {
	t.Parallel()
	const equals, contains, soa = "%[1]s", "%[2]s%[1]s%[2]s", "ns1.example.org. admin.other.org. 7 1 2 3 4"
	for _, c := range []struct {
		kind, form, value, record string
		want                      bool
	}{
		{"CAA", equals, "ca.example", `0 issue "ca.example"`, true},
		{"CAA", equals, "ca.example", `0 issuewild "ca.example"`, false},
		{"CAA", contains, "issue", `0 issue "ca.example"`, false},
		{"SOA", equals, "ns1.example.org", soa, true},
		{"SOA", contains, "example", soa, true},
		{"SOA", contains, "other", soa, false},
		{"SRV", equals, "sip.example.org", "sip.example.org.:5060", true},
	} {
		pattern := recordPattern(c.kind, c.form, c.value)
		if _, err := condition.Parse("[BODY] == " + pattern); err != nil {
			t.Error(err)
		}
		if regexp.MustCompile(strings.TrimSuffix(strings.TrimPrefix(pattern, "regex("), ")")).MatchString(c.record) != c.want {
			t.Errorf("%s on %s: want %v", pattern, c.record, c.want)
		}
	}
}
