package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/yamltree"
)

const (
	// Polling sees what file events miss: a rename over the file, a swapped link
	// further up its path, a network mount.
	pollEvery = 500 * time.Millisecond
	// doubt is how long files must rest before we believe that they are wrong or
	// drop a service, since a file that is still being written looks just so.
	doubt = 3 * time.Second
)

// origin is the state of the files behind a config, taken before they were read.
type origin struct {
	path string
	// named are the files of certificates and secrets, whose renewal is a change too.
	named []string
	// files has nil for one that is missing.
	files map[string]os.FileInfo
	empty bool
	// variables has a digest of each that the definitions use.
	variables map[string]string
	// values has what each variable or secret's file holds, by its name in a reference.
	values map[string]string
	unset  Faults
	// fault is why the files were passed over for the stored config.
	fault error
}

func (o *origin) add(path string) {
	o.named = append(o.named, path)
	o.files[path] = stat(path)
}

func (o origin) now() origin {
	o.files = map[string]os.FileInfo{}
	files, unread, err := yamltree.List(o.path)
	if err != nil {
		// Loading will report it. Here it is only one more state to tell from the others.
		files = nil
	}
	for _, file := range slices.Concat(files, unread, o.named) {
		o.files[file] = stat(file)
	}
	return o
}

func stat(path string) os.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

func (o origin) same(other origin) bool {
	return maps.EqualFunc(o.files, other.files, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
	})
}

// Watch loads the running config again when its files have changed and come to
// rest, and at once on a signal from hup. It calls onChange with the new config or
// with the reason why there is none, once for each change, until ctx ends.
func Watch(ctx context.Context, running *Config, hup <-chan os.Signal, onChange func(*Config, error)) {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	handled, latest := running.origin, running.origin
	var due time.Time
	var doubted bool
	for {
		signalled := false
		select {
		case <-ctx.Done():
			return
		case <-hup:
			signalled = true
		case <-ticker.C:
			if running.Path() == "" {
				continue
			}
			if state := latest.now(); !state.same(latest) {
				latest, due, doubted = state, time.Time{}, false
				continue
			}
			if latest.same(handled) || time.Now().Before(due) {
				continue
			}
		}
		next, read, err := reload(running.Path())
		latest = read
		if !signalled && !read.now().same(read) {
			continue
		}
		if !signalled && !doubted && (err != nil || dropsService(running, next)) {
			due, doubted = time.Now().Add(doubt), true
			continue
		}
		handled = read
		if err == nil {
			running = next
		}
		onChange(next, err)
	}
}

func reload(path string) (*Config, origin, error) {
	if path == "" {
		return nil, origin{}, errors.New("started without a config file, so there is none to reload")
	}
	next, read, err := load(path, os.LookupEnv)
	if err == nil && read.empty {
		return nil, read, fmt.Errorf(`%s: the config is empty; to remove every service, write "services: []"`, path)
	}
	return next, read, err
}

func dropsService(running, next *Config) bool {
	kept := make(map[string]bool, len(next.Services))
	for _, service := range next.Services {
		kept[service.Name] = true
	}
	for _, service := range running.Services {
		if !kept[service.Name] {
			return true
		}
	}
	return false
}
