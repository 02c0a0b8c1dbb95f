package monitor

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// StatusPage is a public page that shows the public services which it matches.
type StatusPage struct {
	Name        string `json:"name"                  yaml:"-"`
	Title       string `json:"title,omitempty"       yaml:"title,omitempty"`
	Description string `json:"description,omitempty" yaml:"description,omitempty"`
	Match       Match  `json:"match,omitzero"        yaml:"match,omitempty"`
	// Domain is a host on which nothing but this page answers.
	Domain    string    `json:"domain,omitempty"   yaml:"domain,omitempty"`
	Logo      Logo      `json:"logo,omitempty"     yaml:"logo,omitempty"`
	Subscribe Subscribe `json:"subscribe,omitzero" yaml:"subscribe,omitempty"`

	Meta Meta `json:"-" yaml:"-"`
}

// Subscribe says how a page's readers can hear of its news.
type Subscribe struct {
	// Mail is the smtp channel whose server sends to them.
	Mail string `json:"mail,omitempty" yaml:"mail,omitempty"`
}

// Label is the page's heading.
func (p *StatusPage) Label() string { return cmp.Or(p.Title, p.Name) }

// Route is the page's path on tocsin's own host.
func (p *StatusPage) Route() string { return strings.TrimSuffix("/status/"+p.Name, "/") }

// URL is where readers find the page. It is empty without a domain or an external URL.
func (p *StatusPage) URL(externalURL string) string {
	switch {
	case p.Domain != "" && strings.HasPrefix(externalURL, "http://"):
		return "http://" + p.Domain
	case p.Domain != "":
		return "https://" + p.Domain
	case externalURL != "":
		return externalURL + p.Route()
	default:
		return ""
	}
}

// Logo is an image as a data: URL in base64.
type Logo string

// LogoOf returns the logo of an image with a media type.
func LogoOf(mediaType string, image []byte) Logo {
	return Logo("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(image))
}

// Decode returns no image if the logo is not a data: URL in base64.
func (l Logo) Decode() (mediaType string, image []byte) {
	rest, isData := strings.CutPrefix(string(l), "data:")
	mediaType, encoded, _ := strings.Cut(rest, ";base64,")
	image, err := base64.StdEncoding.DecodeString(encoded)
	if !isData || err != nil || len(image) == 0 {
		return "", nil
	}
	return mediaType, image
}

// Digest tells one logo from another.
func (l Logo) Digest() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(l))) }

// String describes the image, for a plan or the audit log.
func (l Logo) String() string {
	mediaType, image := l.Decode()
	if image == nil {
		return string(l)
	}
	return fmt.Sprintf("%.20s, %d bytes (%s)", mediaType, len(image), l.Digest())
}
