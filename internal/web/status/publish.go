package status

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tocsin/tocsin/internal/web/page"
)

// edition is one part of a status page, as it is at one address.
type edition struct {
	page, root    string
	number, depth int
}

// published is a report in each of its forms, ready to send.
type published struct {
	html, gzipped []byte
	etag          string

	feed, summary, status func() (linked, error)
}

// linked is a document that is cut where the page's address goes, which may differ from one request to the next.
type linked [][]byte

// link makes a document when it is first wanted, with a stand-in for the address that no title or note can have.
func link(r *report, write func(r *report, home string) ([]byte, error)) func() (linked, error) {
	return sync.OnceValues(func() (linked, error) {
		home := rand.Text()
		body, err := write(r, home)
		return bytes.Split(body, []byte(home)), err
	})
}

// published returns one part of the request's page. A number past the last gives the last.
func (s *Pages) published(r *request, number, depth int) (*published, error) {
	e := edition{r.public.Page.Name, r.root, min(max(number, 1), pagesFor(r.public)), depth}
	return s.pages.get(r.Context(), e, func(ctx context.Context) (*published, error) { return s.publish(ctx, e) })
}

func (s *Pages) publish(ctx context.Context, e edition) (*published, error) {
	all, err := s.manage.Public(ctx)
	if err != nil {
		return nil, err
	}
	public := all.Other(e.page)
	if public == nil {
		return nil, errNoPage
	}
	r, err := newReport(ctx, public, e)
	if err != nil {
		return nil, err
	}
	html, err := s.templates[e.depth].Render("status", "", r)
	if err != nil {
		return nil, err
	}
	var gzipped bytes.Buffer
	zipper := gzip.NewWriter(&gzipped)
	_, err = zipper.Write(html)
	err = errors.Join(err, zipper.Close())
	r.Groups = nil // Only the HTML needs the bars, which are most of a report.
	return &published{
		html: html, gzipped: gzipped.Bytes(), etag: fmt.Sprintf(`W/"%.12x"`, sha256.Sum256(html)),
		feed: link(r, feedOf), summary: link(r, summaryOf), status: link(r, statusOf),
	}, err
}

func (s *Pages) page(w http.ResponseWriter, r *request) error {
	number, _ := strconv.Atoi(r.FormValue("page")) // What is no number is the first.
	p, err := s.published(r, number, r.depth())
	if err != nil {
		return err
	}
	h, body := w.Header(), p.html
	page.Protect(h, page.Policy)
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Cache-Control", "public, max-age=0, s-maxage=10")
	h.Add("Vary", "Accept-Encoding")
	h.Set("ETag", p.etag)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		h.Set("Content-Encoding", "gzip")
		body = p.gzipped
	}
	http.ServeContent(w, r.Request, "", time.Time{}, bytes.NewReader(body))
	return nil
}

func (s *Pages) feed(w http.ResponseWriter, r *request) error {
	return s.sendLinked(w, r, "application/atom+xml; charset=utf-8", escapeXML, func(p *published) (linked, error) { return p.feed() })
}

func (s *Pages) summary(w http.ResponseWriter, r *request) error {
	return s.sendLinked(w, r, "application/json", escapeJSON, func(p *published) (linked, error) { return p.summary() })
}

func (s *Pages) status(w http.ResponseWriter, r *request) error {
	return s.sendLinked(w, r, "application/json", escapeJSON, func(p *published) (linked, error) { return p.status() })
}

// sendLinked answers from the report that the page's own address shows, so that the two agree.
func (s *Pages) sendLinked(w http.ResponseWriter, r *request, contentType string, escape func(string) string, form func(*published) (linked, error)) error {
	p, err := s.published(r, 1, max(strings.Count(r.root, "/")-1, 0))
	if err != nil {
		return err
	}
	document, err := form(p)
	if err == nil {
		send(w, contentType, bytes.Join(document, []byte(escape(s.home(r)))))
	}
	return err
}

func logo(w http.ResponseWriter, r *request) error {
	mediaType, image := r.public.Page.Logo.Decode()
	if image == nil {
		return refusal{http.StatusNotFound, "This page has no logo."}
	}
	if r.FormValue("v") == r.public.Page.Logo.Digest() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	send(w, mediaType, image)
	return nil
}
