package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed templates
var shared embed.FS

// Policy lets a page load only the site's own files, and run no inline script
// or style.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'"

// Protect sets the headers that every answer to a browser carries.
func Protect(h http.Header, policy string) {
	h.Set("Content-Security-Policy", policy)
	h.Set("X-Content-Type-Options", "nosniff")
	// Sign-in links carry a token, which no other site may see as a referrer.
	h.Set("Referrer-Policy", "same-origin")
}

// Templates is a set of pages by name.
type Templates map[string]*template.Template

// Parse reads one page from each file in templates/. Every page can use the
// shared parts and the files in templates/parts/.
func Parse(site func() Site, files fs.FS) (Templates, error) {
	base, err := template.New("").Funcs(functions(site)).ParseFS(shared, "templates/*.html")
	if err != nil {
		return nil, err
	}
	parts, err := fs.Glob(files, "templates/parts/*.html")
	if err != nil {
		return nil, err
	}
	pages, err := fs.Glob(files, "templates/*.html")
	if err != nil {
		return nil, err
	}
	set := Templates{}
	for _, file := range pages {
		t, err := base.Clone()
		if err != nil {
			return nil, err
		}
		set[strings.TrimSuffix(path.Base(file), ".html")], err = t.ParseFS(files, append(parts, file)...)
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

// Render writes a page, or only the named part of it if it has one.
func (t Templates) Render(name, part string, data any) ([]byte, error) {
	root := t[name].Lookup("#" + part)
	if root == nil {
		root = t[name].Lookup("document")
	}
	var out bytes.Buffer
	if err := root.Execute(&out, data); err != nil {
		return nil, fmt.Errorf("render the %s page: %w", name, err)
	}
	return out.Bytes(), nil
}

func functions(site func() Site) template.FuncMap {
	return template.FuncMap{
		"path":       func(route ...string) string { return site().Path(strings.Join(route, "")) },
		"asset":      func(name string) (string, error) { return site().Asset(name) },
		"ago":        func(t time.Time) string { return Span(time.Since(t)) },
		"join":       strings.Join,
		"count":      Count,
		"span":       Span,
		"millis":     Millis,
		"percent":    Percent,
		"withLinks":  WithLinks,
		"withTimes":  WithTimes,
		"opening":    Opening,
		"look":       LookOf,
		"impactLook": LookOfImpact,
		"markdown":   Markdown,
	}
}
