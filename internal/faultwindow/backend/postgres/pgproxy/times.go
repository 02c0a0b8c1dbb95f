package pgproxy

import (
	"encoding/binary"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// A skip of time moves the stored timestamps back. An actor may hold a copy of one, to compare with
// the row or with the clock later. So the proxy remembers the timestamps in answers, and moves a copy
// as far as its original when it comes back.

var timestamp = regexp.MustCompile(`(\d{4}-\d\d-\d\d)([ T])(\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d(?::?\d\d)?)?`)

// postgresEpoch is the zero of a timestamp in binary, in Unix microseconds.
const postgresEpoch = 946_684_800_000_000

// maxCopies bounds what one schedule remembers.
const maxCopies = 100_000

// copies are the timestamps that actors have been told, by the millisecond, which is all that some drivers keep.
type copies struct {
	mu      sync.Mutex
	moved   map[int64]time.Duration
	skipped bool
}

// MoveCopies follows a skip that has moved back the timestamps which are within near of now.
func (p *Proxy) MoveCopies(by, near time.Duration) {
	p.copies.mu.Lock()
	defer p.copies.mu.Unlock()
	for at, moved := range p.copies.moved {
		if time.Since(time.UnixMilli(at).Add(-moved)).Abs() <= near {
			p.copies.moved[at], p.copies.skipped = moved+by, true
		}
	}
}

// ForgetCopies is for the start of a schedule.
func (p *Proxy) ForgetCopies() {
	p.copies.mu.Lock()
	defer p.copies.mu.Unlock()
	p.copies.moved, p.copies.skipped = map[int64]time.Duration{}, false
}

// parseTime returns a timestamp's wall clock, and its instant. Without a zone it is taken for UTC.
func parseTime(parts []string) (wall, instant time.Time, ok bool) {
	wall, err := time.Parse(time.DateTime, parts[1]+" "+parts[3]+parts[4])
	zone := strings.ReplaceAll(strings.TrimPrefix(parts[5], "Z"), ":", "")
	zone += "+0000"[len(zone):]
	instant, zoneErr := time.Parse(time.DateTime+"-0700", parts[1]+" "+parts[3]+parts[4]+zone)
	return wall, instant, err == nil && zoneErr == nil
}

func (c *copies) note(row []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, value := range row {
		parts := timestamp.FindStringSubmatch(value)
		if parts == nil || parts[0] != value || c.moved == nil || len(c.moved) >= maxCopies {
			continue
		}
		if _, instant, ok := parseTime(parts); ok {
			c.moved[instant.UnixMilli()] = 0
		}
	}
}

// move returns a query or its arguments, with each copy moved.
func (c *copies) move(m message) message {
	c.mu.Lock()
	defer c.mu.Unlock()
	var bind pgproto3.Bind
	switch {
	case !c.skipped:
	case m.kind() == 'Q' || m.kind() == 'P':
		return newMessage(m.kind(), c.moveText(m.body()))
	case m.kind() == 'B' && bind.Decode(m.body()) == nil:
		for i, value := range bind.Parameters {
			if len(value) == 8 {
				micros := int64(binary.BigEndian.Uint64(value))
				bind.Parameters[i] = binary.BigEndian.AppendUint64(nil, uint64(micros-c.moved[time.UnixMicro(micros+postgresEpoch).UnixMilli()].Microseconds()))
			} else if len(value) > 0 {
				bind.Parameters[i] = c.moveText(value)
			}
		}
		if moved, err := bind.Encode(nil); err == nil {
			return moved
		}
	}
	return m
}

// moveText keeps the length of each timestamp, so that a binary value around it stays whole.
func (c *copies) moveText(text []byte) []byte {
	return timestamp.ReplaceAllFunc(text, func(found []byte) []byte {
		parts := timestamp.FindStringSubmatch(string(found))
		wall, instant, ok := parseTime(parts)
		if !ok {
			return found
		}
		layout := time.DateOnly + parts[2] + time.TimeOnly
		if parts[4] != "" {
			layout += "." + strings.Repeat("0", len(parts[4])-1)
		}
		return []byte(wall.Add(-c.moved[instant.UnixMilli()]).Format(layout) + parts[5])
	})
}
