package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxPEMBytes = 1 << 20

func (l *loader) decodeAt(at place, into any) {
	l.file = at.file
	l.decode(at.Node, reflect.ValueOf(into).Elem(), "")
}

func (l *loader) defaultsPlace() place {
	document := l.sections["defaults"]
	return place{document.file, yamltree.Find(document.Node, "defaults").Value}
}

func (l *loader) readDefaults() {
	at := l.defaultsPlace()
	if at.Node == nil {
		return
	}
	l.decodeAt(at, &l.config.Defaults)
	l.readPEMs(at, &l.config.Defaults)
	for _, key := range []string{"name", "aliases"} {
		if pair := yamltree.Find(at.Node, key); pair.Key != nil {
			l.fail(pair.Value, key, errors.New("this identifies one service, so it cannot be a default"))
		}
	}
	l.config.Defaults.Name, l.config.Defaults.Aliases = "", nil
}

func (l *loader) readServices() {
	for _, at := range l.services {
		service := l.config.Defaults
		l.decodeAt(at, &service)
		l.readPEMs(at, &service)
		l.dropUnfitDefaults(at, &service)
		service.Meta.Source = monitor.FromFile
		l.config.Services = append(l.config.Services, &service)
	}
}

// dropUnfitDefaults lets one set of defaults serve services of every kind: a
// heartbeat does not inherit a URL's keys, nor a TCP check an HTTP header.
func (l *loader) dropUnfitDefaults(at place, service *monitor.Service) {
	defaults := l.defaultsPlace()
	inherited := func(key string) bool { return yamltree.Find(at.Node, key).Key == nil }
	if defaults.Node == nil {
		return
	}
	if !inherited("url") && inherited("heartbeat") {
		service.Heartbeat = nil
	}
	fields := reflect.ValueOf(service).Elem()
	for _, pair := range yamltree.Pairs(defaults.Node) {
		key := pair.Key.Value
		if i, known := l.keysOf(fields.Type())[key]; known && !takes(service, key) && inherited(key) {
			fields.Field(i).SetZero()
		}
	}
	own := yamltree.Find(at.Node, "alert").Value
	fitAlert(service, func(key string) bool { return yamltree.Find(own, key).Key == nil })
	if inherited("conditions") {
		service.Conditions = fitting(service.Conditions, service)
	}
	if inherited("warn") {
		service.Warn = fitting(service.Warn, service)
	}
	// A default such as depends-on: [gateway] also reaches the gateway itself.
	if inherited("depends-on") && slices.Contains(service.DependsOn, service.Name) {
		service.DependsOn = nil
	}
}

// fitAlert drops the inherited thresholds that do not suit a service. They are for
// probes: a daily job must not need five failed days to raise an alarm.
func fitAlert(service *monitor.Service, inherited func(key string) bool) {
	alert := &service.Alert
	if service.Heartbeat != nil {
		for key, threshold := range map[string]*int{"after-failures": &alert.AfterFailures, "after-successes": &alert.AfterSuccesses, "out-of": &alert.OutOf} {
			if inherited(key) {
				*threshold = 0
			}
		}
		if inherited("recover-for") {
			alert.RecoverFor = 0
		}
	}
	if inherited("out-of") && !inherited("after-failures") && alert.OutOf < alert.AfterFailures {
		alert.OutOf = 0
	}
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
			// A name made from the content survives a change to the list's order.
			digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %d %d", window.Services, window.Groups,
				window.Cron, window.Timezone, window.Start.Unix(), window.Duration))
			name := fmt.Sprintf("window-%x", digest[:4])
			window.Name = name
			if repeats[name]++; repeats[name] > 1 {
				window.Name = fmt.Sprintf("%s-%d", name, repeats[name])
			}
		}
		l.config.Maintenance = append(l.config.Maintenance, window)
	}
}
