// Package secret says, once, what is secret. A field of the type Text, URL or
// Headers does not print its secrets, is masked in replies, survives an edit that
// sends the mask back, and is hidden where a peer echoes it.
//
// JSON and YAML carry the real values, since they are also the stored form. Pass
// a value through Masked before it goes into a reply.
package secret

import (
	"fmt"
	"log/slog"
)

// Mask stands for a secret that is set. Sent back in an edit, it keeps that secret.
const Mask = "********"

// Text is secret as a whole. Convert it to a string to use it.
type Text string

// String is Mask, or empty for a secret that is not set.
func (t Text) String() string {
	if t == "" {
		return ""
	}
	return Mask
}

// Format prints String under every verb.
func (t Text) Format(f fmt.State, verb rune) { format(f, verb, t.String()) }

// LogValue logs String.
func (t Text) LogValue() slog.Value { return slog.StringValue(t.String()) }

func format(f fmt.State, verb rune, masked any) { fmt.Fprintf(f, fmt.FormatString(f, verb), masked) }
