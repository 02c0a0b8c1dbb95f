package probe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tocsin/tocsin/internal/ehlo"
)

// dialogue leads from a mail server's greeting to the start of TLS.
type dialogue struct {
	turns   []turn
	goodbye string
}

// turn is a command, or none for the greeting, and how its last line of reply starts.
type turn struct{ say, expect string }

// greeting is followed by this machine's name, which depends on the connection.
const greeting = "EHLO "

func compileStartTLS(p *Probe) (exchange, error) {
	protocol := strings.ToLower(p.target.Query().Get("protocol"))
	switch port := p.target.Port(); {
	case protocol == "imap", protocol == "" && port == "143":
		return dialogue{[]turn{{"", "* OK"}, {"a STARTTLS", "a OK"}}, "b LOGOUT"}.exchange, nil
	case protocol == "pop3", protocol == "" && port == "110":
		return dialogue{[]turn{{"", "+OK"}, {"STLS", "+OK"}}, "QUIT"}.exchange, nil
	case protocol == "smtp", protocol == "":
		return dialogue{[]turn{{"", "220"}, {greeting, "250"}, {"STARTTLS", "220"}}, "QUIT"}.exchange, nil
	default:
		return nil, errors.New("the protocol of a starttls:// URL is smtp, imap or pop3")
	}
}

func (d dialogue) exchange(ctx context.Context, a *attempt) error {
	conn, err := a.connect(ctx, a.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	lines := bufio.NewReader(io.LimitReader(conn, maxReply))
	for _, t := range d.turns {
		if t.say == greeting {
			t.say += ehlo.Name(conn.LocalAddr())
		}
		if err := t.take(conn, lines); err != nil {
			return err
		}
	}
	return a.handshakeOnly(ctx, conn, d.goodbye+"\r\n")
}

func (t turn) take(conn io.Writer, lines *bufio.Reader) error {
	if t.say != "" {
		if _, err := io.WriteString(conn, t.say+"\r\n"); err != nil {
			return err
		}
	}
	for {
		line, err := lines.ReadString('\n')
		continued := len(line) > 3 && line[3] == '-' || t.say != "" && strings.HasPrefix(line, "* ")
		switch {
		case err != nil:
			return err
		case continued:
		case strings.HasPrefix(line, t.expect):
			return nil
		case t.say == "":
			return fmt.Errorf("the server greeted with %.120q", strings.TrimSpace(line))
		default:
			return fmt.Errorf("the server answered %s with %.120q", t.say, strings.TrimSpace(line))
		}
	}
}
