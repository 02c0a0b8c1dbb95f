package condition

import (
	"cmp"
	"strconv"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// value is what a placeholder stands for in one check.
type value struct {
	kind kind
	// text is what gets compared. For an absent value it says why there is none.
	text string
	// shown replaces text for people, where the two differ.
	shown string
	// parts are the records of a DNS answer, of which one must match.
	parts []string
	// each has the values if a filter led to several, of which all must pass.
	each []value
	// filtered is set if the path's last step was a filter that had something to look at.
	filtered bool
	// unread is set on an absent value of which nobody knows whether it is there.
	unread bool
}

type kind uint8

const (
	plain kind = iota
	numeric
	array
	null
	absent
)

func missing(why string) value { return value{kind: absent, text: why} }

func unreadable(why string) value { return value{kind: absent, text: why, unread: true} }

// single is for where only one value will do.
func (v value) single() value {
	if v.each != nil {
		return unreadable(strconv.Itoa(len(v.each)) + " matches")
	}
	return v
}

func (v value) isThere() bool { return v.kind != absent && v.kind != null }

func integer(n int64) value { return value{kind: numeric, text: strconv.FormatInt(n, 10)} }

func (v value) String() string { return cmp.Or(v.shown, v.text) }

// number reads the value as a decimal. Beside a duration, a value such as "1.5s"
// counts too, in milliseconds.
func (v value) number(orDuration bool) (decimal, bool) {
	if n, ok := parseDecimal(v.text); ok || !orDuration {
		return n, ok
	}
	return parseMilliseconds(v.text)
}

func (e Expiry) value(otherwise string) value {
	if e.Of == "" {
		return missing(cmp.Or(e.Missing, otherwise))
	}
	v := integer(e.Left.Milliseconds())
	v.shown = e.String()
	return v
}

// String says it for people, as in "13d23h left for example.org".
func (e Expiry) String() string {
	unit := time.Second
	if e.Left.Abs() > monitor.Day {
		unit = time.Hour
	}
	left := monitor.Duration(e.Left.Abs().Truncate(unit)).String()
	if e.Left < 0 {
		return "expired " + left + " ago for " + e.Of
	}
	return left + " left for " + e.Of
}

// literal is a value that the condition spells out.
type literal struct {
	text                         string
	number                       decimal
	quoted, isNumber, isDuration bool
}

func (l literal) isNull() bool { return l.text == "null" && !l.quoted }

// demandsNumber is false for a quoted number, so that the version "1.10" can be
// told from "1.1".
func (l literal) demandsNumber() bool { return l.isNumber && !l.quoted }

func (l literal) equals(v value) bool {
	if l.demandsNumber() || l.isNumber && v.kind == numeric {
		n, ok := v.number(l.isDuration)
		return ok && n.compare(l.number) == 0
	}
	return l.text == v.text
}
