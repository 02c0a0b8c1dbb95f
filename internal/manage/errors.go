package manage

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tocsin/tocsin/internal/config"
)

// The kinds of refusal, for errors.Is. The text of an error of one of these kinds,
// of an *InvalidError and of a *limit.Error is fit to show to the caller. Any other
// error is the server's own failure, and belongs in the log.
var (
	// ErrNotFound is also the answer for what the caller may not see.
	ErrNotFound  = errors.New("not found")
	ErrForbidden = errors.New("forbidden")
	ErrConflict  = errors.New("conflict")
	// ErrStale refuses an edit of a version that someone else has replaced.
	ErrStale = errors.New("changed by someone else since it was read: read it again")
	// ErrNotSent is a test message that its channel did not take.
	ErrNotSent = errors.New("the message was not sent")
)

type refusal struct {
	kind error
	text string
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

// notFound does not repeat the name, so that a hidden thing and a missing one give
// the same bytes.
func notFound(what string) error { return refuse(ErrNotFound, "there is no such %s", what) }

// Problem is one fault of an input. Its key is spelled as in the config, or is the
// name of a parameter.
type Problem = config.Problem

// InvalidError lists what is wrong with an input.
type InvalidError struct {
	Problems []Problem
}

func (e *InvalidError) Error() string {
	texts := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		texts[i] = p.String()
	}
	return strings.Join(texts, "; ")
}

func invalid(key, format string, args ...any) error {
	return &InvalidError{[]Problem{{Key: key, Message: fmt.Sprintf(format, args...)}}}
}

func invalidIf(problems []Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return &InvalidError{problems}
}

// checkText refuses what is not prose of at most limit characters.
func checkText(key, text string, limit int) error {
	control := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	switch {
	case utf8.RuneCountInString(text) > limit:
		return invalid(key, "this is longer than %d characters", limit)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, control):
		return invalid(key, "this has bytes that are not text")
	default:
		return nil
	}
}

// ErrTaken is the conflict of a name that something already has.
var ErrTaken = fmt.Errorf("the name is taken: %w", ErrConflict)
