// Package form ties the fields of an HTML form to the parts of a definition. A
// form holds text until that text is understood, so a refused form comes back
// exactly as it was typed.
package form

import (
	"iter"
	"net/url"
	"slices"
	"strings"
)

// Form is a list of sections, and what is wrong with it as a whole.
type Form struct {
	Sections []*Section
	// Problems are those that belong to no field.
	Problems []string
	// Tried is what came of a section's Trial, in sentences.
	Tried []string
}

// Section is a group of fields under a title.
type Section struct {
	Title string
	// When, as "key=value", makes the section count only while that choice is made.
	When string
	// Folded sections start closed unless they have something to show.
	Folded bool
	Fields []*Field
	// Anchor lets a link lead to a section that is not folded, and Hint stands under its title.
	Anchor, Hint string
	Buttons      []Button
	// Trial is the label of a button under the fields that tries them out, and saves nothing.
	Trial string
}

// Button sends the form to have its fields changed, and leads to the section with an Anchor.
type Button struct{ Name, Value, Label, Anchor string }

// Open reports whether the section starts unfolded.
func (s *Section) Open() bool {
	return !s.Folded || slices.ContainsFunc(s.Fields, func(f *Field) bool {
		return f.Problem != "" || f.Differs || f.Value() != f.usual
	})
}

// Read takes what was sent and stores it through the fields. It reports whether
// all of it was understood.
func (f *Form) Read(sent url.Values) bool {
	for _, section := range f.Sections {
		key, choice, conditional := strings.Cut(section.When, "=")
		for _, field := range section.Fields {
			if field.Fixed {
				continue
			}
			field.Values = nil
			for _, value := range sent[field.Key] {
				// Browsers send every line break as CRLF.
				field.Values = append(field.Values, strings.ReplaceAll(value, "\r\n", "\n"))
			}
			if conditional && sent.Get(key) != choice {
				continue
			}
			if err := field.store(field.Values); err != nil {
				field.Problem = err.Error()
			}
		}
	}
	return !f.Failed()
}

// Values are what a browser would send for the form as it is.
func (f *Form) Values() url.Values {
	values := url.Values{}
	for field := range f.fields() {
		values[field.Key] = field.Values
	}
	return values
}

// Report puts a problem beside the field that its key names, or that holds that
// key ("conditions[2]", "headers.Accept"), and otherwise above the form. Keys
// match in the config's spelling and in the API's.
func (f *Form) Report(key, problem string) {
	plain := strings.NewReplacer("-", "", "[", ".").Replace
	wanted := strings.ToLower(plain(key)) + "."
	for field := range f.fields() {
		if strings.HasPrefix(wanted, strings.ToLower(plain(field.Key))+".") {
			field.Problem = strings.TrimSpace(field.Problem + " " + problem)
			return
		}
	}
	if key != "" {
		problem = key + ": " + problem
	}
	f.Problems = append(f.Problems, problem)
}

// Failed reports whether any problem was found.
func (f *Form) Failed() bool { return len(f.AllProblems()) > 0 }

// AllProblems lists the form's problems, then each field's under its label.
func (f *Form) AllProblems() []string {
	problems := slices.Clone(f.Problems)
	for field := range f.fields() {
		if field.Problem != "" {
			problems = append(problems, field.fullLabel()+": "+field.Problem)
		}
	}
	return problems
}

func (f *Form) fields() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, section := range f.Sections {
			for _, field := range section.Fields {
				if !yield(field) {
					return
				}
			}
		}
	}
}
