package harness

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/backoff"
	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

const (
	// AnyPort is an address to listen on.
	AnyPort   = "127.0.0.1:0"
	pollEvery = 200 * time.Millisecond
)

var running = regexp.MustCompile(`msg="tocsin is running" url=http://(\S+) `)

// Instance is a process of `tocsin serve`.
type Instance struct {
	*Process
	// Address is the host and port that it listens on.
	Address string
}

// Serve runs `tocsin serve --listen listen` with c.Args after it, and waits until
// that answers.
func Serve(ctx context.Context, listen string, c Command) (*Instance, error) {
	if listen == AnyPort {
		// One of the kernel's choosing could be taken while the instance restarts.
		ports, err := servers.FreePorts(1)
		if err != nil {
			return nil, err
		}
		listen = fmt.Sprint("127.0.0.1:", ports[0])
	}
	c.Args = slices.Concat([]string{"serve", "--listen", listen}, c.Args)
	p, err := Start(c)
	if err != nil {
		return nil, err
	}
	for !p.Ended() && backoff.Sleep(ctx, 10*time.Millisecond) {
		if found := running.FindStringSubmatch(p.Log()); found != nil {
			return &Instance{p, found[1]}, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("tocsin did not start:\n%s", p.Log()), context.Cause(ctx), p.Kill())
}

// Await calls look until it returns nil. If ctx ends first, it returns the last
// answer that was not cut short.
func Await(ctx context.Context, look func() error) error {
	err := look()
	for last := err; err != nil; err = look() {
		if ctx.Err() == nil {
			last = err
		}
		if !backoff.Sleep(ctx, pollEvery) {
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
	return nil
}
