package protocol

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	// PacketBytes is how far an agent fills a packet, before it adds one more result.
	PacketBytes = 256 << 10
	// MaxPacketBytes is the most that a server takes.
	MaxPacketBytes = 4 << 20
	// MaxResultAge is the longest redelivery. Older results are refused, which is
	// what makes it safe to forget the ids of old packets.
	MaxResultAge = 7 * 24 * time.Hour
	maxIDBytes   = 255
)

// ErrUnusable marks a packet that can never be stored, so that sending it again is pointless.
var ErrUnusable = errors.New("the results can never be stored")

// result is a monitor.Result in a message. Agents and servers are upgraded
// apart, so fields may be added to it and never changed.
type result struct {
	Service         string                `json:"service"`
	Location        string                `json:"location"`
	Status          monitor.Status        `json:"status"`
	CheckedAt       time.Time             `json:"checkedAt"`
	DurationMs      int64                 `json:"durationMs"`
	Reason          string                `json:"reason,omitempty"`
	Conditions      []monitor.Observation `json:"conditions,omitempty"`
	Order           monitor.Order         `json:"order"`
	Slot            time.Time             `json:"slot,omitzero"`
	CertificateEnds time.Time             `json:"certificateEnds,omitzero"`
	Opening         bool                  `json:"opening,omitempty"`
	Readings        monitor.Readings      `json:"readings,omitzero"`
	Trace           *monitor.Trace        `json:"trace,omitempty"`
	Response        *monitor.Response     `json:"response,omitempty"`
}

// EncodeResult returns an element of Packet.Results.
func EncodeResult(r monitor.Result) (json.RawMessage, error) {
	ms := r.Duration.Milliseconds()
	if r.Duration < 0 {
		ms = -1
	}
	return json.Marshal(result{
		r.Service, r.Location, r.Status, r.CheckedAt, ms, r.Reason, r.Detail.Conditions, r.Order, r.Slot, r.CertificateEnds, r.Opening,
		r.Readings, r.Detail.Trace, r.Response,
	})
}

// Packet is the results of one message, under the id by which the inbox knows it.
type Packet struct {
	ID      string            `json:"id"`
	Results []json.RawMessage `json:"results"`
}

// NewPacket gives the results a new id.
func NewPacket(encoded []json.RawMessage) Packet { return Packet{rand.Text(), encoded} }

// Body is the same bytes at each call.
func (p Packet) Body() ([]byte, error) { return json.Marshal(p.Results) }

// DecodeResults reads a packet's body. It refuses whatever the database could refuse,
// since that would look like a passing failure and hold up the packets behind it.
func DecodeResults(id string, body []byte, now time.Time) ([]monitor.Result, error) {
	switch {
	case id == "" || len(id) > maxIDBytes || !isWord(id):
		return nil, errors.New("the message's id is not 1 to 255 printable ASCII characters")
	case len(body) > MaxPacketBytes:
		return nil, errors.New("the message is larger than 4 MiB")
	}
	var wire []result
	if err := json.Unmarshal(body, &wire); err != nil {
		return nil, fmt.Errorf("the message is not a list of results: %w", err)
	}
	if len(wire) == 0 {
		return nil, errors.New("the message has no results")
	}
	results := make([]monitor.Result, len(wire))
	for i, w := range wire {
		if err := w.check(now); err != nil {
			return nil, fmt.Errorf("result %d: %w", i+1, err)
		}
		results[i] = monitor.Result{
			Service: w.Service, Location: w.Location, Status: w.Status, CheckedAt: w.CheckedAt,
			Duration: max(time.Duration(w.DurationMs)*time.Millisecond, monitor.NoDuration),
			Reason:   w.Reason, Detail: monitor.Detail{Conditions: w.Conditions, Trace: w.Trace}, Readings: w.Readings, Response: w.Response,
			Order: w.Order, Slot: w.Slot, Opening: w.Opening, CertificateEnds: w.CertificateEnds,
		}
	}
	return results, nil
}

func (r result) check(now time.Time) error {
	status, err := monitor.ParseStatus(string(r.Status))
	if err := errors.Join(err, monitor.CheckName(r.Service), CheckLocation(r.Location)); err != nil {
		return err
	}
	switch latest := now.Add(monitor.MaxClockLead); {
	case status != r.Status:
		return errors.New("its status is not in capitals")
	case r.Order.Epoch < 1:
		return errors.New("it has no epoch")
	case r.CheckedAt.After(latest) || r.Slot.After(latest):
		return fmt.Errorf("it is from the future: set the clock of the agent at %s", r.Location)
	case r.CheckedAt.Before(now.Add(-MaxResultAge)):
		return errors.New("it is more than 7 days old")
	case r.DurationMs < -1 || r.DurationMs > MaxResultAge.Milliseconds():
		return errors.New("its duration is out of range")
	}
	return nil
}

// CheckLocation says why no agent can run at a location of this name.
func CheckLocation(name string) error {
	if name == monitor.Local {
		return errors.New(`the location "local" is the server's own`)
	}
	return monitor.CheckName(name)
}

func isWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '!' || r > '~' })
}
