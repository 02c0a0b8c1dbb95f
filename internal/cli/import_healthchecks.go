package cli

import "github.com/tocsin/tocsin/internal/importer/healthchecks"

type importHealthchecksCommand struct {
	Path    string `arg:"" help:"The reply of Healthchecks' GET /api/v3/checks/, for a read-write API key."`
	PingKey string `help:"The project's ping key, if jobs call URLs with slugs." placeholder:"KEY"`
}

func (c *importHealthchecksCommand) Run(term *terminal) error {
	draft, err := healthchecks.Convert(c.Path, c.PingKey)
	if err != nil {
		return err
	}
	return draft.Write(term.stdout, term.stderr)
}
