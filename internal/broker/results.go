package broker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	resultsType = "tocsin.results.v1"
	// An agent fills a message up to batchBytes, and then adds one more result.
	batchBytes      = 256 << 10
	maxMessageBytes = 4 << 20
	// maxResultAge is the longest redelivery. Older results are refused, which is
	// what makes it safe to forget keys after keepKeys.
	maxResultAge = 7 * 24 * time.Hour
	keepKeys     = maxResultAge + 24*time.Hour
)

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
}

func encodeResult(r monitor.Result) (json.RawMessage, error) {
	ms := r.Duration.Milliseconds()
	if r.Duration < 0 {
		ms = -1
	}
	return json.Marshal(result{r.Service, r.Location, r.Status, r.CheckedAt, ms, r.Reason, r.Detail.Conditions, r.Order, r.Slot, r.CertificateEnds, r.Opening})
}

// packet is the results of one message, under the id by which the inbox knows it.
type packet struct {
	ID      string            `json:"id"`
	Results []json.RawMessage `json:"results"`
}

func newPacket(encoded []json.RawMessage) packet { return packet{rand.Text(), encoded} }

func (p packet) message() (amqp.Publishing, error) {
	body, err := json.Marshal(p.Results)
	return amqp.Publishing{
		MessageId: p.ID, Type: resultsType, AppId: "tocsin",
		ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body,
	}, err
}

// unpackResults refuses whatever the database could refuse, since that would
// look like a passing failure and block the queue.
func unpackResults(d amqp.Delivery, now time.Time) ([]monitor.Result, error) {
	switch {
	case d.Type != resultsType:
		return nil, fmt.Errorf("the message's type is %.40q, not %s", d.Type, resultsType)
	case d.MessageId == "" || strings.ContainsFunc(d.MessageId, func(r rune) bool { return r < '!' || r > '~' }):
		return nil, errors.New("the message has no id, or one that is not printable ASCII")
	case len(d.Body) > maxMessageBytes:
		return nil, errors.New("the message is larger than 4 MiB")
	}
	var wire []result
	if err := json.Unmarshal(d.Body, &wire); err != nil {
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
			Reason:   w.Reason, Detail: monitor.Detail{Conditions: w.Conditions},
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
	case r.CheckedAt.Before(now.Add(-maxResultAge)):
		return errors.New("it is more than 7 days old")
	case r.DurationMs < -1 || r.DurationMs > maxResultAge.Milliseconds():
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
