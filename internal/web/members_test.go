package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store"
)

func TestMembersAreShownAPageAtATime(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "api"})
	for i := range 101 {
		s.check(s.store.ChangeMember(t.Context(), "api", store.Member{Subject: fmt.Sprintf("m%03d", i), Role: monitor.Viewer}, func(int, int) error { return nil }))
	}
	admin := s.stranger()
	admin.send("GET", s.link("root"), "")
	first, second := admin.send("GET", "/services/api/members", "").text, admin.send("GET", "/services/api/members?cursor=m099", "").text
	if !strings.Contains(first, "?cursor=m099") || strings.Contains(first, "m100") || !strings.Contains(second, "m100") || strings.Contains(second, "m098") {
		t.Errorf("the pages are:\n%.3000s\n%s", first, second)
	}
}
