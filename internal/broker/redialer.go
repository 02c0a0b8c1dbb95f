package broker

import "context"

// redialer is a link that is made when it is needed, and again after a failure.
type redialer struct{ *link }

func (r *redialer) connect(ctx context.Context, url, name string, prepare func(*link) error) (err error) {
	if r.link == nil || r.IsClosed() {
		r.disconnect()
		r.link, err = dial(ctx, url, name, prepare)
	}
	return err
}

func (r *redialer) disconnect() {
	if r.link != nil {
		r.hangUp()
		r.link = nil
	}
}
