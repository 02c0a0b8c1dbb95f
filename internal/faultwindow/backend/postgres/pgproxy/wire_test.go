package pgproxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

func wire(tb testing.TB, messages ...pgproto3.Message) []byte {
	tb.Helper()
	out, err := encode(messages...)
	if err != nil {
		tb.Fatal(err)
	}
	return out
}

func TestMessageThatClaimsAGigabyteCostsOnlyWhatCame(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readTrip(bufio.NewReader(strings.NewReader("Q\x40\x00\x00\x00SELECT")))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, used)
	}
}

func FuzzTrafficIsRefusedOrPassedOnUnchanged(f *testing.F) {
	done, ready := &pgproto3.CommandComplete{CommandTag: []byte("UPDATE 1")}, &pgproto3.ReadyForQuery{TxStatus: 'I'}
	f.Add(wire(f, &pgproto3.Query{String: "BEGIN; UPDATE t SET n = 1; COMMIT"}), wire(f, done, &pgproto3.ErrorResponse{Code: "40001"}, ready))
	f.Add(wire(f, &pgproto3.Close{ObjectType: 'S'}, &pgproto3.Execute{Portal: "c"}, &pgproto3.Flush{}), []byte("Z\x00\x00\x00\x04"))
	f.Add(
		wire(f, &pgproto3.Parse{Query: "SELECT $1", ParameterOIDs: []uint32{pgtype.Int4OID}},
			&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 7}, nil}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{}),
		wire(f, &pgproto3.ParameterDescription{ParameterOIDs: []uint32{pgtype.Int4OID}},
			&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("n"), DataTypeOID: pgtype.Int4OID}}},
			&pgproto3.DataRow{Values: [][]byte{{0, 0, 0, 7}}}, done, ready))
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, fromClient, fromServer []byte) {
		s := newSession(&Proxy{}, nil, nil, &backend{types: types}, nil)
		client, server := bufio.NewReader(bytes.NewReader(fromClient)), bufio.NewReader(bytes.NewReader(fromServer))
		for {
			trip, err := readTrip(client)
			if err != nil {
				return
			}
			p, err := s.plan(trip, false)
			if err != nil {
				return
			}
			wire := slices.Concat(p.messages...)
			rest, unchanged := bytes.CutPrefix(fromClient, wire)
			fromClient = rest
			if !unchanged {
				t.Fatalf("%q was passed on as %q", rest, wire)
			}
			op := s.opFor(t.Context(), p)
			if op != nil {
				p.step = op.Step
			}
			for !p.ended {
				m, err := readMessage(server, maxMessage)
				if err != nil || s.record(p, m) != nil {
					break
				}
				p.ended = m.kind() == 'Z'
			}
			s.advance(p, op != nil)
		}
	})
}

func FuzzAnyBinaryValueHasAText(f *testing.F) {
	const emptyArray = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x17"
	f.Add(uint16(pgtype.Int4ArrayOID), []byte(emptyArray))
	f.Add(uint16(pgtype.Int4ArrayOID), []byte("\x00\x00\x00\x01"+emptyArray[4:]+"\x7f\xff\xff\xff\x00\x00\x00\x01"))
	for _, oid := range []uint16{pgtype.NumericOID, pgtype.TimestamptzOID, pgtype.JSONBOID, pgtype.Int4rangeOID, pgtype.Int4multirangeOID, pgtype.RecordOID, pgtype.VarbitOID, pgtype.PolygonOID, pgtype.InetOID} {
		f.Add(oid, []byte("\x00\x00\x00\x01\x00\x00\x00\x01"))
	}
	s := &session{proxy: &Proxy{}, backend: &backend{types: pgtype.NewMap()}}
	f.Fuzz(func(t *testing.T, oid uint16, value []byte) {
		texts := s.texts([][]byte{value}, []uint32{uint32(oid)}, []int16{pgtype.BinaryFormatCode})
		if len(texts) != 1 || len(texts[0]) > maxValue+len("…") {
			t.Errorf("got %.100q", texts)
		}
	})
}

// deaf is a client that hears nothing.
type deaf struct{ net.Conn }

func (deaf) Write(p []byte) (int, error) { return io.Discard.Write(p) }

func FuzzNoStartUpLogsInWithoutThePassword(f *testing.F) {
	startup := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion32, Parameters: map[string]string{"user": "u", "_pq_.x": "y"}}
	f.Add(wire(f, &pgproto3.SSLRequest{}, startup, &pgproto3.PasswordMessage{Password: "sesame"}))
	f.Add(wire(f, startup, &pgproto3.PasswordMessage{}))
	f.Add(wire(f, &pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("abcd")}))
	f.Add([]byte("GET / HTTP/1.1\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		parameters, _ := (&Proxy{password: "sesame"}).greet(deaf{}, bufio.NewReader(bytes.NewReader(sent)))
		if parameters != nil && !bytes.Contains(sent, []byte("sesame")) {
			t.Errorf("%q logged in", sent)
		}
	})
}
