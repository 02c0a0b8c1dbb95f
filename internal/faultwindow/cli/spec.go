package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/faultwindow/anomaly"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
	"github.com/tocsin/tocsin/internal/faultwindow/spec"
	"github.com/tocsin/tocsin/internal/textfile"
)

const maxSpecMiB = 4

type specCommand struct {
	File        string        `arg:"" help:"The .spec file."`
	StepTimeout time.Duration `default:"6m" help:"Cancel a step that takes this long, and give up at twice that."`
}

func (s *specCommand) Run(ctx context.Context, c *console) error {
	if s.StepTimeout <= 0 {
		return errors.New("--step-timeout must be more than zero")
	}
	text, err := textfile.Read(s.File, maxSpecMiB)
	if err != nil {
		return err
	}
	parsed, err := spec.Parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", s.File, err)
	}
	server, err := servers.SharedPostgres(ctx)
	if err != nil {
		return err
	}
	name := strings.TrimSuffix(filepath.Base(s.File), ".spec")
	return parsed.Run(ctx, server, spec.Options{Name: name, StepTimeout: s.StepTimeout, Output: c.out})
}

type anomaliesCommand struct {
	JSON bool `help:"Print one JSON object."`
}

func (a *anomaliesCommand) Run(ctx context.Context, c *console) error {
	server, err := servers.SharedPostgres(ctx)
	if err != nil {
		return err
	}
	levels, err := anomaly.Survey(ctx, server)
	if err != nil {
		return err
	}
	if a.JSON {
		return c.printJSON(map[string]any{"levels": levels})
	}
	return anomaly.Print(c.out, levels)
}
