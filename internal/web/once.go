package web

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/tocsin/tocsin/internal/auth"
)

// Every form carries a random "once" from its page. Requests with the same address
// and content are therefore one submission that was sent twice: the first one is
// carried out, and the others get its answer, on any instance.

// changeTimeout bounds a change that goes on after its browser has hung up.
const changeTimeout = 50 * time.Second

// recording is an answer that is kept before it is sent.
type recording struct {
	Status  int
	Headers http.Header
	Body    []byte
}

func (r *recording) Header() http.Header    { return r.Headers }
func (r *recording) WriteHeader(status int) { r.Status = status }

func (r *recording) Write(p []byte) (int, error) {
	r.Body = append(r.Body, p...)
	return len(p), nil
}

func (r *recording) sendTo(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.Headers)
	w.WriteHeader(r.Status)
	_, _ = bytes.NewReader(r.Body).WriteTo(w) // The browser may have hung up.
}

func (v *visit) submission() (_ auth.Stash, identified bool) {
	return v.auth.Stash(v.r.URL.RequestURI() + "\n" + v.r.PostForm.Encode()), v.r.PostFormValue("once") != ""
}

// once runs handle, unless this submission was sent before.
func (v *visit) once(handle handler) error {
	stash, identified := v.submission()
	if !identified {
		return handle(v)
	}
	// A second click hangs up on the first request, which must still finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), changeTimeout)
	defer cancel()
	for {
		first, err := stash.Reserve(ctx)
		if err != nil {
			return err
		}
		if first {
			v.record(ctx, stash, handle)
			return nil
		}
		if replayed, err := v.replay(); replayed || err != nil {
			return err
		}
	}
}

func (v *visit) record(ctx context.Context, stash auth.Stash, handle handler) {
	answer := &recording{Status: http.StatusOK, Headers: http.Header{}}
	recorded := *v
	recorded.w, recorded.ctx = answer, ctx
	if err := handle(&recorded); err != nil {
		recorded.fail(err)
	}
	var err error
	if answer.Status >= 500 {
		err = stash.Release(ctx)
	} else {
		err = stash.Put(ctx, answer)
	}
	if err != nil {
		v.log.WarnContext(ctx, "cannot keep a form's answer for a second click", "route", v.r.Pattern, "error", err)
	}
	answer.sendTo(v.w)
}

// replay sends the answer that this submission has had, if it has had one.
func (v *visit) replay() (replayed bool, _ error) {
	stash, identified := v.submission()
	if !identified {
		return false, nil
	}
	var answer recording
	found, err := stash.Get(v.ctx, &answer)
	if !found || err != nil {
		return false, err
	}
	answer.sendTo(v.w)
	return true, nil
}
