package config

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/textfile"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxSecretBytes = 1 << 20

// valueOf resolves a reference, and remembers what it has found.
func (l *loader) valueOf(name string) (value string, err error) {
	path, isFile := strings.CutPrefix(name, "file:")
	if isFile {
		value, err = l.readSecret(path)
	} else if text, set := l.lookup(name); set {
		value = text
	} else {
		err = fmt.Errorf("the variable %s %w", name, errUnset)
	}
	if err == nil {
		l.config.origin.values[name] = value
		if l.inDefinitions && l.config.origin.variables[name] == "" {
			l.config.origin.variables[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(name+"="+value)))
		}
	}
	return value, err
}

// readSecret reads each file once, so that all who name it get the same text while it is being replaced.
func (l *loader) readSecret(path string) (string, error) {
	if l.offline {
		return "", fs.ErrNotExist
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(l.file), path)
	}
	if text, read := l.secrets[path]; read {
		return text, nil
	}
	l.config.origin.add(path)
	if info := l.config.origin.files[path]; info != nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	data, err := yamltree.ReadFile(path, maxSecretBytes)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the secret: %w", err)
	}
	l.secrets[path] = strings.TrimSuffix(strings.TrimSuffix(string(data), "\n"), "\r")
	return l.secrets[path], nil
}

// Variables has a digest of the value of each variable and file that the definitions use, by
// which instances tell whether they have the same secrets.
func (c *Config) Variables() map[string]string { return c.origin.variables }

// Reveals reports whether a text has what some variable or secret's file holds. A short value is no secret.
func (c *Config) Reveals(text string) bool {
	const shortest, enough = 6, 24
	for _, value := range c.origin.values {
		if len(value) >= shortest && strings.Contains(text, value[:min(len(value), enough)]) {
			return true
		}
	}
	return false
}

// LoadWithoutSecrets is Load for a place that lacks some variables or secrets' files. A text
// keeps its reference to such a one as written, and Unset lists them.
func LoadWithoutSecrets(path string) (*Config, error) {
	if path == "" {
		return Load(path)
	}
	l := newLoader(os.LookupEnv)
	l.lenient = true
	config, _, err := l.load(path)
	return config, err
}

// Unset has a fault for each reference that LoadWithoutSecrets left as written.
func (c *Config) Unset() Faults { return c.origin.unset }

// UnsetIn is Unset for the references in one service.
func (c *Config) UnsetIn(svc *monitor.Service) Faults {
	return slices.DeleteFunc(slices.Clone(c.origin.unset), func(f Fault) bool {
		return !monitor.Mentions(svc, f.Reference())
	})
}

// Reference is the Variable as a config writes it.
func (f Fault) Reference() string { return "${" + f.Variable + "}" }
