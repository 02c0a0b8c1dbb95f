package form

import (
	"slices"
	"strings"
)

// Field is one control. Its constructor ties it to a value.
type Field struct {
	// Key is the control's name, and the config's key where there is one.
	Key   string
	Label string
	// Part tells the field from others with its label, where it is named away from its section.
	Part    string
	Control string
	Options []Option

	Hint, Placeholder           string
	Wide, Mono, Required, Fixed bool

	// Values are what the control shows.
	Values  []string
	Problem string
	// Differs is set when a colliding edit saved Theirs in this field.
	Differs bool
	Theirs  string

	// usual is the value that is not worth unfolding a section for.
	usual string
	store func(values []string) error
}

// Option is one of a field's choices.
type Option struct{ Value, Label string }

// Value is the text in the control.
func (f *Field) Value() string { return first(f.Values) }

// Has reports whether a choice is made.
func (f *Field) Has(value string) bool { return slices.Contains(f.Values, value) }

// Explain puts a line of help under the control.
func (f *Field) Explain(hint string) *Field { f.Hint = hint; return f }

// Example shows text in the empty control: its default, or the form of a value.
func (f *Field) Example(text string) *Field { f.Placeholder = text; return f }

// Suggest offers values for a text, which may still be any other.
func (f *Field) Suggest(values []string) *Field {
	for _, value := range values {
		f.Options = append(f.Options, Option{Value: value})
	}
	return f
}

// Full gives the control the whole width of the form.
func (f *Field) Full() *Field { f.Wide = true; return f }

// Half undoes Full.
func (f *Field) Half() *Field { f.Wide = false; return f }

// Code sets the control in a fixed-width font, with no spelling help.
func (f *Field) Code() *Field { f.Mono = true; return f }

// Usually names the value that is not worth unfolding a section for.
func (f *Field) Usually(value string) *Field { f.usual = value; return f }

// Require has the browser ask for a value.
func (f *Field) Require() *Field { f.Required = true; return f }

// Fix makes the control read-only if fixed is set.
func (f *Field) Fix(fixed bool) *Field { f.Fixed = fixed; return f }

func (f *Field) fullLabel() string { return strings.TrimPrefix(f.Part+", "+f.Label, ", ") }

// shown is the value in the words of the form.
func (f *Field) shown() string {
	if f.Control == "checkbox" {
		if f.Value() == "" {
			return "no tick"
		}
		return "a tick"
	}
	if i := slices.IndexFunc(f.Options, func(o Option) bool { return f.Has(o.Value) }); i >= 0 && f.Control == "radio" {
		return f.Options[i].Label
	}
	return strings.TrimSpace(strings.Join(slices.Sorted(slices.Values(f.Values)), ", "))
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
