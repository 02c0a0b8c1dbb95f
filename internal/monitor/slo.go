package monitor

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// SLOWindow is the time over which a service's page and its metrics show its error budget.
const SLOWindow = 30 * Day

// Percent is a number from 0 to 100.
type Percent float64

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

// ParsePercent reads a number with a decimal point or comma, and perhaps a percent sign.
func ParsePercent(text string) (Percent, error) {
	n, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(strings.TrimSuffix(text, "%")), ",", ".", 1), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, fmt.Errorf("%.40q is not a percentage, such as 99.9", text)
	}
	return Percent(n), nil
}

// Budget is the downtime that an objective allows in the time that was seen to be up or
// down, and how much of that is left. Left is negative once the objective is missed.
type Budget struct{ Allowed, Left time.Duration }

// Budget is the period's under an objective.
func (p Period) Budget(objective Percent) Budget {
	allowed := time.Duration(float64(p.Up+p.Down) * (100 - float64(objective)) / 100).Round(time.Millisecond)
	return Budget{allowed, allowed - p.Down}
}

// Share is how much of the budget is left. One that nothing was spent of is whole.
func (b Budget) Share() float64 {
	if b.Left == b.Allowed {
		return 1
	}
	return float64(b.Left) / float64(max(b.Allowed, time.Millisecond))
}

// String is for people: "12m left of 43m".
func (b Budget) String() string {
	round := func(d time.Duration) Duration { return Duration(d.Abs().Round(time.Second)) }
	if b.Left < 0 {
		return fmt.Sprintf("%s over %s", round(b.Left), round(b.Allowed))
	}
	return fmt.Sprintf("%s left of %s", round(b.Left), round(b.Allowed))
}
