package harness

import (
	"fmt"
	"time"
)

// What the services of Config have in common.
const (
	Interval = time.Second
	// Threshold is both after-failures and after-successes.
	Threshold = 2
	// Validity is how long a check speaks for its service.
	Validity = 2*Interval + timeout
	timeout  = 30 * time.Second
)

// Config is the start of a config whose services alert the receiver. Append
// Service lines to it. Its timeout is one that a loaded machine does not reach.
func Config(r *Receiver) string {
	return Access + fmt.Sprintf(`channels: { ops: { webhook: %q } }
defaults:
  interval: %s
  timeout: %s
  alert: { channels: [ops], after-failures: %d, after-successes: %[4]d }
services:
`, r.URL, Interval, timeout, Threshold)
}

// Service is the line of config that has a target checked from one location.
func (t *Target) Service(name, location string) string {
	return fmt.Sprintf("  - { name: %s, url: %q, locations: [%s] }\n", name, t.URL, location)
}
