package form

// File is a control that uploads one. Reading the form calls take, which finds the file in the request.
func File(key, label string, take func() error) *Field {
	return &Field{Key: key, Label: label, Control: "file", store: func([]string) error { return take() }}
}

// Uploads reports whether the form has a File, and so must be sent in parts.
func (f *Form) Uploads() bool {
	for field := range f.fields() {
		if field.Control == "file" {
			return true
		}
	}
	return false
}
