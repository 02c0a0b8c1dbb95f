package config

import (
	"errors"

	"github.com/tocsin/tocsin/internal/deliver/notify"
	"github.com/tocsin/tocsin/internal/monitor"
)

// CheckChannel lists what is wrong with a channel.
func CheckChannel(channel *monitor.Channel) []Problem {
	var p problems
	p.name(channel.Name)
	err := notify.Check(channel)
	if keyed, ok := errors.AsType[*notify.KeyError](err); ok {
		p.check(keyed.Key, keyed.Err)
	} else {
		p.check("", err)
	}
	return p
}
