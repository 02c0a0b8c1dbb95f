package condition

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
)

// decimal is sign × 0.digits × 10^exponent, with no zero at either end of digits.
// Unlike a big.Rat it costs nothing when a target answers 1e999999999.
type decimal struct {
	sign     int
	exponent int64
	digits   string
}

func parseDecimal(text string) (decimal, bool) {
	d := decimal{sign: 1}
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		d.sign, text = -1, rest
	} else {
		text = strings.TrimPrefix(text, "+")
	}
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		var err error
		d.exponent, err = strconv.ParseInt(text[e+1:], 10, 48)
		if err != nil {
			return decimal{}, false
		}
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := whole + fraction
	if !isDigits(all) {
		return decimal{}, false
	}
	significant := strings.TrimLeft(all, "0")
	if significant == "" {
		return decimal{}, true
	}
	d.exponent += int64(len(significant) - len(fraction))
	d.digits = strings.TrimRight(significant, "0")
	return d, true
}

// parseMilliseconds reads a duration, such as 14d, as a number of milliseconds.
func parseMilliseconds(text string) (decimal, bool) {
	const longestDuration = 64
	if len(text) > longestDuration {
		return decimal{}, false
	}
	d, err := monitor.ParseDuration(text)
	if err != nil {
		return decimal{}, false
	}
	return parseDecimal(strconv.FormatInt(d.Std().Nanoseconds(), 10) + "e-6")
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	return d.sign * cmp.Or(cmp.Compare(d.exponent, other.exponent), cmp.Compare(d.digits, other.digits))
}
