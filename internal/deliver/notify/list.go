package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"net/textproto"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Letter is a mail to one person who is not among a channel's recipients.
type Letter struct {
	// ID is the same if the letter is sent again.
	ID                string
	To, Subject, Text string
	// Unsubscribe, unless it is empty, is the address that takes the POST of RFC 8058.
	Unsubscribe string
}

// LetterError is a letter that the server did not say it took. It has none of the server's
// words, since those repeat the address.
type LetterError struct {
	// Code is that of the server's reply. With none, the letter may have arrived.
	Code int
	// Recipient is set if the fault is this letter's alone, so that the session can go on.
	Recipient bool
	// Unknown is set if there is no such mailbox.
	Unknown bool
}

func (e *LetterError) Error() string {
	if e.Code == 0 {
		return "the mail server stopped answering"
	}
	return fmt.Sprint("the mail server answered ", e.Code)
}

// ListSession sends letters through an smtp channel's server, from its sender.
type ListSession struct {
	from    *netmail.Address
	session *smtp.Client
	// Close hangs up.
	Close func()
}

// OpenList connects and logs in. The session ends with ctx.
func (s *Sender) OpenList(ctx context.Context, c *monitor.Channel) (*ListSession, error) {
	box, err := parseMailbox(c)
	if err != nil {
		return nil, err
	}
	session, hangUp, err := s.dialMail(ctx, c, box)
	if err != nil {
		return nil, mailFailure(ctx, c, err)
	}
	return &ListSession{box.from, session, hangUp}, nil
}

// Send makes one attempt. It returns nil if the server has taken the letter.
func (l *ListSession) Send(letter Letter) *LetterError {
	to := &netmail.Address{Address: letter.To}
	if err := cmp.Or(l.session.UpdateDeadline(Timeout), l.session.Mail((&netmail.Address{Address: l.from.Address}).String())); err != nil {
		return &LetterError{Code: replyTo(err).Code}
	}
	if err := l.session.Rcpt(to.String()); err != nil {
		reply := replyTo(err)
		// A plain 550 may as well be a server that will not relay, which says nothing of the mailbox.
		return &LetterError{Code: reply.Code, Recipient: l.session.Reset() == nil, Unknown: reply.Code/100 == 5 && strings.HasPrefix(reply.Msg, "5.1.1 ")}
	}
	if err := (&envelope{letter: l.compose(letter, to)}).write(l.session); err != nil {
		code := replyTo(err).Code
		return &LetterError{Code: code, Recipient: code != 0 && cmp.Or(l.session.UpdateDeadline(Timeout), l.session.Reset()) == nil}
	}
	return nil
}

func replyTo(err error) *textproto.Error {
	reply, _ := errors.AsType[*textproto.Error](err)
	return cmp.Or(reply, &textproto.Error{})
}

func (l *ListSession) compose(letter Letter, to *netmail.Address) *mail.Msg {
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	m.FromMailAddress(l.from)
	m.ToMailAddress(to)
	m.Subject(oneLine(letter.Subject))
	m.SetMessageIDWithValue(letter.ID + "@tocsin.invalid")
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	if letter.Unsubscribe != "" {
		// Mail programs do not find an address that has been folded or encoded.
		m.SetGenHeaderPreformatted(mail.HeaderListUnsubscribe, "<"+letter.Unsubscribe+">")
		m.SetGenHeader(mail.HeaderListUnsubscribePost, "List-Unsubscribe=One-Click")
	}
	m.SetBodyString(mail.TypeTextPlain, letter.Text)
	return m
}
