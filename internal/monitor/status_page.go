package monitor

// StatusPage is a public page that shows the public services which it matches.
type StatusPage struct {
	Name        string `json:"name"                  yaml:"-"`
	Title       string `json:"title,omitempty"       yaml:"title,omitempty"`
	Description string `json:"description,omitempty" yaml:"description,omitempty"`
	Match       Match  `json:"match,omitzero"        yaml:"match,omitempty"`
	// Domain is a host on which nothing but this page answers.
	Domain    string    `json:"domain,omitempty"   yaml:"domain,omitempty"`
	Logo      string    `json:"logo,omitempty"     yaml:"logo,omitempty"`
	Subscribe Subscribe `json:"subscribe,omitzero" yaml:"subscribe,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// Subscribe says how a page's readers can hear of its news.
type Subscribe struct {
	// Mail is the smtp channel whose server sends to them.
	Mail string `json:"mail,omitempty" yaml:"mail,omitempty"`
}
