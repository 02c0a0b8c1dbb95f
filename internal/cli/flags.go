package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/store"
)

const defaultConfig = "tocsin.yaml"

// configFlag is embedded by the commands that read the config.
type configFlag struct {
	Config string `help:"The config: a file or a folder. Default: tocsin.yaml, if present." placeholder:"PATH"`
}

func (f configFlag) load() (*config.Config, error) {
	if _, err := os.Stat(defaultConfig); f.Config == "" && err == nil {
		return config.Load(defaultConfig)
	}
	return config.Load(f.Config)
}

// storeFlags is embedded by the commands that touch stored data.
type storeFlags struct {
	configFlag
	Database string `help:"A SQLite path or a postgres:// URL. Default: tocsin.db." placeholder:"PATH|URL"`
}

func (f storeFlags) database(cfg *config.Config) string {
	return cmp.Or(f.Database, string(cfg.Database))
}

// withStore runs work on the database that the flags and the config name.
func (f storeFlags) withStore(ctx context.Context, work func(*config.Config, *store.Store) error) error {
	cfg, err := f.load()
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, f.database(cfg))
	if err != nil {
		return err
	}
	return errors.Join(work(cfg, s), s.Close())
}

// printError leaves the faults of a config as file:line lines, which editors follow.
func printError(w io.Writer, err error) {
	if faults, ok := errors.AsType[config.Faults](err); ok {
		fmt.Fprintln(w, faults)
		return
	}
	fmt.Fprintln(w, "tocsin:", err)
}

type spoolFlag struct {
	Spool string `help:"The folder that keeps results across a restart, if they could not be handed on. Default: the working directory." placeholder:"FOLDER" type:"existingdir"`
}
