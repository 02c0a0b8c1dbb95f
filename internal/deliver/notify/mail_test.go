package notify

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	netmail "net/mail"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

type mailSetup struct {
	// security is "", "starttls" or "smtps".
	security string
	// replies overrides the answer to the commands that start with each key.
	replies map[string]string
	// afterDot runs before a mail is confirmed.
	afterDot func()
}

type letter struct {
	login, data string
	to          []string
	encrypted   bool
}

type mailServer struct {
	mailSetup
	address string
	tls     *tls.Config
	roots   *x509.CertPool
	letters chan letter
}

func startMailServer(t *testing.T, setup mailSetup) *mailServer {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &mailServer{setup, listener.Addr().String(), &tls.Config{Certificates: certified.TLS.Certificates}, x509.NewCertPool(), make(chan letter, 10)}
	s.roots.AddCert(certified.Certificate())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.converse(conn)
		}
	}()
	return s
}

func (s *mailServer) converse(conn net.Conn) {
	defer conn.Close()
	l := letter{encrypted: s.security == "smtps"}
	if l.encrypted {
		conn = tls.Server(conn, s.tls)
	}
	text := textproto.NewConn(conn)
	for reply := "220 ready"; text.PrintfLine("%s", reply) == nil; {
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		if line == "STARTTLS" && text.PrintfLine("220 go on") == nil {
			text, l.encrypted = textproto.NewConn(tls.Server(conn, s.tls)), true
			line, _ = text.ReadLine()
		}
		reply = ""
		for prefix, override := range s.replies {
			if strings.HasPrefix(line, prefix) {
				reply = override
			}
		}
		if reply == "" {
			reply = s.answer(text, line, &l)
		}
	}
}

func (s *mailServer) answer(text *textproto.Conn, line string, l *letter) string {
	switch verb, rest, _ := strings.Cut(line, " "); verb {
	case "EHLO":
		if !strings.Contains(rest, ".") { // As Postfix does with reject_non_fqdn_helo_hostname.
			return "504 5.5.2 need fully-qualified hostname"
		}
		if s.security == "starttls" && !l.encrypted {
			return "250-hello\r\n250 STARTTLS"
		}
		return "250-hello\r\n250 AUTH PLAIN"
	case "AUTH":
		login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(rest, "PLAIN "))
		l.login = string(login)
		return "235 welcome"
	case "MAIL":
		l.to = nil
	case "RCPT":
		l.to = append(l.to, rest)
	case "DATA":
		_ = text.PrintfLine("354 go on")
		data, _ := text.ReadDotBytes()
		l.data = string(data)
		s.letters <- *l
		if s.afterDot != nil {
			s.afterDot()
		}
	case "QUIT":
		return "221 bye"
	}
	return "250 fine"
}

func (s *mailServer) channel(login, query string) *monitor.Channel {
	scheme := "smtp://"
	if s.security == "smtps" {
		scheme = "smtps://"
	}
	return &monitor.Channel{SMTP: secret.Text(scheme + login + s.address + query), From: "Tocsin <t@example.org>", To: "a@example.org, Bö <b@example.org>"}
}

func TestMailSignsInOverTLSAndKeepsATitleInItsSubject(t *testing.T) {
	for _, security := range []string{"starttls", "smtps"} {
		server, s, e := startMailServer(t, mailSetup{security: security}), sender(), down("api")
		s.roots, e.Title = server.roots, "Größe\r\nBcc: x@example.org"
		c := server.channel("me%40x:p%2Fw@", "")
		if security == "smtps" {
			c = server.channel("me%40x@", "")
			c.Secret = "p/w"
		}
		if err := s.Send(t.Context(), c, e); err != nil {
			t.Fatal(err)
		}
		l := <-server.letters
		parsed, err := netmail.ReadMessage(strings.NewReader(l.data))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(parsed.Header.Get("Subject"))
		body, _ := io.ReadAll(quotedprintable.NewReader(parsed.Body))
		if !l.encrypted || l.login != "\x00me@x\x00p/w" || len(l.to) != 2 || parsed.Header.Get("Bcc") != "" ||
			subject != "🚨 Größe Bcc: x@example.org is down" || !strings.Contains(string(body), site+"/services/api") {
			t.Errorf("%s: %q in %+v", security, subject, l)
		}
	}
}

func TestMailTrustsAnUnknownCertificateOnlyWhenTold(t *testing.T) {
	server := startMailServer(t, mailSetup{security: "starttls"})
	if f := failure(t, sender().Test(t.Context(), server.channel("", ""))); !strings.Contains(f.Cause, "certificate") {
		t.Error(f)
	}
	for query, encrypted := range map[string]bool{"?tls=insecure": true, "?tls=off": false} {
		if err := sender().Test(t.Context(), server.channel("", query)); err != nil || (<-server.letters).encrypted != encrypted {
			t.Error(query, err)
		}
	}
}

func TestAMailServersReplyDecidesBetweenRetryingAndParking(t *testing.T) {
	for _, c := range []struct {
		command, reply string
		permanent      bool
		letters        int
	}{
		{"AUTH", "535 wrong password " + hidden, false, 0},
		{"AUTH", "454 try later", false, 0},
		{"MAIL", "451 greylisted", false, 0},
		{"DATA", "554 spam", true, 0},
		{"RCPT TO:<a@", "550 no such user", true, 1},
		{"RCPT TO:<a@", "452 full", false, 1},
	} {
		server := startMailServer(t, mailSetup{replies: map[string]string{c.command: c.reply}})
		f := failure(t, sender().Test(t.Context(), server.channel("me:"+hidden+"@", "")))
		if f.Permanent != c.permanent || len(server.letters) != c.letters || strings.Contains(f.Cause, hidden) {
			t.Errorf("%s: %+v with %d letters", c.reply, f, len(server.letters))
		}
	}
}

func TestAFailedGoodbyeDoesNotSendTheMailAgain(t *testing.T) {
	server := startMailServer(t, mailSetup{replies: map[string]string{"QUIT": "421 busy", "RSET": "421 busy"}})
	if err := sender().Send(t.Context(), server.channel("", ""), burst(200)...); err != nil || len(server.letters) != 1 {
		t.Error(err, len(server.letters))
	}
}

func TestARecipientWhoHasAMailDoesNotGetItAgainBecauseOfAnother(t *testing.T) {
	full := startMailServer(t, mailSetup{replies: map[string]string{"RCPT TO:<b@": "452 full"}})
	f := failure(t, sender().Send(t.Context(), full.channel("", ""), down("api")))
	if l := <-full.letters; fateOf(f) != "retry" || !slices.Equal(f.Reached, []string{"a@example.org"}) || len(l.to) != 1 {
		t.Fatalf("%+v after a mail to %v", f, l.to)
	}
	mended := startMailServer(t, mailSetup{})
	if err := sender().Resume(t.Context(), mended.channel("", ""), map[string][]string{down("api").ID: f.Reached}, down("api"), down("web")); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"TO:<a@example.org> false", "TO:<b@example.org> true"} {
		if l := <-mended.letters; fmt.Sprint(strings.Join(l.to, ","), " ", strings.Contains(l.data, "services/api")) != want {
			t.Errorf("%v got:\n%s", l.to, l.data)
		}
	}
}

func TestAMailServerGetsItsTimeAfterTheFinalDot(t *testing.T) {
	t.Parallel()
	server := startMailServer(t, mailSetup{afterDot: func() { time.Sleep(Timeout + 2*time.Second) }}) // Its spam filter is slow.
	if err := sender().Send(t.Context(), server.channel("", ""), down("api")); err != nil || len(server.letters) != 1 {
		t.Error(err, len(server.letters))
	}
}
