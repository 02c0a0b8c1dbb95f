package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/secret"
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
// It masks the credentials in the arguments and variables that an error quotes.
func printError(w io.Writer, err error, args []string) {
	text := "tocsin: " + err.Error()
	if faults, ok := errors.AsType[config.Faults](err); ok {
		text = faults.Error()
	}
	var given []string
	for _, arg := range slices.Concat(args, os.Environ()) {
		if name, value, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "--") || strings.HasPrefix(name, "TOCSIN_") {
			given = append(given, value)
		} else if slices.Contains(args, arg) {
			given = append(given, arg)
		}
	}
	fmt.Fprintln(w, secret.MaskArguments(text, given))
}

type spoolFlag struct {
	Spool string `help:"The folder that keeps results across a restart, if they could not be handed on. Default: the working directory." placeholder:"FOLDER" type:"existingdir"`
}

type zoneFlag struct {
	Timezone string `default:"UTC" help:"The zone of dates, and of times that have no offset." placeholder:"ZONE"`
}

type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
