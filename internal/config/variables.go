package config

import (
	"crypto/sha256"
	"fmt"
)

// Variables has a digest of the value of each variable that the definitions use, by which
// instances tell whether they have the same secrets.
func (c *Config) Variables() map[string]string { return c.origin.variables }

// noting is lookup that remembers what it has found.
func (o *origin) noting(lookup func(string) (string, bool)) func(string) (string, bool) {
	o.variables = map[string]string{}
	return func(name string) (string, bool) {
		value, set := lookup(name)
		if set && o.variables[name] == "" {
			o.variables[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(name+"="+value)))
		}
		return value, set
	}
}
