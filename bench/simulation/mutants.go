package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// mutant is package alerting with one rule taken out, by replacing text in one of its files.
type mutant struct{ rule, file, old, replacement string }

var mutants = []mutant{
	{"a location that is not heard lowers the quorum", "quorum.go", "def.QuorumOf(p.heard)", "def.QuorumOf(100)"},
	{"one location is no quorum", "quorum.go", "			p.heard++\n		case backlog", "		case backlog"},
	{"a silent location raises a notice", "notices.go", "d.contactWith(location) == silent", "d.contactWith(location) > silent"},
	{"a late result does not move since back", "result.go", "at = later(at, st.CheckedAt)", "at = later(at, at)"},
	{"out-of counts failures that are not in a row", "result.go", ", len(l.Failures) >= failures:", ":"},
	{"recover-for keeps an incident open", "result.go", ">= def.Alert.RecoverFor.Std()", ">= 0"},
	{"a job's recover-for ends without a ping", "incident.go", "s.def.Alert.RecoverFor > 0", "false"},
	{"no incident opens in a window", "incident.go", "r.Detail.Maintenance ||", ""},
	{"incidents do not overlap", "incident.go", "later(failingSince(s.state.From(r.Location)), s.state.RecoveredAt)", "failingSince(s.state.From(r.Location))"},
	{"a recovery drops waiting reminders", "incident.go", "s.dropReminders(s.def.Name)", ""},
	{"an acknowledgement drops waiting reminders", "acknowledge.go", "s.dropReminders(s.def.Name)", ""},
	{"an acknowledgement stops reminders", "announce.go", "&& !s.state.Outage.Acknowledged()", ""},
	{"a silence holds", "holds.go", "d.Holds.Silenced[Target{Service: def.Name}] ||", ""},
	{"a window holds", "holds.go", "d.Catalog.Calendar().Covers(def, at)", "at.IsZero()"},
	{"held news is told when its hold ends", "incident.go", "s.tell(s.Now, false)", ""},
	{"a check comes first after a hold", "announce.go", "news == monitor.ServiceDown && outage.Recheck:", "false:"},
	{"a parent that people know of holds", "dependency.go", "			return parentHolds", "			return parentIsFine"},
	{"a parent that nobody hears of does not", "dependency.go", "		return parentUnheard", "		return parentHolds"},
	{"a pause drops waiting reminders", "changes.go", "c.Before.Paused != c.After.Paused:", "false:"},
	{"a certificate's end is told by default", "announce.go", "s.def.Alert.Degraded || warning > 0", "s.def.Alert.Degraded"},
	{"a certificate's end is told again", "announce.go", "warning > known.CertificateWarning", "false"},
	{"an outage's end also ends the degradation", "announce.go", "= degradation.Told, true, nil", "= nil, true, nil"},
	{"an end goes to those who were told", "announce.go", "s.reachable(union(episode.Told, episode.Owed))", "s.audience()"},
	{"a channel that is attached hears of the outage", "announce.go", "s.repeatAnnouncement(untold)", ""},
	{"and of its end", "audience.go", "episode.Told = union(episode.Told, channels)", "_ = episode"},
	{"the notices stand in for a channel that is gone", "audience.go", "union(present, s.noticeChannels())", "present"},
	{"a renamed channel is owed what it was", "changes.go", "cmp.Or(renames[name], name)", "cmp.Or(name, renames[name])"},
	{"stand-ins are told when a channel goes", "decide.go", "d.followChannels(in.Changes.Renames())", ""},
	{"archiving closes the incident", "changes.go", `s.endOutage(later(s.Now, outage.Since), s.Now, reason)`, ""},
	{"a stuck alert goes to the fallback", "redeliver.go", "d.Catalog.Reachable([]string{own.Fallback}, d.Now)", "nil"},
	{"and so does its end", "redeliver.go", "episode.Told = union(episode.Told, []string{l.Channel})", ""},
	{"an old down is followed by its up", "redeliver.go", "r.repeat(delivery.End.Event, channel)", ""},
	{"an old up is followed by the present down", "redeliver.go", "r.repeat(r.service(last.Service).announcement(), l.Channel)", ""},
	{"a channel that is gone raises a notice", "notices.go", "range d.Catalog.MissingChannels()", "range map[string][]string{}"},
	{"a parked alert raises a notice", "notices.go", "b.Parked > 0", "false"},
	{"an alert that waits raises a notice", "notices.go", "b.Oldest >= Patience(d.Catalog.Channels[b.Channel])", "false"},
	{"a notice avoids the channel that it is about", "notices.go", "without(channels, []string{about})", "channels"},
	{"a notice is resolved", "notices.go", "d.resolve(notice)", ""},
	{"a step waits for its time", "escalation.go", "early && !failed", "false && !failed"},
	{"a channel hears a step once", "escalation.go", "without(channels, episode.Told)", "channels"},
	{"an acknowledgement stops the steps", "acknowledge.go", "outage.AcknowledgedAt = s.Now.UnixMicro()", ""},
	{"an acknowledgement lapses", "escalation.go", "s.lapse()", ""},
	{"a step is taken without a check", "incident.go", "earlier(due, s.escalatesAt())", "earlier(due, due)"},
	{"a route keeps its hours", "escalation.go", "if !route.Hours.Covers(s.Now) {", "if false {"},
	{"a rotation is resolved when its step is taken", "escalation.go", "Resolve(targets, s.Now)", "Resolve(targets, episode.Since)"},
	{"a step that failed is followed at once", "escalation.go", "return failed", "return failed && false"},
	{"a step that arrived is not", "escalation.go", "return failed", "return failed || true"},
	{"repeat-every starts the steps again", "escalation.go", "route.RepeatEvery == 0 ||", "true ||"},
	{"a route's warning is owed the outage's end", "announce.go", "union(episode.Told, episode.Owed))", "episode.Told)"},
	{"the end of maintenance is told", "maintenance.go", "		s.endMaintenance()", ""},
	{"a parent outside its route's hours holds nothing", "audience.go", "route.Hours.Covers(d.Now) &&", ""},
}

// source returns the path of the mutant's file and its mutated text.
func (m mutant) source(root string) (path, text string, _ error) {
	path, err := filepath.Abs(filepath.Join(root, "internal", "alerting", m.file))
	if err != nil {
		return "", "", err
	}
	original, err := os.ReadFile(path)
	if err == nil && !strings.Contains(string(original), m.old) {
		err = fmt.Errorf("%s no longer has %q", m.file, m.old)
	}
	return path, strings.Replace(string(original), m.old, m.replacement, 1), err
}

// killMutants builds this command with each mutant, and runs it.
func killMutants() error {
	dir, err := os.MkdirTemp("", "tocsin-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	var survivors []error
	for _, m := range mutants {
		program, err := m.build(dir)
		if err != nil {
			return fmt.Errorf("%s: %w", m.rule, err)
		}
		output, err := exec.Command(program, "-histories", "50000").CombinedOutput()
		verdict, _, _ := strings.Cut(string(output), "\n")
		if !strings.HasPrefix(verdict, "seed ") {
			survivors = append(survivors, fmt.Errorf("no history fails without the rule %q: %w", m.rule, cmp.Or(err, errors.New(verdict))))
		}
		fmt.Printf("%-50s %.110s\n", m.rule, verdict)
	}
	return errors.Join(survivors...)
}

func (m mutant) build(dir string) (program string, _ error) {
	path, text, err := m.source(".")
	if err != nil {
		return "", err
	}
	program, mutated, overlay := filepath.Join(dir, "simulation"), filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{path: mutated}})
	if err := errors.Join(err, os.WriteFile(mutated, []byte(text), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	if output, err := exec.Command("go", "build", "-overlay", overlay, "-o", program, "./bench/simulation").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return program, nil
}
