package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tocsin/tocsin/internal/monitor"
)

const secret = "for-loopback-only-0123456789abcdefghij"

// Access is the line of config that lets an Instance's methods in.
const Access = "auth: { jwt-secret: " + secret + " }\n"

// Row is a check as the API returns it.
type Row struct {
	ID               int64 `json:",string"`
	Status           monitor.Status
	CheckedAt        time.Time
	Location, Reason string
}

// Incident is an outage as the API returns it. EndedAt is zero while it is open.
type Incident struct {
	ID                 string
	StartedAt, EndedAt time.Time
}

// Get asks for a path as an admin. Any status but 200 is an error.
func (i *Instance) Get(ctx context.Context, path string) ([]byte, error) {
	claims := jwt.MapClaims{"sub": "harness", "scope": "monitor.admin", "exp": time.Now().Add(time.Hour).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+i.Address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %s", path, reply.Status, body)
	}
	return body, err
}

// History walks the cursor route, and returns a service's rows oldest first.
func (i *Instance) History(ctx context.Context, service string) ([]Row, error) {
	return walk[Row](ctx, i, "/api/v1/health/history/cursor?size=100&service="+service)
}

// Incidents returns a service's incidents, oldest first.
func (i *Instance) Incidents(ctx context.Context, service string) ([]Incident, error) {
	return walk[Incident](ctx, i, "/api/v1/monitoring/services/"+service+"/incidents?size=100")
}

func walk[T any](ctx context.Context, i *Instance, path string) (all []T, _ error) {
	for cursor := ""; ; {
		body, err := i.Get(ctx, path+cursor)
		if err != nil {
			return nil, err
		}
		var page struct {
			Data struct {
				Items      []T
				NextCursor string
			}
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Data.Items...)
		if page.Data.NextCursor == "" {
			slices.Reverse(all)
			return all, nil
		}
		cursor = "&cursor=" + page.Data.NextCursor
	}
}

// Metric reads one series, named as /metrics spells it, labels included.
func (i *Instance) Metric(ctx context.Context, series string) (float64, error) {
	body, err := i.Get(ctx, "/metrics")
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(body)) {
		if value, ok := strings.CutPrefix(line, series+" "); ok {
			return strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
	}
	return 0, fmt.Errorf("the metrics have no %s", series)
}

// Step is one that a route took, as an incident's timeline has it.
type Step struct {
	At    time.Time
	Step  int
	Early bool
}

// Steps returns those of an incident, oldest first.
func (i *Instance) Steps(ctx context.Context, service, incident string) ([]Step, error) {
	moments, err := walk[Step](ctx, i, "/api/v1/monitoring/services/"+service+"/incidents/"+incident+"/timeline")
	slices.Reverse(moments)
	return slices.DeleteFunc(moments, func(s Step) bool { return s.Step == 0 }), err
}
