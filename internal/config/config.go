// Package config reads, checks and watches tocsin's config. The API and the
// forms run the same checks on what they are given.
package config

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// Config is a config that passed every check. Its services have the defaults
// merged in and share memory with them, so nobody changes one in place.
type Config struct {
	Listen   string     `yaml:"listen"`
	Database secret.URL `yaml:"database"`
	// ExternalURL is where people reach the server. It never ends in a slash.
	ExternalURL  string        `yaml:"external-url"`
	StatusPage   StatusPage    `yaml:"status-page"`
	Metrics      Metrics       `yaml:"metrics"`
	Auth         Auth          `yaml:"auth"`
	Network      Network       `yaml:"network"`
	Quota        monitor.Quota `yaml:"quota"`
	Limits       Limits        `yaml:"limits"`
	Broker       Broker        `yaml:"broker"`
	Retention    Retention     `yaml:"retention"`
	Connectivity []string      `yaml:"connectivity"`
	Notices      Notices       `yaml:"notices"`
	Watchdog     secret.Text   `yaml:"watchdog"`

	// Channels is written as a mapping from each name to its keys.
	Channels []*monitor.Channel `yaml:"channels"`
	Defaults monitor.Service    `yaml:"defaults"`
	// Templates are merged into the services that use them, and not kept.
	Templates   map[string]monitor.Service `yaml:"templates" json:"-"`
	Services    []*monitor.Service         `yaml:"services"`
	Maintenance []*monitor.Window          `yaml:"maintenance"`
	Routes      []*monitor.Route           `yaml:"routes"`
	// Rotations is written as Channels is.
	Rotations []*monitor.Rotation   `yaml:"rotations"`
	Access    []*monitor.AccessRule `yaml:"access"`
	// StatusPages is written as Channels is.
	StatusPages []*monitor.StatusPage `yaml:"status-pages"`

	// Warnings are what is allowed, but could leave an outage unheard.
	Warnings Faults `yaml:"-"`

	origin origin
}

// Retention says which history is deleted, and how gently.
type Retention struct {
	Enabled      bool             `yaml:"enabled"`
	Days         int              `yaml:"days"`
	BatchSize    int              `yaml:"batch-size"`
	Delay        monitor.Duration `yaml:"delay"`
	InitialDelay monitor.Duration `yaml:"initial-delay"`
	// Archive is a folder that gets the rows before they are deleted.
	Archive string `yaml:"archive"`
}

// Auth says whose tokens and sign-ins are accepted.
type Auth struct {
	JWTSecret    secret.Text `yaml:"jwt-secret"`
	Issuer       string      `yaml:"issuer"`
	Audience     string      `yaml:"audience"`
	ClientID     string      `yaml:"client-id"`
	ClientSecret secret.Text `yaml:"client-secret"`
	// Scopes are those asked for at sign-in, separated by spaces.
	Scopes       string `yaml:"scopes"`
	SubjectClaim string `yaml:"subject-claim"`
	// ScopeClaim is the claim of an API token that holds its scopes.
	ScopeClaim string `yaml:"scope-claim"`
	// TrustEmail takes an address as verified though the issuer does not say so.
	TrustEmail bool `yaml:"trust-email"`
	// Someone is an admin if their AdminClaim is, or contains, AdminValue.
	AdminClaim string `yaml:"admin-claim"`
	AdminValue string `yaml:"admin-value"`
}

// Limits raises what a member may have.
type Limits struct {
	// ServicesPerMember, unless it is zero, takes the place of the quota's.
	ServicesPerMember int `yaml:"services-per-member"`
}

// Notices says who hears of tocsin's own problems.
type Notices struct {
	Channels []string `yaml:"channels"`
}

// Broker is the RabbitMQ server for events and agents.
type Broker struct {
	URL secret.URL `yaml:"url"`
}

// Network lists the private ranges that a non-admin's target may reach.
type Network struct {
	Allow []netip.Prefix `yaml:"allow"`
}

// Metrics says whether /metrics needs no token.
type Metrics struct {
	Public bool `yaml:"public"`
}

// StatusPage holds the words at the top of the public page.
type StatusPage struct {
	Title       string `yaml:"title"`
	Description string `yaml:"description"`
}

// Path is the file or folder that the config came from, and empty if none.
func (c *Config) Path() string { return c.origin.path }

// Blank reports whether there was no file or nothing in it. A failed command
// leaves an empty file behind, so that is no request to remove anything.
func (c *Config) Blank() bool { return c.origin.path == "" || c.origin.empty }

// Catalog has the config's definitions. Of two with one name it has the first.
func (c *Config) Catalog() *monitor.Catalog {
	return &monitor.Catalog{
		Services:    byName(c.Services, func(s *monitor.Service) string { return s.Name }),
		Channels:    byName(c.Channels, func(c *monitor.Channel) string { return c.Name }),
		Routes:      byName(c.Routes, func(r *monitor.Route) string { return r.Name }),
		Rotations:   byName(c.Rotations, func(r *monitor.Rotation) string { return r.Name }),
		Access:      byName(c.Access, func(r *monitor.AccessRule) string { return r.Name }),
		StatusPages: byName(c.StatusPages, func(p *monitor.StatusPage) string { return p.Name }),
		Windows:     c.Maintenance, Notices: c.Notices.Channels, Publish: c.Broker.URL != "",
	}
}

func byName[T any](items []*T, name func(*T) string) map[string]*T {
	named := make(map[string]*T, len(items))
	for _, item := range slices.Backward(items) {
		named[name(item)] = item
	}
	return named
}

func builtIn() *Config {
	return &Config{
		Listen:   "127.0.0.1:8080",
		Database: "tocsin.db",
		Quota:    monitor.DefaultQuota(),
		Retention: Retention{
			Days:         90,
			BatchSize:    500,
			Delay:        monitor.Duration(time.Minute),
			InitialDelay: monitor.Duration(time.Minute),
		},
	}
}
