package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tocsin/tocsin/internal/config"
)

const defaultConfig = "tocsin.yaml"

// configFlag is embedded by the commands that read the config.
type configFlag struct {
	Config string `help:"The config: a file or a folder. Default: tocsin.yaml, if present." placeholder:"PATH"`
}

func (f configFlag) path() string {
	if _, err := os.Stat(defaultConfig); f.Config == "" && err == nil {
		return defaultConfig
	}
	return f.Config
}

func (f configFlag) load() (*config.Config, error) { return config.Load(f.path()) }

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
