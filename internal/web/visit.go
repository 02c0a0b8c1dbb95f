package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"strconv"

	"github.com/tocsin/tocsin/internal/auth"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
)

// visit is one request.
type visit struct {
	*server
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	// who is zero until identify has found a session.
	who auth.Principal
	// part is the id of the only element that a script wants.
	part string
}

// frame is what the layout of every page needs.
type frame struct {
	Title   string
	Section string
	Who     auth.Principal
	May     manage.Abilities
	Notice  *notice
	// Problems are tocsin's own, for those who may see them.
	Problems []*monitor.Notice
	// Every form carries these three: proof that it is this person's, the name that
	// makes it count once, and the page to come back to.
	CSRF, Once, Here string

	// NameOf is what to call a subject.
	NameOf func(subject string) (string, error)

	refused refusedForm
}

func (v *visit) frame(section, title string) frame {
	f := frame{Title: title, Section: section, Who: v.who, May: v.may(), CSRF: v.formToken(), Once: rand.Text(), Here: v.here()}
	f.Notice, f.refused = v.takeNotice()
	f.NameOf = v.namer()
	if f.May.Channels {
		// The page may be the one that says that the database is away.
		f.Problems, _ = v.manage.Notices(v.ctx, v.who)
	}
	return f
}

// namer asks once for each subject on a page.
func (v *visit) namer() func(string) (string, error) {
	names := map[string]string{}
	return func(subject string) (_ string, err error) {
		if names[subject] == "" {
			names[subject], err = v.manage.NameOf(v.ctx, subject)
		}
		return names[subject], err
	}
}

// here is the route of the page that the person is on.
func (v *visit) here() string {
	if v.posted() {
		return ownRoute(v.r.PostFormValue("here"))
	}
	return v.r.URL.RequestURI()
}

func (v *visit) may() manage.Abilities { return manage.AbilitiesOf(v.who) }

func (v *visit) posted() bool { return v.r.Method == http.MethodPost }

// name is that of the service, the channel or the window in the path.
func (v *visit) name() string { return v.r.PathValue("name") }

// id reads a number from the path. What is no number becomes 0, which nothing has.
func (v *visit) id(key string) int64 {
	id, err := strconv.ParseInt(v.r.PathValue(key), 10, 64)
	if err != nil {
		return 0
	}
	return id
}

func (v *visit) show(status int, name string, data any) error {
	body, err := v.templates.Render(name, v.part, data)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(body)
	return nil
}

func (v *visit) redirect(route string) error {
	http.Redirect(v.w, v.r, v.site().Path(route), http.StatusSeeOther)
	return nil
}
