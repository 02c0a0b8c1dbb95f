package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	netmail "net/mail"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/tocsin/tocsin/internal/monitor"
)

const (
	mailLimit     = 100_000
	maxRecipients = 50
)

// mailbox is an smtp channel, parsed.
type mailbox struct {
	server *url.URL
	port   int
	// tls is "", "insecure" or "off".
	tls  string
	from *netmail.Address
	to   []*netmail.Address
}

func checkMail(c *monitor.Channel) error {
	_, err := parseMailbox(c)
	return err
}

func parseMailbox(c *monitor.Channel) (*mailbox, error) {
	u, err := url.Parse(string(c.SMTP))
	if err != nil || (u.Scheme != "smtp" && u.Scheme != "smtps") || u.Hostname() == "" || len(u.Path) > 1 || u.Fragment != "" {
		return nil, badKey("smtp", "not of the form smtp://user:password@host:587 or smtps://…; percent-encode the password, or put it under secret")
	}
	if c.Secret != "" && u.User == nil {
		return nil, badKey("smtp", "a password needs a user: write smtp://user@host:587")
	}
	box := &mailbox{server: u, tls: u.Query().Get("tls")}
	if u.RawQuery != "" && u.RawQuery != "tls=insecure" && (u.RawQuery != "tls=off" || u.Scheme == "smtps") {
		return nil, badKey("smtp", "the URL may end in ?tls=insecure or, for smtp://, in ?tls=off")
	}
	port := cmp.Or(u.Port(), map[string]string{"smtp": "587", "smtps": "465"}[u.Scheme])
	if box.port, err = strconv.Atoi(port); err != nil || box.port < 1 || box.port > 65535 {
		return nil, badKey("smtp", "the port must be 1 to 65535")
	}
	if box.from, err = netmail.ParseAddress(c.From); err != nil {
		return nil, badKey("from", "not an address: %w", err)
	}
	if box.to, err = netmail.ParseAddressList(c.To); err != nil {
		return nil, badKey("to", "not addresses with commas between them: %w", err)
	}
	if len(box.to) == 0 || len(box.to) > maxRecipients {
		return nil, badKey("to", "give 1 to %d addresses", maxRecipients)
	}
	return box, nil
}

func (s *Sender) mail(ctx context.Context, c *monitor.Channel, m message) error {
	box, err := parseMailbox(c)
	if err != nil {
		return &SendError{Cause: err.Error(), Permanent: true}
	}
	err = s.post(ctx, c, box, m)
	if err == nil {
		return nil
	}
	f := unreachable(ctx, c, err)
	f.Permanent = rejected(err)
	return f
}

// rejected reports whether the server said no for good, to every mail that failed.
func rejected(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !rejected(err) })
	}
	if sendErr, ok := errors.AsType[*mail.SendError](err); ok {
		return sendErr.ErrorCode() >= 500
	}
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code >= 500
	}
	return errors.Is(err, smtp.ErrUnencrypted)
}

func (s *Sender) post(ctx context.Context, c *monitor.Channel, box *mailbox, m message) error {
	client, err := mail.NewClient(box.server.Hostname(), s.mailOptions(ctx, c, box)...)
	if err != nil {
		return err
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	// A failed goodbye says nothing about the mail, and must not have it sent again.
	defer client.CloseWithSMTPClient(session) //nolint:errcheck // see above

	err = client.SendWithSMTPClient(session, box.letter(m, box.to...))
	if sendErr, ok := errors.AsType[*mail.SendError](err); ok && sendErr.Reason == mail.ErrSMTPRcptTo && len(box.to) > 1 {
		// One closed mailbox must not keep the alert from the others.
		letters := make([]*mail.Msg, len(box.to))
		for i, to := range box.to {
			letters[i] = box.letter(m, to)
		}
		return client.SendWithSMTPClient(session, letters...)
	}
	return err
}

func (s *Sender) mailOptions(attempt context.Context, c *monitor.Channel, box *mailbox) []mail.Option {
	implicit := box.server.Scheme == "smtps"
	secure := &tls.Config{
		ServerName: box.server.Hostname(), RootCAs: s.roots, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: box.tls == "insecure", //nolint:gosec // the channel asks for it
	}
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(box.server.Hostname(), strconv.Itoa(box.port)))
		if err != nil {
			return nil, err
		}
		// The library watches a context only while it dials.
		context.AfterFunc(attempt, func() { _ = conn.Close() })
		if implicit {
			return tls.Client(conn, secure), nil
		}
		return conn, nil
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
		mail.WithDialContextFunc(dial), mail.WithTLSConfig(secure), mail.WithTLSPolicy(policy),
		mail.WithTimeout(Timeout), mail.WithoutNoop(), mail.WithoutRset(),
	}
	if user := box.server.User; user != nil {
		password, _ := user.Password()
		options = append(options, mail.WithUsername(user.Username()), mail.WithPassword(cmp.Or(string(c.Secret), password)),
			mail.WithOpportunisticSMTPAuth(mechanisms...))
	}
	return options
}

func (box *mailbox) letter(m message, to ...*netmail.Address) *mail.Msg {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(box.from)
	letter.ToMailAddress(to...)
	letter.Subject(m.subject())
	letter.SetMessageIDWithValue(m.id() + "@tocsin.invalid")
	letter.SetGenHeader("Auto-Submitted", "auto-generated") // no out-of-office replies
	letter.SetBodyString(mail.TypeTextPlain, m.text(plain(), mailLimit)+"\n")
	return letter
}
