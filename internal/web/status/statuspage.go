package status

import (
	"encoding/json"
	"time"
)

// The types here are those of Statuspage's public API, version 2, which status aggregators read.

type pageJSON struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	URL       string    `json:"url"`
	TimeZone  string    `json:"time_zone"`
	UpdatedAt time.Time `json:"updated_at"`
}

type indicatorJSON struct {
	Indicator   string `json:"indicator"`
	Description string `json:"description"`
}

type statusJSON struct {
	Page   pageJSON      `json:"page"`
	Status indicatorJSON `json:"status"`
}

type summaryJSON struct {
	statusJSON
	Components   []*componentJSON `json:"components"`
	Incidents    []incidentJSON   `json:"incidents"`
	Maintenances []incidentJSON   `json:"scheduled_maintenances"`
}

type componentJSON struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Status      string    `json:"status"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Position    int       `json:"position"`
	Description *string   `json:"description"`
	Showcase    bool      `json:"showcase"`
	StartDate   *string   `json:"start_date"`
	GroupID     *string   `json:"group_id"`
	PageID      string    `json:"page_id"`
	Group       bool      `json:"group"`
	OnlyIfWorse bool      `json:"only_show_if_degraded"`
	// Members are the ids of a group's components.
	Members []string `json:"components,omitempty"`
}

type incidentJSON struct {
	ID             string           `json:"id"`
	Name           string           `json:"name"`
	Status         string           `json:"status"`
	CreatedAt      time.Time        `json:"created_at"`
	UpdatedAt      time.Time        `json:"updated_at"`
	MonitoringAt   *time.Time       `json:"monitoring_at"`
	ResolvedAt     *time.Time       `json:"resolved_at"`
	Impact         string           `json:"impact"`
	Shortlink      string           `json:"shortlink"`
	StartedAt      time.Time        `json:"started_at"`
	PageID         string           `json:"page_id"`
	Updates        []updateJSON     `json:"incident_updates"`
	Components     []*componentJSON `json:"components"`
	ScheduledFor   time.Time        `json:"scheduled_for,omitzero"`
	ScheduledUntil time.Time        `json:"scheduled_until,omitzero"`
}

type updateJSON struct {
	ID         string    `json:"id"`
	Status     string    `json:"status"`
	Body       string    `json:"body"`
	IncidentID string    `json:"incident_id"`
	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	DisplayAt  time.Time `json:"display_at"`
}

func escapeJSON(text string) string {
	quoted, _ := json.Marshal(text) // A string always can be.
	return string(quoted[1 : len(quoted)-1])
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
