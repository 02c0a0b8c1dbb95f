package heartbeat

import (
	"io"
	"strings"

	"github.com/tocsin/tocsin/internal/check/probe"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

const (
	// maxBody is how much of a body is read.
	maxBody = 16 << 20
	// margin is room for a token that straddles a limit.
	margin = 1 << 10
)

// Tail is a writer that keeps the last Limit bytes.
type Tail struct {
	Limit   int
	kept    []byte
	written int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.written += len(p)
	t.kept = append(t.kept, p[max(0, len(p)-t.Limit):]...)
	if len(t.kept) > 2*t.Limit {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-t.Limit:]...)
	}
	return len(p), nil
}

func (t *Tail) String() string { return string(t.kept[max(0, len(t.kept)-t.Limit):]) }

// readBody returns the start of a body as it is, and its end as it may be stored. A
// body that breaks off does not undo the ping.
func readBody(body io.Reader, svc *monitor.Service) (head, end string) {
	tail := &Tail{Limit: monitor.MaxOutput + margin}
	body = io.TeeReader(io.LimitReader(body, maxBody), tail)
	first, _ := io.ReadAll(io.LimitReader(body, maxMessage+margin))
	if len(first) == 0 {
		return "", ""
	}
	_, _ = io.Copy(io.Discard, body)
	// Hiding and replacing bytes that are not text can each lengthen it.
	const room = 4 * (monitor.MaxOutput + margin)
	end = secret.HiderOf(svc).Hide(tail.String(), room)
	if tail.written > tail.Limit {
		end = end[min(margin, len(end)):]
	}
	return string(first), lastBytes(strings.TrimRight(probe.PrintableLines(end, room), " \n"), monitor.MaxOutput)
}

// lastBytes cuts text from the front, between two characters.
func lastBytes(text string, limit int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}
