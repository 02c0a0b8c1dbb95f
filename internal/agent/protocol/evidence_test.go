package protocol

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
)

func TestAnAgentsResultKeepsItsEvidenceAndReadings(t *testing.T) {
	phases := monitor.Phases{DNS: 0.25, FirstByte: 12.01}
	sent := monitor.Result{
		Service: "shop", Location: "eu", Status: monitor.Down, CheckedAt: time.Now().UTC(), Order: monitor.Order{Epoch: 1},
		Detail:   monitor.Detail{Trace: &monitor.Trace{Address: "192.0.2.1:443", Phases: phases, Steps: []monitor.StepResult{{Name: "pay", Status: monitor.Down}}}},
		Readings: monitor.Readings{Phases: phases, CertificateExpires: 1900000000},
		Response: &monitor.Response{Status: 502, Body: "no upstream"},
	}
	encoded, err := EncodeResult(sent)
	if err != nil {
		t.Fatal(err)
	}
	packet := NewPacket([]json.RawMessage{encoded})
	body, err := packet.Body()
	if err != nil {
		t.Fatal(err)
	}
	got, err := DecodeResults(packet.ID, body, time.Now())
	if diff := cmp.Diff([]monitor.Result{sent}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
