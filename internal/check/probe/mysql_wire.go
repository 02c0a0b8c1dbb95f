package probe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/go-sql-driver/mysql"
)

// A packet of MySQL's is three bytes of length, a sequence number and a payload.
const (
	mysqlSequence = 3
	mysqlHeader   = 4
	// mysqlTLS is the flag for TLS, in the second byte of either side's capabilities.
	mysqlTLS = 0x08
	// mysqlTLSRequest is how much of the login is sent ahead, to ask for TLS.
	mysqlTLSRequest = 32

	mysqlOK, mysqlLocalFile, mysqlTwoByteCount, mysqlError = 0x00, 0xfb, 0xfc, 0xff
)

// mysqlWire looks at each packet before the driver does, which would allocate as many
// columns as the target announces. To see the packets it has to speak the TLS itself,
// and the request for that takes one sequence number of the login.
type mysqlWire struct {
	net.Conn
	// stream is Conn, or TLS over it.
	stream    net.Conn
	allowance *allowance
	// secure is set until the handshake, if there is to be one.
	secure func(net.Conn) (net.Conn, error)
	// shift is how far the server's sequence numbers are ahead of the driver's.
	shift byte
	// awaitsColumns is set from a command until its result begins.
	awaitsColumns bool

	unread []byte
	bytes  int
	// failure is kept since the driver reduces it to "invalid connection".
	failure error
}

// readGreeting leaves the packet for the driver.
func (w *mysqlWire) readGreeting() (offersTLS bool, _ error) {
	if err := w.readPacket(); err != nil {
		return false, err
	}
	// The server's version is followed by 13 other bytes, and the capabilities.
	_, rest, _ := bytes.Cut(w.unread[mysqlHeader:], []byte{0})
	return !w.refused() && len(rest) > 14 && rest[14]&mysqlTLS != 0, nil
}

// refused reports whether the greeting is an error, such as that of too many connections.
func (w *mysqlWire) refused() bool { return w.unread[mysqlHeader] == mysqlError }

func (w *mysqlWire) Read(p []byte) (int, error) {
	if len(w.unread) == 0 {
		w.failure = cmp.Or(w.failure, w.readPacket())
	}
	if w.failure != nil {
		return 0, w.failure
	}
	n := copy(p, w.unread)
	w.unread = w.unread[n:]
	return n, nil
}

func (w *mysqlWire) readPacket() error {
	packet := make([]byte, mysqlHeader)
	if _, err := io.ReadFull(w.stream, packet); err != nil {
		return err
	}
	size := int(packet[0]) | int(packet[1])<<8 | int(packet[2])<<16
	if size == 0 || w.bytes == 0 && packet[mysqlSequence] != 0 {
		return errNotMySQL
	}
	w.bytes += size
	if w.bytes > maxBody {
		return fmt.Errorf("the result is larger than the limit of %d MiB", maxBody>>20)
	}
	if size > freeBody { // Small rows are read and forgotten.
		if err := w.allowance.use(size); err != nil {
			return err
		}
	}
	packet = slices.Grow(packet, size)[:mysqlHeader+size]
	if _, err := io.ReadFull(w.stream, packet[mysqlHeader:]); err != nil {
		return err
	}
	if first := packet[mysqlHeader]; w.awaitsColumns && first != mysqlOK {
		w.awaitsColumns = false
		switch {
		case first == mysqlLocalFile:
			return errors.New("the server asks for a local file, which a check never sends")
		case first > mysqlTwoByteCount && first != mysqlError:
			return errNotMySQL
		}
	}
	packet[mysqlSequence] -= w.shift
	w.unread = packet
	return nil
}

// Write gets one packet at a time.
func (w *mysqlWire) Write(packet []byte) (int, error) {
	packet = slices.Clone(packet)
	if packet[mysqlSequence] == 0 {
		w.shift, w.awaitsColumns = 0, true
	}
	var err error
	if w.secure != nil {
		packet[mysqlHeader+1] |= mysqlTLS
		err = w.startTLS(packet)
	}
	if err == nil {
		packet[mysqlSequence] += w.shift
		_, err = w.stream.Write(packet)
	}
	if err != nil {
		w.failure = cmp.Or(w.failure, err)
		return 0, err
	}
	return len(packet), nil
}

func (w *mysqlWire) startTLS(login []byte) error {
	request := append([]byte{mysqlTLSRequest, 0, 0}, login[mysqlSequence:mysqlHeader+mysqlTLSRequest]...)
	if _, err := w.stream.Write(request); err != nil {
		return err
	}
	secured, err := w.secure(w.stream)
	if err != nil {
		return err
	}
	w.stream, w.secure, w.shift = secured, nil, 1
	return nil
}

// explain turns an error of the driver's into the reason for it.
func (w *mysqlWire) explain(err error) error {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return fmt.Errorf("MySQL: %s (error %d)", refusal.Message, refusal.Number)
	}
	if err == nil {
		return nil
	}
	return cmp.Or(w.failure, err)
}
