package probe

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// stallAllowance is how long past its timeout a check may return before we
// conclude that this process was frozen, and the target had no fair chance.
const stallAllowance = 5 * time.Second

// sideError is the failure of something that the check needs beside its target.
type sideError struct {
	party string
	err   error
}

func (e *sideError) Error() string { return e.party + ": " + e.err.Error() }
func (e *sideError) Unwrap() error { return e.err }

// localError is a failure of this machine, which says nothing of the target.
type localError string

func (e localError) Error() string { return string(e) }

// ourFault returns a reason if the check failed through no fault of the target.
func (a *attempt) ourFault(err error) string {
	if local, ok := errors.AsType[localError](err); ok {
		return string(local)
	}
	// The resolver keeps only the text of its errors.
	lookup, _ := errors.AsType[*net.DNSError](err)
	is := func(errno syscall.Errno) bool {
		return errors.Is(err, errno) || lookup != nil && strings.HasSuffix(lookup.Err, errno.Error())
	}
	switch {
	case is(syscall.EMFILE), is(syscall.ENFILE):
		return "tocsin has run out of file descriptors: raise its limit (ulimit -n, or LimitNOFILE)"
	case is(syscall.EADDRNOTAVAIL), is(syscall.EADDRINUSE):
		return "this machine has no free local port or address to connect from"
	case is(syscall.ENOBUFS), is(syscall.ENOMEM):
		return "this machine has run out of memory for sockets"
	case time.Since(a.deadline()) > stallAllowance:
		return "tocsin was paused or starved of CPU during the check"
	default:
		return ""
	}
}

// describe says why an exchange failed, in words that an operator can act on.
func (a *attempt) describe(err error) string {
	if side, ok := errors.AsType[*sideError](err); ok {
		return side.party + ": " + a.describe(side.err)
	}
	if refusal, ok := errors.AsType[*policyError](err); ok {
		return refusal.Error()
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	if _, unsuitable := errors.AsType[*net.AddrError](err); a.dialer.family != "" && (unsuitable || isLookup && lookup.IsNotFound) {
		return "the host has no IPv" + a.dialer.family + " address"
	}
	if isLookup {
		return describeLookup(lookup)
	}
	if verification, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return describeCertificate(verification)
	}
	// Past the deadline the connection has been closed under the protocol, whose
	// own error is then beside the point.
	if !time.Now().Before(a.deadline()) {
		a.mu.Lock()
		defer a.mu.Unlock()
		return fmt.Sprintf("timed out after %s %s", monitor.Duration(a.service.Deadline()), cmp.Or(a.stage, connecting))
	}
	return describeNetwork(err)
}

func describeNetwork(err error) string {
	peer := "the target"
	operation, _ := errors.AsType[*net.OpError](err)
	if operation != nil && operation.Addr != nil {
		peer = operation.Addr.String()
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused by " + peer
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "connection reset by " + peer
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "no route to " + peer
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed before the answer was complete"
	case errors.Is(err, errHeadTooLarge):
		return errHeadTooLarge.Error()
	case notTLS:
		return "the target does not speak TLS on this port"
	case operation != nil && operation.Op == "remote error":
		return "the target refused the TLS handshake: " + strings.TrimPrefix(operation.Err.Error(), "tls: ")
	default:
		return err.Error()
	}
}

// describeLookup leaves out the server, which Go misnames when one was chosen.
func describeLookup(err *net.DNSError) string {
	switch {
	case err.IsNotFound:
		return "DNS: no such host " + err.Name
	case err.IsTimeout:
		return "DNS: timed out looking up " + err.Name
	default:
		return "DNS: cannot look up " + err.Name + ": " + err.Err
	}
}

func describeCertificate(err *tls.CertificateVerificationError) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		if time.Now().Before(invalid.Cert.NotBefore) {
			return "certificate is not valid until " + invalid.Cert.NotBefore.UTC().Format(time.RFC3339)
		}
		return "certificate expired on " + invalid.Cert.NotAfter.UTC().Format(time.RFC3339)
	}
	if unknown, ok := errors.AsType[x509.UnknownAuthorityError](err); ok && unknown.Cert != nil {
		return fmt.Sprintf("certificate is signed by an unknown authority (%s): the server must send its whole chain, or tls.ca must name the authority", unknown.Cert.Issuer)
	}
	return "certificate refused: " + strings.TrimPrefix(err.Err.Error(), "x509: ")
}
