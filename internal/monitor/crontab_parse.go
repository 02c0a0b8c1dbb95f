package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

var cronShorthands = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *", "@always": "* * * * *", "@everysecond": "* * * * *",
	"@5minutes": "*/5 * * * *", "@10minutes": "*/10 * * * *", "@15minutes": "*/15 * * * *", "@30minutes": "*/30 * * * *",
}

func cronFields(expression string) []string {
	expression = strings.ToLower(strings.TrimSpace(expression))
	return strings.Fields(cmp.Or(cronShorthands[expression], expression))
}

// cronField describes one of the five.
type cronField struct {
	what      string
	low, high int
	// names stand for the values from low on.
	names []string
	// rule reads an item that is not a range, and returns nil for one that should be.
	rule func(f cronField, item string) func(date time.Time) bool
}

var cronLayout = [...]cronField{
	{what: "minute", high: 59},
	{what: "hour", high: 23},
	{what: "day", low: 1, high: 31, rule: dayRule},
	{what: "month", low: 1, high: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{what: "weekday", high: 7, names: strings.Fields("sun mon tue wed thu fri sat"), rule: weekdayRule},
}

// ParseCrontab reads the time fields of a crontab's line, and an IANA zone, which is UTC if empty.
func ParseCrontab(expression, timezone string) (*Crontab, error) {
	zone, err := time.LoadLocation(timezone)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a time zone: use a name such as Europe/Berlin", timezone)
	}
	if len(expression) > MaxCronLength {
		expression = withoutRepeats(expression) // One that was stored may be that long.
	}
	texts := cronFields(expression)
	if len(texts) != len(cronLayout) || len(expression) > MaxCronLength {
		return nil, fmt.Errorf("%.60q is not a cron expression: write minute, hour, day, month and weekday, such as \"0 2 * * SUN\"", expression)
	}
	var fields [len(cronLayout)]dayField
	for i, field := range cronLayout {
		fields[i], err = field.parse(texts[i])
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a cron expression: %w", expression, err)
		}
	}
	minute, hour, day, month, weekday := fields[0], fields[1], fields[2], fields[3], fields[4]
	weekday.numbers |= weekday.numbers >> 7 // Sunday is both 0 and 7.
	return &Crontab{minute.numbers, hour.numbers, month.numbers, day, weekday, !minute.starred && !hour.starred, zone}, nil
}

func (f cronField) parse(text string) (parsed dayField, _ error) {
	parsed.starred = text[0] == '*' || text == "?"
	for item := range strings.SplitSeq(text, ",") {
		if f.rule != nil {
			if rule := f.rule(f, item); rule != nil {
				parsed.rules = append(parsed.rules, rule)
				continue
			}
		}
		values, err := f.parseRange(item)
		if err != nil {
			return parsed, err
		}
		parsed.numbers |= values
	}
	return parsed, nil
}

func (f cronField) parseRange(item string) (values numbers, err error) {
	span, stepText, stepped := strings.Cut(item, "/")
	step, err := strconv.ParseUint(stepText, 10, 16)
	if stepped && (err != nil || step == 0) {
		return 0, errors.New("a step is a number above 0")
	}
	first, last := f.low, f.high
	if span != "*" && span != "?" {
		firstText, lastText, isRange := strings.Cut(span, "-")
		first, err = f.value(firstText)
		if err == nil && isRange {
			last, err = f.value(lastText)
		} else if !stepped {
			last = first
		}
		if err != nil {
			return 0, err
		}
	}
	if f.what == "weekday" && last == 0 && first > 0 { // As in FRI-SUN.
		last = 7
	}
	if first > last {
		return 0, fmt.Errorf("the range %s runs backwards", span)
	}
	for value := first; value <= last; value += max(int(step), 1) {
		values |= 1 << value
	}
	return values, nil
}

func (f cronField) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i, nil
	}
	value, err := strconv.ParseUint(text, 10, 8)
	if err != nil || int(value) < f.low || int(value) > f.high {
		return 0, fmt.Errorf("the %s %.20q is not from %d to %d", f.what, text, f.low, f.high)
	}
	return int(value), nil
}

// dayRule reads L for the last day of the month, and 15W for the working day nearest to the 15th.
func dayRule(f cronField, item string) func(time.Time) bool {
	if item == "l" {
		return func(date time.Time) bool { return date.AddDate(0, 0, 1).Day() == 1 }
	}
	text, nearest := strings.CutSuffix(item, "w")
	day, err := f.value(text)
	if !nearest || err != nil {
		return nil
	}
	return func(date time.Time) bool {
		for _, away := range [...]int{0, -1, 1, -2, 2} {
			other := date.AddDate(0, 0, day+away-date.Day())
			if other.Month() == date.Month() && other.Weekday() != time.Saturday && other.Weekday() != time.Sunday {
				return other.Equal(date)
			}
		}
		return false
	}
}

// weekdayRule reads 5L for the last Friday of the month, and 1#2 for the second Monday.
func weekdayRule(f cronField, item string) func(time.Time) bool {
	text, last := strings.CutSuffix(item, "l")
	text, nth, counted := strings.Cut(text, "#")
	weekday, err := f.value(text)
	if err != nil || last == counted || counted && (len(nth) != 1 || nth < "1" || nth > "5") {
		return nil
	}
	return func(date time.Time) bool {
		if int(date.Weekday()) != weekday%7 {
			return false
		}
		return last && date.AddDate(0, 0, 7).Month() != date.Month() || counted && (date.Day()+6)/7 == int(nth[0]-'0')
	}
}
