package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxPEMBytes = 1 << 20

func (l *loader) decodeAt(at place, into any) {
	l.file = at.file
	l.decode(at.Node, reflect.ValueOf(into).Elem(), "")
}

// readPEMs replaces the paths that the node gives under tls with their files' text.
func (l *loader) readPEMs(at place, service *monitor.Service) {
	if service.TLS == nil {
		return
	}
	block := yamltree.Find(at.Node, "tls").Value
	for key, field := range map[string]*string{"ca": &service.TLS.CA, "cert": &service.TLS.Cert, "key": (*string)(&service.TLS.Key)} {
		n := yamltree.Find(block, key).Value
		if n == nil || l.failed[n] || *field == "" || strings.Contains(*field, "-----BEGIN ") {
			continue
		}
		if l.offline {
			l.failed[n] = true
			continue
		}
		path := *field
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(at.file), path)
		}
		if _, read := l.pems[path]; !read {
			l.config.origin.add(path)
			data, err := yamltree.ReadFile(path, maxPEMBytes)
			if err != nil {
				l.fail(n, "tls."+key, unreadablePEM(at.file, err))
				if l.lenient && errors.Is(err, fs.ErrNotExist) {
					fault := &l.faults[len(l.faults)-1]
					fault.Variable, fault.inText = fmt.Sprint("tls.", key, " at ", place{at.file, n}), true
					*field = fault.Reference()
				}
				continue
			}
			l.pems[path] = string(data)
		}
		*field = l.pems[path]
	}
}

// unreadablePEM leaves out the path, which may be a key that lost its first line.
func unreadablePEM(file string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("neither PEM text nor a file that can be read (%w); a relative path starts at %s", cause.Err, filepath.Dir(file))
	}
	return err
}

func (l *loader) readChannels() {
	for _, at := range l.channels {
		channel := &monitor.Channel{}
		l.decodeAt(at.place, channel)
		channel.Name, channel.Meta.Source = at.name, monitor.FromFile
		l.config.Channels = append(l.config.Channels, channel)
	}
}

func (l *loader) readRoutes() {
	for _, at := range l.routes {
		route := &monitor.Route{}
		l.decodeAt(at, route)
		for i, kind := range route.Events {
			route.Events[i] = monitor.RouteEvent(strings.ToLower(string(kind)))
		}
		route.Meta.Source = monitor.FromFile
		l.config.Routes = append(l.config.Routes, route)
	}
}

func (l *loader) readRotations() {
	for _, at := range l.rotations {
		rotation := &monitor.Rotation{}
		l.decodeAt(at.place, rotation)
		rotation.Name, rotation.Start, rotation.Meta.Source = at.name, inZone(rotation.Start, rotation.Timezone), monitor.FromFile
		l.config.Rotations = append(l.config.Rotations, rotation)
	}
}

func (l *loader) readWindows() {
	repeats := map[string]int{}
	for _, at := range l.windows {
		window := &monitor.Window{}
		l.decodeAt(at, window)
		window.Start = inZone(window.Start, window.Timezone)
		window.Meta.Source = monitor.FromFile
		if window.Name == "" {
			window.Name = nameOf("window", repeats, fmt.Appendf(nil, "%q %q %q %q %d %d", window.Services, window.Groups,
				window.Cron, window.Timezone, window.Start.Unix(), window.Duration))
		}
		l.config.Maintenance = append(l.config.Maintenance, window)
	}
}
