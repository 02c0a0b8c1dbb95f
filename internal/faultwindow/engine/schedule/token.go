package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/experiment"
	"github.com/tocsin/tocsin/internal/faultwindow/engine/idle"
	"github.com/tocsin/tocsin/internal/faultwindow/gate"
)

// A token reads v2-a2b3Ba-5f3c9e01: the version, the moves, and a digest of the steps.
//
// In a move, a small letter is an actor by position ("z" is followed by "_", for an app's consumers).
// A dot and five digits may say which of its steps, a number repeats it, and a capital puts a fault
// on the last of those. "+" is the world, where the digits are a wait in milliseconds, plus one.
// After the digest may come the labels that are steps, if all other work of workers and the app passes.
//
// A token that begins with v2s is a script: it names only some steps, and has no digest. In it, W marks
// a step that counts only if it writes. Version 1 had fewer kinds of step, and none of the dots.
type token struct {
	first, script bool
	moves         []move
	digest        uint32
	labels        []uint32
	played        int // of a script
}

type move struct {
	Choice
	writes bool
}

const (
	actorLetters  = "+abcdefghijklmnopqrstuvwxyz_"
	faultLetters  = "ABCDEFGHI" // in the order of Faults
	killAfter     = "K"
	maxTag        = 0xfffff
	tagDigits     = 5
	maxTokenSteps = 1_000_000
)

var (
	movePattern  = regexp.MustCompile(`([a-z_+])(?:\.([0-9a-f]{5}))?([0-9]{0,6})(W?)([A-IK]?)`)
	tokenPattern = regexp.MustCompile(`^(?:v(?P<version>[12])-(?P<moves>(?:` + movePattern.String() + `)*)-(?P<digest>[0-9a-f]{8})(?:-(?P<labels>(?:[0-9a-f]{5})+))?` +
		`|v2s-(?P<script>(?:` + movePattern.String() + `)+))$`)
	otherVersion = regexp.MustCompile(`^v([3-9]|[0-9]{2,})[a-z]?-`)
)

func (t *token) String() string {
	var b strings.Builder
	for i := 0; i < len(t.moves); {
		n := 1
		plain := func(m move) move { return move{Choice{actor: m.actor, step: m.step}, m.writes} }
		for i+n < len(t.moves) && t.moves[i+n-1] == plain(t.moves[i]) && plain(t.moves[i+n]) == plain(t.moves[i]) {
			n++
		}
		i += n
		b.WriteString(t.moves[i-1].spell(n))
	}
	if t.script {
		return "v2s-" + b.String()
	}
	text := fmt.Sprintf("v2-%s-%08x", b.String(), t.digest)
	if t.first {
		text = "v1" + text[2:]
	}
	for i, label := range t.labels {
		if i == 0 {
			text += "-"
		}
		text += fmt.Sprintf("%05x", label)
	}
	return text
}

func (m move) spell(times int) string {
	text := string(actorLetters[m.actor+1])
	if m.step != 0 {
		text += fmt.Sprintf(".%05x", m.step)
	}
	if times > 1 {
		text += strconv.Itoa(times)
	}
	if m.writes {
		text += "W"
	}
	if m.after {
		return text + killAfter
	}
	if m.fault != "" {
		text += string(faultLetters[slices.Index(experiment.Faults(), m.fault)])
	}
	return text
}

func parseToken(text string) (*token, error) {
	text = strings.TrimSpace(text)
	parts := tokenPattern.FindStringSubmatch(text)
	if parts == nil && otherVersion.MatchString(text) {
		return nil, fmt.Errorf("the token %.60q is from another version of faultwindow; explore again for a new one", text)
	}
	if parts == nil {
		return nil, fmt.Errorf("%.60q is not a replay token, which looks like v2-ab3a2-5f3c9e01", text)
	}
	part := func(name string) string { return parts[tokenPattern.SubexpIndex(name)] }
	hex := func(digits string) uint32 {
		n, _ := strconv.ParseUint(digits, 16, 32) // the pattern has vouched for them, and none is 0
		return uint32(n)
	}
	t := &token{first: part("version") == "1", script: part("script") != "", digest: hex(part("digest"))}
	for label := range slices.Chunk([]byte(part("labels")), tagDigits) {
		t.labels = append(t.labels, hex(string(label)))
	}
	for _, m := range movePattern.FindAllStringSubmatch(part("moves")+part("script"), -1) {
		n, _ := strconv.Atoi(cmp.Or(m[3], "1")) // as above
		if n == 0 || len(t.moves)+n > maxTokenSteps {
			return nil, errors.New("the token has an impossible number of steps")
		}
		t.moves = append(t.moves, slices.Repeat([]move{{Choice{actor: strings.Index(actorLetters, m[1]) - 1, step: hex(m[2])}, m[4] != ""}}, n)...)
		if last := &t.moves[len(t.moves)-1]; m[5] == killAfter {
			last.fault, last.after = history.Kill, true
		} else if m[5] != "" {
			last.fault = experiment.Faults()[strings.Index(faultLetters, m[5])]
		}
		if last := t.moves[len(t.moves)-1]; last.actor == world && last.fault != "" && last.Choice != restartBroker {
			return nil, errors.New("the token has a fault where there is no step")
		}
	}
	return t, nil
}

// exactToken names every decision of the run.
func (r *run) exactToken() *token {
	t := &token{digest: r.digest}
	for _, d := range r.trail {
		if d.Choice != endOfSchedule {
			t.moves = append(t.moves, move{Choice: d.Choice})
		}
	}
	if r.unscheduled || r.guesses.Knows(idle.ChangesSchema) {
		for label := range r.labels {
			t.labels = append(t.labels, tagOf(label, 0))
		}
		slices.Sort(t.labels)
	}
	return t
}

func (t *token) rest() []move {
	if !t.script {
		return nil
	}
	return t.moves[t.played:]
}

// passes reports whether something is no step of the token's schedule.
func (t *token) passes(op *gate.Op, background bool) bool {
	switch tag := tagOf(op.Label, 0); {
	case t.script:
		return !slices.ContainsFunc(t.rest(), func(m move) bool { return m.step == tag })
	case t.first:
		return op.Label == "discard all " || slices.Contains([]history.Kind{
			history.Disconnect, history.Declare, history.Inspect, history.Bind, history.Unbind, history.Purge, history.Delete,
		}, op.Step.Kind)
	default:
		return !slices.Contains(t.labels, tag) && (op.Lookup || background && t.labels != nil)
	}
}
