package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

var errBackwards = errors.New("--from must be before --to, which is itself left out")

// instant is a flag's time. One written without an offset still needs a zone.
type instant struct{ monitor.TypedTime }

func (i *instant) UnmarshalText(text []byte) error {
	typed, err := monitor.ParseTime(string(text))
	if err != nil {
		return fmt.Errorf("%.60q %w", text, err)
	}
	i.TypedTime = typed
	return monitor.CheckTime(typed.Time)
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("--timezone: %q is not a zone: give a name such as UTC or Europe/Berlin", name)
	}
	return zone, nil
}
