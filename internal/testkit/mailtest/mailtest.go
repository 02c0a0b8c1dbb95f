// Package mailtest runs Mailpit, a real mail server, and reads what it has been sent.
package mailtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/mail"
	"os/exec"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/internal/testkit"
)

// Server keeps all mail, and passes none on.
type Server struct {
	// Address is where it takes SMTP, once it has been started.
	Address string

	t   testing.TB
	api string
}

// Mail is one that has arrived, with its text decoded.
type Mail struct {
	Header        mail.Header
	Subject, Text string
}

// New returns a server that does not listen yet.
func New(t testing.TB) *Server {
	t.Helper()
	return &Server{Address: testkit.FreeAddress(t), t: t, api: testkit.FreeAddress(t)}
}

// Start has it listen until the test ends. flags are further ones of Mailpit's.
func (s *Server) Start(flags ...string) *Server {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "mailpit", append(flags,
		"--smtp", s.Address, "--listen", s.api, "--database", "mail.db", "--disable-version-check", "--smtp-disable-rdns", "--quiet")...)
	cmd.Dir, cmd.Stderr = s.t.TempDir(), s.t.Output()
	s.check(cmd.Start())
	s.t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it.
	for _, address := range []string{s.Address, s.api} {
		testkit.Eventually(s.t, "Mailpit listens", func() bool {
			conn, err := net.Dial("tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
	return s
}

// Recipients has that of each mail, oldest first.
func (s *Server) Recipients() (addresses []string) {
	s.t.Helper()
	for _, m := range s.list() {
		addresses = append(addresses, m.To[0].Address)
	}
	return addresses
}

// Await returns the nth mail to an address, counted from 1, once that has arrived.
func (s *Server) Await(address string, n int) Mail {
	s.t.Helper()
	var found []summary
	testkit.Eventually(s.t, fmt.Sprint(address, " has mail number ", n), func() bool {
		found = slices.DeleteFunc(s.list(), func(m summary) bool { return m.To[0].Address != address })
		return len(found) >= n
	})
	var read Mail
	s.check(json.Unmarshal(s.get("message/"+found[n-1].ID), &read))
	raw, err := mail.ReadMessage(bytes.NewReader(s.get("message/" + found[n-1].ID + "/raw")))
	s.check(err)
	read.Header = raw.Header
	return read
}

type summary struct {
	ID string
	To []struct{ Address string }
}

func (s *Server) list() []summary {
	s.t.Helper()
	var inbox struct{ Messages []summary }
	s.check(json.Unmarshal(s.get("messages?limit=500"), &inbox))
	slices.Reverse(inbox.Messages)
	return inbox.Messages
}

func (s *Server) get(route string) []byte {
	s.t.Helper()
	reply, err := http.Get("http://" + s.api + "/api/v1/" + route)
	s.check(err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	s.check(err)
	return body
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
