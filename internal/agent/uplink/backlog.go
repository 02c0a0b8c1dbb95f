package uplink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/check/spool"
)

// backlog is the results that are still the agent's to keep.
type backlog struct {
	waiting buffer
	// unconfirmed are sent again as they are, so that the inbox knows each for a repeat.
	unconfirmed []protocol.Packet
	spool       spool.File
	spooled     bool
	log         *slog.Logger
}

// flush sends one packet at a time, which keeps results in order across a failure.
// Results that come in meanwhile wait for the next call, and make a fuller packet.
func (b *backlog) flush(ctx context.Context, transport Transport) error {
	for left := b.waiting.size(); ; left -= protocol.PacketBytes {
		if err := b.sendPackets(ctx, transport); err != nil || left <= 0 {
			return err
		}
		b.pack()
	}
}

// pack makes a packet of the oldest waiting results, if there are any.
func (b *backlog) pack() {
	if results := b.waiting.take(protocol.PacketBytes); len(results) > 0 {
		b.unconfirmed = append(b.unconfirmed, protocol.NewPacket(results))
	}
}

func (b *backlog) sendPackets(ctx context.Context, transport Transport) error {
	for len(b.unconfirmed) > 0 {
		err := transport.Send(ctx, b.unconfirmed[0])
		if errors.Is(err, protocol.ErrUnusable) {
			b.log.Error("dropped results that the server refuses", "results", len(b.unconfirmed[0].Results), "error", err)
		} else if err != nil {
			return err
		}
		b.unconfirmed = slices.Delete(b.unconfirmed, 0, 1)
	}
	if b.spooled {
		b.spooled = false
		if err := b.spool.Remove(); err != nil {
			b.log.Warn("cannot remove the spool file", "error", err)
		}
	}
	return nil
}

func (b *backlog) load() {
	if err := b.spool.Load(&b.unconfirmed); err != nil {
		b.unconfirmed = nil
		b.log.Error("cannot read the results that the last run had left", "error", err)
	}
	b.spooled = len(b.unconfirmed) > 0
}

func (b *backlog) save() error {
	for b.waiting.size() > 0 {
		b.pack()
	}
	if err := b.spool.Save(b.unconfirmed); err != nil {
		return fmt.Errorf("stopped with results that could neither be sent nor kept in a file: %w", err)
	}
	b.log.Warn("results that could not be sent are kept for the next start", "file", b.spool)
	return nil
}
