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
func Config(r *Receiver) string { return ConfigWith(r) }

// ConfigWith is Config with a route for every service, which takes a step to the channel
// step-1, step-2 and so on after each of the times.
func ConfigWith(r *Receiver, steps ...time.Duration) string {
	var channels, route string
	for i, after := range steps {
		channels += fmt.Sprintf(", %s: { webhook: %q }", StepChannel(i+1), r.URL+"/"+StepChannel(i+1))
		route += fmt.Sprintf("{ after: %s, to: [%s] }, ", after, StepChannel(i+1))
	}
	if route != "" {
		route = "routes: [{ name: page, steps: [" + route + "] }]\n"
	}
	return Access + route + fmt.Sprintf(`channels: { ops: { webhook: %q }%[5]s }
defaults:
  interval: %[2]s
  timeout: %s
  alert: { channels: [ops], after-failures: %d, after-successes: %[4]d }
services:
`, r.URL, Interval, timeout, Threshold, channels)
}

// StepChannel names the channel of a step, from 1.
func StepChannel(step int) string { return fmt.Sprint("step-", step) }

// Service is the line of config that has a target checked from one location.
func (t *Target) Service(name, location string) string {
	return fmt.Sprintf("  - { name: %s, url: %q, locations: [%s] }\n", name, t.URL, location)
}
