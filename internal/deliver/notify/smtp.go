package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/tocsin/tocsin/internal/ehlo"
	"github.com/tocsin/tocsin/internal/monitor"
)

// afterDot is how long RFC 5321 gives a server to take a mail. One that is given up on
// sooner has usually delivered it all the same.
const afterDot = 10 * time.Minute

// mail sends each recipient the events that they lack. reached has, by event id, those
// who have one already.
func (s *Sender) mail(ctx context.Context, c *monitor.Channel, m message, reached map[string][]string) error {
	box, err := parseMailbox(c)
	if err != nil {
		return &SendError{Cause: err.Error(), Permanent: true}
	}
	session, hangUp, err := s.dialMail(ctx, c, box)
	if err != nil {
		return mailFailure(ctx, c, err)
	}
	defer hangUp()
	var served []string
	var failures []error
	for _, e := range box.envelopes(m, reached) {
		accepted, errs := e.post(session)
		served, failures = append(served, accepted...), append(failures, errs...)
	}
	if len(failures) == 0 {
		return nil
	}
	f := mailFailure(ctx, c, failures...)
	f.Reached = served
	return f
}

// mailFailure is permanent only if each of the errors is.
func mailFailure(ctx context.Context, c *monitor.Channel, errs ...error) *SendError {
	code := func(err error) int {
		if reply, ok := errors.AsType[*textproto.Error](err); ok {
			return reply.Code
		}
		return 0
	}
	f := unreachable(ctx, c, errors.Join(errs...))
	// These refuse the login.
	f.Refused = slices.Contains([]int{530, 534, 535}, code(errs[0]))
	f.Permanent = !f.Refused && !slices.ContainsFunc(errs, func(err error) bool { return code(err) < 500 && !errors.Is(err, smtp.ErrUnencrypted) })
	return f
}

// envelope is one mail, for the recipients who lack the same events.
type envelope struct {
	from   string
	to     []string
	letter *mail.Msg
}

func (box *mailbox) envelopes(m message, reached map[string][]string) []*envelope {
	var all []*envelope
	byContent := map[string]*envelope{}
	for _, to := range box.to {
		lacking := m
		lacking.events = slices.DeleteFunc(slices.Clone(m.events), func(e monitor.Event) bool { return slices.Contains(reached[e.ID], to.Address) })
		if len(lacking.events) == 0 {
			continue
		}
		e := byContent[lacking.id()]
		if e == nil {
			e = &envelope{from: box.from.Address, letter: box.letter(lacking)}
			byContent[lacking.id()], all = e, append(all, e)
		}
		e.to = append(e.to, to.Address)
	}
	return all
}

// post gives the mail to those of its recipients whom the server accepts, so that one
// closed mailbox keeps it from nobody else.
func (e *envelope) post(session *smtp.Client) (accepted []string, failures []error) {
	path := func(address string) string { return (&netmail.Address{Address: address}).String() }
	if err := cmp.Or(session.UpdateDeadline(Timeout), session.Mail(path(e.from))); err != nil {
		return nil, []error{err}
	}
	for _, to := range e.to {
		if err := session.Rcpt(path(to)); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", to, err))
		} else {
			accepted = append(accepted, to)
		}
	}
	if len(accepted) == 0 {
		_ = session.Reset() // If it fails, so does the next mail.
		return nil, failures
	}
	if err := e.write(session); err != nil {
		return nil, append(failures, err)
	}
	return accepted, failures
}

func (e *envelope) write(session *smtp.Client) error {
	data, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := e.letter.WriteTo(data); err != nil {
		return err
	}
	return cmp.Or(session.UpdateDeadline(afterDot), data.Close())
}

// dialMail connects and logs in.
func (s *Sender) dialMail(ctx context.Context, c *monitor.Channel, box *mailbox) (_ *smtp.Client, hangUp func(), _ error) {
	conn, err := (&net.Dialer{Timeout: Timeout}).DialContext(ctx, "tcp", net.JoinHostPort(box.server.Hostname(), strconv.Itoa(box.port)))
	if err != nil {
		return nil, nil, err
	}
	// The library watches a context only while it dials.
	ctx, cut := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	client, err := mail.NewClient(box.server.Hostname(), s.mailOptions(c, box, conn)...)
	if err != nil {
		cut()
		return nil, nil, err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		cut()
		return nil, nil, err
	}
	return session, func() {
		// A failed goodbye says nothing about the mail, and must not have it sent again.
		_ = cmp.Or(session.UpdateDeadline(time.Second), session.Quit())
		cut()
	}, nil
}

func (s *Sender) mailOptions(c *monitor.Channel, box *mailbox, conn net.Conn) []mail.Option {
	implicit := box.server.Scheme == "smtps"
	secure := &tls.Config{
		ServerName: box.server.Hostname(), RootCAs: s.roots, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: box.tls == "insecure", //nolint:gosec // the channel asks for it
	}
	if implicit {
		conn = tls.Client(conn, secure)
	}
	// The library refuses to send these passwords in the clear, except to this machine.
	policy, mechanisms := mail.TLSOpportunistic, []mail.SMTPAuthType{mail.SMTPAuthPlain, mail.SMTPAuthLogin}
	if box.tls == "off" {
		mechanisms = []mail.SMTPAuthType{mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc}
	}
	if implicit || box.tls == "off" {
		policy = mail.NoTLS
	}
	options := []mail.Option{
		mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil }),
		mail.WithTLSConfig(secure), mail.WithTLSPolicy(policy), mail.WithTimeout(Timeout), mail.WithHELO(ehlo.Name(conn.LocalAddr())),
	}
	if user := box.server.User; user != nil {
		password, _ := user.Password()
		options = append(options, mail.WithUsername(user.Username()), mail.WithPassword(cmp.Or(string(c.Secret), password)),
			mail.WithOpportunisticSMTPAuth(mechanisms...))
	}
	return options
}
