package config

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// topLevelKey begins a part of a file that can be parsed by itself.
var topLevelKey = regexp.MustCompile(`(?m)^["']?[\w-]+["']?:`)

// LoadOrSalvage is Load, but of a config that is there and does not load it returns the
// settings that can be read, with a Fault and no definitions. Database is then empty if
// the config names one that cannot be read.
func LoadOrSalvage(path string) (*Config, error) {
	config, read, fault := load(path, os.LookupEnv)
	if _, err := os.Stat(path); fault == nil || err != nil {
		return config, fault
	}
	config = salvage(path)
	read.empty, read.fault = true, fault
	config.origin = read
	return config, nil
}

func salvage(path string) *Config {
	l := newLoader(os.LookupEnv)
	files, err := yamltree.Files(path)
	unsure := err != nil
	var parser yamltree.Parser
	for _, file := range files {
		data, err := yamltree.ReadFile(file, yamltree.MaxBytes)
		unsure = unsure || err != nil
		for _, part := range parts(data) {
			if keyOfDefinitions.Match(part) {
				continue
			}
			roots, _ := parser.Parse(file, part)
			for _, root := range roots {
				l.topLevel(place{file, root})
			}
		}
		unsure = unsure || keyOfDatabase.Match(data)
	}
	_, named := l.sections["database"]
	mistyped := func(f Fault) bool { return f.Key == "database" || strings.Contains(f.Message, `"database"`) }
	if unsure && !named || slices.ContainsFunc(l.faults, mistyped) {
		l.config.Database = ""
	}
	if slices.ContainsFunc(l.faults, func(f Fault) bool { return f.Variable != "" && strings.HasPrefix(f.Key, "auth.") }) {
		l.config.Auth = Auth{} // A key must not become the text ${NAME}.
	}
	if _, named := l.sections["listen"]; !named || !isAddress(l.config.Listen) {
		l.config.Listen = ""
	}
	return l.config
}

var (
	keyOfDefinitions = regexp.MustCompile(`^(services|channels|maintenance|routes|rotations|templates|defaults):`)
	keyOfDatabase    = regexp.MustCompile(`(?m)(^|[{,])\s*["']?database\b`)
)

func parts(data []byte) (parts [][]byte) {
	from := 0
	for _, key := range topLevelKey.FindAllIndex(data, -1) {
		parts, from = append(parts, data[from:key[0]]), key[0]
	}
	return append(parts, data[from:])
}

// wasSet stands in the database for a secret that lets people in. A backup must not have those.
const wasSet = "set"

// WithoutDefinitions returns a copy that has only the settings, and of those not the database.
func (c *Config) WithoutDefinitions() *Config {
	kept := *c
	kept.Services, kept.Channels, kept.Maintenance, kept.Routes, kept.Rotations = nil, nil, nil, nil, nil
	kept.Access, kept.StatusPages, kept.Warnings, kept.Database = nil, nil, nil, ""
	return &kept
}

// Settings returns all but the definitions, for FallBack.
func (c *Config) Settings() ([]byte, error) {
	kept := c.WithoutDefinitions()
	for _, key := range []*secret.Text{&kept.Auth.JWTSecret, &kept.Auth.ClientSecret} {
		if *key != "" {
			*key = wasSet
		}
	}
	return json.Marshal(kept)
}

// FallBack returns a salvaged config with the settings of the last that loaded. It is
// Blank, so the stored definitions stay. A secret for signing in that cannot be read
// is replaced by one that nobody has.
func (c *Config) FallBack(settings []byte) (*Config, error) {
	kept := builtIn()
	if err := json.Unmarshal(settings, kept); err != nil {
		return nil, fmt.Errorf("read the stored config: %w", err)
	}
	kept.origin, kept.Database, kept.Listen = c.origin, c.Database, cmp.Or(c.Listen, kept.Listen)
	for key, read := range map[*secret.Text]secret.Text{&kept.Auth.JWTSecret: c.Auth.JWTSecret, &kept.Auth.ClientSecret: c.Auth.ClientSecret} {
		if *key == wasSet {
			*key = cmp.Or(read, secret.Text(rand.Text()+rand.Text()))
		}
	}
	return kept, nil
}

// Fault is why the files were passed over, in a config from LoadOrSalvage or FallBack.
func (c *Config) Fault() error { return c.origin.fault }
