package config

import (
	"errors"
	"regexp"
	"strings"
)

// reference has a variable's name and its default, or else a file's path with its prefix.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}|\$\{(file:[^}]+)\}|\$\{`)

var (
	errBadReference = errors.New("${ starts a variable, as in ${NAME}, ${NAME:-default} or ${file:PATH}; write $${ for the characters themselves")
	errUnset        = errors.New("is not set")
)

// expand replaces the references in one value. What a variable or a file holds is not
// expanded again. A reference that cannot be resolved stays as written, and goes to unresolved.
func expand(text string, resolve func(name string) (string, error), unresolved func(name string, cause error)) (expanded string, err error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	expanded = reference.ReplaceAllStringFunc(text, func(match string) string {
		parts := reference.FindStringSubmatch(match)
		name, fallback := parts[1]+parts[3], parts[2]
		switch {
		case match == "$${":
			return "${"
		case name == "":
			err = errBadReference
			return match
		case strings.Contains(name+fallback, "${"):
			err = errors.New("a variable's default, or a file's path, cannot hold another variable")
			return match
		}
		value, cause := resolve(name)
		if fallback != "" && value == "" {
			return fallback[len(":-"):]
		} else if cause != nil {
			unresolved(name, cause)
			return match
		}
		return value
	})
	return expanded, err
}

// Literal returns what to write in a config so that it reads back as text.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Variables lists the variables that a value needs, in order of appearance.
func Variables(text string) []string {
	var names []string
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		if match[1] != "" && match[2] == "" {
			names = append(names, match[1])
		}
	}
	return names
}
