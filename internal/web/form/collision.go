package form

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Fingerprint stands for what each field shows. A page carries that of the form that was
// opened, so that a collision can tell who changed which field.
func (f *Form) Fingerprint() string {
	prints := url.Values{}
	for field := range f.fields() {
		prints.Set(field.Key, field.fingerprint())
	}
	return prints.Encode()
}

func (f *Field) fingerprint() string { return strconv.FormatUint(monitor.Hash(f.shown()), 36) }

// Change is what someone else has made of a field.
type Change struct{ Label, Value string }

// Merge lists what differs between the form that was opened and saved, the form of what
// someone else has stored since. It takes their values for the fields that were left as
// they were here, and marks the others.
func (f *Form) Merge(opened string, saved *Form) (changes []Change) {
	prints, _ := url.ParseQuery(opened) // Without any, every field counts as changed by both.
	theirs := map[string]*Field{}
	for field := range saved.fields() {
		theirs[field.Key] = field
	}
	for field := range f.fields() {
		their, was := theirs[field.Key], prints.Get(field.Key)
		if their == nil || their.fingerprint() == was || was == "" && their.shown() == field.shown() {
			continue
		}
		changes = append(changes, Change{their.fullLabel(), their.shown()})
		if field.fingerprint() == was {
			field.Values = slices.Clone(their.Values)
		} else if their.shown() != field.shown() {
			field.Differs, field.Theirs = true, their.shown()
		}
	}
	return changes
}
