package form

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// single makes a field of one value. Left empty, it stores the zero value.
func single[T any](key, label, control string, to *T, text string, parse func(string) (T, error)) *Field {
	return &Field{Key: key, Label: label, Control: control, Values: []string{text}, store: func(values []string) (err error) {
		*to = *new(T)
		if typed := strings.TrimSpace(first(values)); typed != "" {
			*to, err = parse(typed)
		}
		return err
	}}
}

// Text is one line, without the spaces around it.
func Text[T ~string](key, label string, to *T) *Field {
	return single(key, label, "text", to, string(*to), func(typed string) (T, error) { return T(typed), nil })
}

// Password is one line that is not shown, kept as typed.
func Password[T ~string](key, label string, to *T) *Field {
	return &Field{Key: key, Label: label, Control: "password", Values: []string{string(*to)}, store: func(values []string) error {
		*to = T(first(values))
		return nil
	}}
}

// Note is a part of the definition that the form does not edit, and that a collision names.
func Note(key, label, text string) *Field {
	return &Field{Key: key, Label: label, Control: "none", Fixed: true, Values: []string{text}, usual: text}
}

// Zone is the name of a time zone.
func Zone(key, label string, to *string) *Field {
	return single(key, label, "text", to, *to, func(typed string) (string, error) {
		_, err := monitor.LoadZone(typed)
		return typed, err
	}).Example("UTC")
}

// Clock is a time of day, as the time since midnight.
func Clock(key, label string, to **time.Duration) *Field {
	var text string
	if *to != nil {
		text = time.Time{}.Add(**to).Format("15:04")
	}
	return single(key, label, "time", to, text, func(typed string) (*time.Duration, error) {
		t, err := monitor.ParseTime("2000-01-01 " + typed)
		if err != nil || t.HasOffset {
			return nil, errors.New("give a time of day, such as 22:30")
		}
		return new(t.Time.Sub(t.Time.Truncate(monitor.Day))), nil
	})
}

// Verbatim is any number of lines, kept as typed.
func Verbatim[T ~string](key, label string, to *T) *Field {
	return &Field{Key: key, Label: label, Control: "textarea", Wide: true, Mono: true, Values: []string{string(*to)}, store: func(values []string) error {
		// A text area cannot hold a carriage return, and must not remove it from
		// a value that nobody touched.
		if first(values) != strings.ReplaceAll(string(*to), "\r\n", "\n") {
			*to = T(first(values))
		}
		return nil
	}}
}

// Number is a whole number above zero.
func Number[T int | int64](key, label string, to *T) *Field {
	return single(key, label, "text", to, unlessZero(*to), func(typed string) (T, error) {
		n, err := strconv.Atoi(typed)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("%.40q is not a whole number above 0", typed)
		}
		return T(n), nil
	})
}

// OptionalNumber is any whole number, or nil if left empty.
func OptionalNumber(key, label string, to **int) *Field {
	return optional(key, label, to, func(typed string) (int, error) {
		n, err := strconv.Atoi(typed)
		if err != nil {
			return 0, fmt.Errorf("%.40q is not a whole number", typed)
		}
		return n, nil
	})
}

// OptionalDuration is a Duration for which zero and empty differ.
func OptionalDuration(key, label string, to **monitor.Duration) *Field {
	return optional(key, label, to, monitor.ParseDuration)
}

func optional[T any](key, label string, to **T, parse func(string) (T, error)) *Field {
	var text string
	if *to != nil {
		text = fmt.Sprint(**to)
	}
	return single(key, label, "text", to, text, func(typed string) (*T, error) {
		value, err := parse(typed)
		return &value, err
	})
}

// Duration is a length of time, spelt as in the config.
func Duration(key, label string, to *monitor.Duration) *Field {
	return single(key, label, "text", to, unlessZero(*to), monitor.ParseDuration)
}

// Percent is a percentage above zero.
func Percent(key, label string, to *monitor.Percent) *Field {
	return single(key, label, "text", to, unlessZero(*to), monitor.ParsePercent)
}

// Time is a moment on the wall clock of the zone that another field, placed
// before it, names.
func Time(key, label string, to *time.Time, zone *string) *Field {
	var text string
	if location, err := time.LoadLocation(*zone); err == nil && !to.IsZero() {
		text = to.In(location).Format(wallClock)
	}
	return single(key, label, "datetime-local", to, text, func(typed string) (time.Time, error) {
		if _, err := monitor.LoadZone(*zone); err != nil {
			return ParseTime(typed, "") // The zone's own field has the problem.
		}
		return ParseTime(typed, *zone)
	})
}

const wallClock = "2006-01-02T15:04"

// ParseTime reads what a datetime-local control sends, in a zone that is UTC if empty.
func ParseTime(typed, zone string) (time.Time, error) {
	location, err := monitor.LoadZone(zone)
	if err != nil {
		return time.Time{}, err
	}
	t, err := monitor.ParseTime(typed)
	if err != nil {
		return time.Time{}, errors.New("give a date with a year of four digits, such as 2027-03-28 10:45")
	}
	return t.In(location), monitor.CheckTime(t.In(location))
}

// Tick is a check box.
func Tick(key, label string, to *bool) *Field {
	var text string
	if *to {
		text = "on"
	}
	return single(key, label, "checkbox", to, text, func(string) (bool, error) { return true, nil })
}

// Untick is a check box that is usually on.
func Untick(key, label string, to *bool) *Field {
	f := Tick(key, label, to)
	f.usual = "on"
	return f
}

// Lines is a list with one item on each line.
func Lines(key, label string, to *[]string) *Field {
	return single(key, label, "textarea", to, strings.Join(*to, "\n"), func(typed string) ([]string, error) {
		return split(typed, "\n"), nil
	})
}

// List is a list with commas between its items.
func List(key, label string, to *[]string) *Field {
	return single(key, label, "text", to, strings.Join(*to, ", "), func(typed string) ([]string, error) {
		return split(typed, ","), nil
	})
}

// Pairs is a map with one "name: value" on each line.
func Pairs[M ~map[string]string](key, label string, to *M) *Field {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(*to)) {
		lines = append(lines, name+": "+(*to)[name])
	}
	return single(key, label, "textarea", to, strings.Join(lines, "\n"), func(typed string) (M, error) {
		pairs := map[string]string{}
		for i, line := range strings.Split(typed, "\n") {
			if strings.TrimSpace(line) == "" {
				continue
			}
			name, value, found := strings.Cut(line, ":")
			name = strings.TrimSpace(name)
			if !found {
				return nil, fmt.Errorf("line %d has no colon: write Name: value", i+1)
			}
			if _, twice := pairs[name]; twice {
				return nil, fmt.Errorf("line %d repeats %.60q", i+1, name)
			}
			pairs[name] = strings.TrimSpace(value)
		}
		return pairs, nil
	}).Code().Full()
}

// Choice is one of the options.
func Choice(key, label string, to *string, options ...Option) *Field {
	f := Text(key, label, to)
	f.Control, f.Options = "radio", options
	return f
}

// Choices is any number of the options. What is chosen stays on offer, even if
// it is not among them, so that saving cannot lose it.
func Choices(key, label string, to *[]string, options []Option) *Field {
	offered := slices.Clone(options)
	for _, value := range *to {
		if !slices.ContainsFunc(offered, func(o Option) bool { return o.Value == value }) {
			offered = append(offered, Option{value, value})
		}
	}
	return &Field{Key: key, Label: label, Control: "checkboxes", Wide: true, Options: offered, Values: *to, store: func(values []string) error {
		*to = values
		return nil
	}}
}

func split(text, separator string) []string {
	var items []string
	for item := range strings.SplitSeq(text, separator) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func unlessZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}
