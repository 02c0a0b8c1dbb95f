package probe

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func checkOfBody(t *testing.T, body string, svc monitor.Service) monitor.Result {
	t.Helper()
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	defer target.Close()
	svc.Name, svc.URL = "api", secret.URL(target.URL)
	p, err := New(&svc, Policy{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	result, _ := p.Check(t.Context())
	return result
}

func TestConditionsThatWouldTakeMinutesAreGivenUp(t *testing.T) {
	t.Parallel()
	slow := "[BODY] != pat(*a" + strings.Repeat("?", 4000) + "b)"
	result := checkOfBody(t, strings.Repeat("a", 1<<20), monitor.Service{Conditions: slices.Repeat([]string{slow}, 8)})
	if seen := result.Detail.Conditions; result.Status != monitor.Down || !strings.Contains(seen[len(seen)-1].Value, "took too long") {
		t.Errorf("%s: %.100s", result.Status, result.Reason)
	}
}

func TestARowKeepsLittleOfLongConditionsAndTheFailedOnesFirst(t *testing.T) {
	t.Parallel()
	long := slices.Repeat([]string{"[BODY] != " + strings.Repeat("<", 4000)}, 100)
	result := checkOfBody(t, "ok", monitor.Service{Conditions: append(long[1:], "[STATUS] == 404"), Warn: long})
	size := 0
	for _, o := range result.Detail.Conditions {
		size += len(o.Condition) + len(o.Value)
	}
	if first := result.Detail.Conditions[0]; size > 8<<10 || first.Condition != "[STATUS] == 404" {
		t.Errorf("the row keeps %d bytes, and first %.40q", size, first.Condition)
	}
}

func TestAMemberWhoHoldsAllTheirShareLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	greedy := allowance{share: shareOf(t.Name())}
	if err := greedy.reserve(t.Context(), mostBody); err != nil {
		t.Fatal(err)
	}
	defer greedy.release()
	if more := (allowance{share: greedy.share}); !errors.Is(more.use(freeBody+1), errNoRoom) {
		t.Error("the member got more than their share")
	}
	other := monitor.Service{Conditions: []string{"len([BODY]) > 0"}, Meta: monitor.Meta{Creator: "another"}}
	if result := checkOfBody(t, strings.Repeat("a", 1<<20), other); result.Status != monitor.Up {
		t.Error(result.Reason)
	}
}
