package config

import (
	"errors"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
)

// CheckChannel lists what is wrong with a channel that is to join the catalog.
func CheckChannel(channel *monitor.Channel, catalog *monitor.Catalog) []Problem {
	return newIndex(catalog).checkChannel(channel)
}

func (x *index) checkChannel(channel *monitor.Channel) []Problem {
	p := oversized(channel)
	if p != nil {
		return p
	}
	p.name(channel.Name)
	if x.Rotations[channel.Name] != nil && channel.Meta.Source != monitor.FromFile {
		p.add("name", "a rotation has this name")
	}
	if channel.GroupBy != "" {
		p.labelName("group-by", channel.GroupBy)
	}
	err := notify.Check(channel)
	if keyed, ok := errors.AsType[*notify.KeyError](err); ok {
		p.check(keyed.Key, keyed.Err)
	} else {
		p.check("", err)
	}
	switch channel.Fallback {
	case "":
	case channel.Name:
		p.add("fallback", "a channel cannot stand in for itself")
	default:
		x.needChannel(&p, "fallback", channel.Fallback)
	}
	return p
}
