package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
	"github.com/tocsin/tocsin/internal/yamltree"
)

// scalarName says how to write a value of type t, or is empty if that takes a
// list or a mapping.
func scalarName(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[string](), reflect.TypeFor[secret.Text](), reflect.TypeFor[secret.URL](), reflect.TypeFor[monitor.RouteEvent](), reflect.TypeFor[monitor.Role](),
		reflect.TypeFor[monitor.Logo]():
		return "text"
	case reflect.TypeFor[bool]():
		return "true or false"
	case reflect.TypeFor[int](), reflect.TypeFor[int64]():
		return "a whole number"
	case reflect.TypeFor[monitor.Percent]():
		return "a percentage, such as 99.9"
	case reflect.TypeFor[monitor.Duration]():
		return "a duration with its unit, such as 500ms, 30s, 5m, 12h or 14d"
	case reflect.TypeFor[time.Time]():
		return `a time such as "2027-03-01 22:00" or 2027-03-01T22:00:00Z`
	case reflect.TypeFor[netip.Prefix]():
		return "an address or a range, such as 10.0.0.0/8"
	}
	return ""
}

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, key string) {
	text, err := expand(n.Value, d.resolve, func(name string, cause error) {
		d.fail(n, key, cause)
		if errors.Is(cause, errUnset) || errors.Is(cause, fs.ErrNotExist) {
			fault := &d.faults[len(d.faults)-1]
			fault.Variable, fault.inText = name, v.Kind() == reflect.String
		}
	})
	if err != nil {
		d.fail(n, key, err)
	}
	if v.Kind() == reflect.String {
		v.SetString(text)
		return
	}
	// The message shows the value as written, and so a variable's name, not its content.
	if err := parseScalar(strings.TrimSpace(text), v); err != nil && !d.failed[n] {
		d.fail(n, key, fmt.Errorf("%.60q is not %s", n.Value, scalarName(v.Type())))
	}
	// The checks of other keys must see that this one was given.
	if field, ok := v.Addr().Interface().(*monitor.Duration); ok && d.failed[n] {
		*field = second
	}
}

func parseScalar(text string, v reflect.Value) (err error) {
	switch field := v.Addr().Interface().(type) {
	case *bool:
		var ok bool
		*field, ok = yamltree.Bool(text)
		if !ok {
			return errors.New("not a truth value")
		}
	case *int:
		*field, err = strconv.Atoi(text)
	case *int64:
		*field, err = strconv.ParseInt(text, 10, 64)
	case *monitor.Duration:
		*field, err = monitor.ParseDuration(text)
	case *monitor.Percent:
		*field, err = monitor.ParsePercent(text)
	case *time.Time:
		*field, err = parseTime(text)
	case *netip.Prefix:
		*field, err = parseRange(text)
	}
	return err
}

func parseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix.Masked(), err
}

// wallClock names the zone of a time that was written with no offset, until the
// key beside it says which zone is meant.
const wallClock = "wall clock"

func parseTime(text string) (time.Time, error) {
	typed, err := monitor.ParseTime(text)
	if typed.HasOffset {
		return typed.Time, err
	}
	return typed.In(time.FixedZone(wallClock, 0)), err
}

// inZone gives a wall-clock time its zone. A bad zone is left for CheckWindow.
func inZone(t time.Time, timezone string) time.Time {
	zone, err := time.LoadLocation(timezone)
	if err != nil || t.Location().String() != wallClock {
		return t
	}
	return monitor.OnClock(t.UTC(), zone).UTC()
}
