package hub

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/store"
)

var (
	// ErrBadHello refuses what no agent would send.
	ErrBadHello = errors.New("the message is not an agent's hello")
	// ErrTooLarge refuses an assignment that no transport has to carry.
	ErrTooLarge = errors.New("the services of the location take more than 15 MiB: split it in two")
)

// Assigner answers agents.
type Assigner struct {
	Store *store.Store
	// Allow returns the ranges that a restricted service may reach.
	Allow func() []netip.Prefix
}

// Answer takes a protocol.Hello and returns a protocol.Answer, each as JSON.
func (a Assigner) Answer(ctx context.Context, from Sender, hello []byte) ([]byte, error) {
	var h protocol.Hello
	if err := errors.Join(json.Unmarshal(hello, &h), h.Check()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadHello, err)
	}
	if err := from.check(h.Location); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, protocol.Term)
	defer cancel()
	answer, err := a.answer(ctx, h)
	if err != nil {
		return nil, fmt.Errorf("answering the agent at %s: %w", h.Location, err)
	}
	body, err := json.Marshal(answer)
	if len(body) > protocol.MaxAnswerBytes {
		return nil, fmt.Errorf("%s: %w", h.Location, ErrTooLarge)
	}
	return body, err
}

func (a Assigner) answer(ctx context.Context, h protocol.Hello) (protocol.Answer, error) {
	answer := protocol.Answer{N: h.N}
	if h.Leaving {
		return answer, a.Store.ReleaseLocation(ctx, h.Location, h.Agent)
	}
	epoch, err := a.Store.HoldLocation(ctx, h.Location, h.Agent, protocol.Term, !h.Yield)
	if err != nil || epoch == 0 {
		return answer, err
	}
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return answer, err
	}
	answer.Epoch, answer.Allow = epoch, a.Allow()
	answer.Version = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, catalog.Revision, answer.Allow)))
	answer.Unchanged = answer.Version == h.Version
	if answer.Unchanged {
		return answer, nil
	}
	if err := a.Store.SetAgentRelease(ctx, h.Location, h.Agent, h.Release); err != nil {
		return answer, err
	}
	for _, s := range catalog.Services {
		if s.IsProbedFrom(h.Location) {
			answer.Services = append(answer.Services, protocol.Service{Service: *s, Restricted: s.Meta.Restricted, Version: s.Meta.Version})
		}
	}
	return answer, nil
}
