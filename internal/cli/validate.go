package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
)

type validateCommand struct {
	configFlag
	AllowUnset bool `help:"Accept variables that are not set, and check all that does not depend on them."`
	Strict     bool `help:"Exit with status 1 on a warning too."`
}

func (c *validateCommand) Run(term *terminal) error {
	cfg, err := c.load()
	if faults, wrong := errors.AsType[config.Faults](err); wrong {
		return c.report(faults, term)
	} else if err != nil {
		return err
	}
	if cfg.Path() == "" {
		return fmt.Errorf("there is no %s here: name the config with --config", defaultConfig)
	}
	if len(cfg.Warnings) > 0 {
		fmt.Fprintln(term.stderr, "warning:", strings.ReplaceAll(cfg.Warnings.Error(), "\n", "\nwarning: "))
		if c.Strict {
			return errNo
		}
	}
	_, err = fmt.Fprintf(term.stdout, "%s is valid. Services: %d. Channels: %d. Maintenance windows: %d.\n",
		cfg.Path(), len(cfg.Services), len(cfg.Channels), len(cfg.Maintenance))
	return err
}

func (c *validateCommand) report(faults config.Faults, term *terminal) error {
	variables, others := faults.SplitUnset()
	unset := strings.Join(variables, " ")
	if c.AllowUnset {
		faults = others
	}
	if len(faults) == 0 {
		_, err := fmt.Fprintln(term.stdout, "The config is valid, as far as it can be checked without:", unset)
		return err
	}
	if _, err := fmt.Fprintln(term.stdout, faults); err != nil {
		return err
	}
	if unset != "" && !c.AllowUnset {
		fmt.Fprintf(term.stderr, "Set these variables, or check the rest with --allow-unset: %s\n", unset)
	}
	return errNo
}
