package main

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"time"
)

// This file is the process of the targets, and of the receiver of alerts.

const (
	good = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok"
	bad  = "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
	// largestBody is the most that a check reads.
	largestBody = 4 << 20
)

type targetServer struct {
	sync.Mutex
	seen  visits
	paths map[string]bool
	// alerts has the channel and the id of each.
	alerts map[string]bool
	// failing is for the targets, and away for the receiver.
	failing, away bool
	large         map[string]func() []byte
}

func serveTargets() error {
	s := &targetServer{paths: map[string]bool{}, alerts: map[string]bool{}, large: map[string]func() []byte{
		"text": sync.OnceValue(func() []byte { return response(strings.Repeat("x", largestBody-2) + "ok") }),
		"json": sync.OnceValue(func() []byte {
			return response(`{"items":[` + strings.Repeat("0,", largestBody/2-20) + `0],"ok":true}`)
		}),
	}}
	var where addresses
	for range targetPorts {
		address, err := s.listen(nil)
		if err != nil {
			return err
		}
		where.Plain = append(where.Plain, address)
	}
	receiver := httptest.NewServer(http.HandlerFunc(s.receive))
	defer receiver.Close()
	where.Receiver = receiver.URL

	out := json.NewEncoder(os.Stdout)
	err := out.Encode(where)
	for in := bufio.NewScanner(os.Stdin); err == nil && in.Scan(); {
		var n int
		if _, other := fmt.Sscanf(in.Text(), "secure %d", &n); other != nil {
			err = out.Encode(s.obey(in.Text()))
			continue
		}
		if err := s.listenSecurely(n, &where); err != nil {
			return err
		}
		err = out.Encode(where)
	}
	return err
}

func response(body string) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s", len(body), body)
}

func (s *targetServer) obey(order string) visits {
	s.Lock()
	defer s.Unlock()
	switch order {
	case "reset":
		s.seen, s.failing, s.away = visits{}, false, false
		clear(s.paths)
		clear(s.alerts)
	case "fail", "mend":
		s.failing = order == "fail"
	case "leave", "return":
		s.away = order == "leave"
	}
	s.seen.Paths = len(s.paths)
	return s.seen
}

// listen serves on a new port, with TLS unless config is nil.
func (s *targetServer) listen(config *tls.Config) (address string, _ error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	go func() {
		for {
			if conn, err := listener.Accept(); err == nil && config != nil {
				go s.serve(tls.Server(conn, config))
			} else if err == nil {
				go s.serve(conn)
			}
		}
	}()
	return listener.Addr().String(), nil
}

// listenSecurely makes a chain shaped like a public one, and n targets with a leaf each.
func (s *targetServer) listenSecurely(n int, where *addresses) error {
	rootKey, err := rsa.GenerateKey(rand.Reader, 4096)
	if err != nil {
		return err
	}
	root, err := issue(nil, rootKey, true)
	if err != nil {
		return err
	}
	where.Root, where.Secure = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw}), nil
	root.Certificate = nil // A server does not send it.
	intermediate, err := issueOn(elliptic.P384(), root, true)
	for ; err == nil && n > 0; n-- {
		var leaf *tls.Certificate
		var address string
		leaf, err = issueOn(elliptic.P256(), intermediate, false)
		if err == nil {
			address, err = s.listen(&tls.Config{Certificates: []tls.Certificate{*leaf}, SessionTicketsDisabled: true})
		}
		where.Secure = append(where.Secure, address)
	}
	return err
}

func issueOn(curve elliptic.Curve, issuer *tls.Certificate, isCA bool) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(curve, rand.Reader)
	if err != nil {
		return nil, err
	}
	return issue(issuer, key, isCA)
}

// issue makes a certificate for 127.0.0.1, which signs itself if issuer is nil.
func issue(issuer *tls.Certificate, key crypto.Signer, isCA bool) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(year),
		IsCA: isCA, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	issuer = cmp.Or(issuer, &tls.Certificate{Leaf: template, PrivateKey: key})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: key, Leaf: leaf}, err
}

// serve does as little as a server can, to leave the cores to what is measured.
func (s *targetServer) serve(conn net.Conn) {
	defer conn.Close()
	request := make([]byte, 512)
	n, err := conn.Read(request)
	if err != nil {
		return
	}
	path, _, _ := strings.Cut(strings.TrimPrefix(string(request[:n]), "GET /"), " ")
	s.Lock()
	s.seen.Requests++
	s.paths[path] = true
	failing := s.failing
	s.Unlock()
	switch kind, _, _ := strings.Cut(path, "/"); {
	case kind == "hang":
		_, _ = conn.Read(request) // It returns when the client gives up.
	case s.large[kind] != nil:
		_, _ = conn.Write(s.large[kind]())
	case failing:
		_, _ = io.WriteString(conn, bad)
	default:
		_, _ = io.WriteString(conn, good)
	}
}

// receive counts each alert once for each channel.
func (s *targetServer) receive(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.Lock()
	defer s.Unlock()
	switch key := r.URL.Path + r.Header.Get("Webhook-Id"); {
	case s.away || err != nil:
		w.WriteHeader(http.StatusServiceUnavailable)
	case s.alerts[key]:
	case bytes.Contains(body, []byte(`"service.down"`)):
		s.alerts[key] = true
		s.seen.Downs++
	case bytes.Contains(body, []byte(`"service.up"`)):
		s.alerts[key] = true
		s.seen.Ups++
	}
}
