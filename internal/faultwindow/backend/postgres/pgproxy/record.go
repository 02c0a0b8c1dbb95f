package pgproxy

import (
	"encoding/hex"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// How much of an answer the history keeps.
const (
	maxRows  = 100
	maxValue = 4096
)

// record notes what a message of the server says about a piece.
func (s *session) record(p *piece, m message) (err error) {
	if strings.IndexByte("123TnCIs", m.kind()) >= 0 {
		p.owed--
	}
	switch m.kind() {
	case 't':
		var description pgproto3.ParameterDescription
		err = description.Decode(m.body())
		if len(p.described) > 0 {
			p.described[0].parameters = description.ParameterOIDs
		}
	case 'T', 'n':
		return p.describe(m)
	case 'D':
		if p.step.Kind == "" || p.statement == nil || len(p.step.Rows) >= maxRows {
			return nil
		}
		var row pgproto3.DataRow
		err = row.Decode(m.body())
		p.step.Columns = p.statement.columns
		p.step.Rows = append(p.step.Rows, s.texts(row.Values, p.statement.types, p.formats))
		s.proxy.copies.note(p.step.Rows[len(p.step.Rows)-1])
	case 'C':
		var complete pgproto3.CommandComplete
		err = complete.Decode(m.body())
		p.step.Tag = string(complete.CommandTag)
		p.step.Affected = pgconn.NewCommandTag(p.step.Tag).RowsAffected()
		p.tags = append(p.tags, p.step.Tag)
	case 's':
		p.suspended = true
	case 'E':
		var failure pgproto3.ErrorResponse
		err = failure.Decode(m.body())
		p.step.SQLState, p.step.Error = failure.Code, failure.Message
		s.skipping = !p.simple
	case 'Z':
		var ready pgproto3.ReadyForQuery
		err = ready.Decode(m.body())
		s.status = ready.TxStatus
	}
	return err
}

func (p *piece) describe(m message) error {
	st := p.statement
	if len(p.described) > 0 {
		st, p.described = p.described[0], p.described[1:]
	}
	if m.kind() == 'n' || st == nil {
		return nil
	}
	var description pgproto3.RowDescription
	if err := description.Decode(m.body()); err != nil {
		return err
	}
	st.columns, st.types, p.step.Rows = nil, nil, nil
	for _, field := range description.Fields {
		st.columns, st.types = append(st.columns, string(field.Name)), append(st.types, field.DataTypeOID)
	}
	return nil
}

// texts turns arguments or a row into text, so that a history reads the same for every driver.
func (s *session) texts(values [][]byte, types []uint32, formats []int16) []string {
	if own := s.proxy.types.Load(); own != s.backend.typesFrom {
		s.backend.learnTypes(*own)
		s.backend.typesFrom = own
	}
	var texts []string
	for i, value := range values {
		text := "NULL"
		if binary := len(formats) > 0 && formats[min(i, len(formats)-1)] == pgtype.BinaryFormatCode; value != nil && binary {
			var oid uint32
			if i < len(types) {
				oid = types[i]
			}
			text = binaryText(s.backend.types, oid, value)
		} else if value != nil {
			text = string(value)
		}
		if len(text) > maxValue {
			text = strings.ToValidUTF8(text[:maxValue], "") + "…"
		}
		texts = append(texts, text)
	}
	return texts
}

func binaryText(types *pgtype.Map, oid uint32, value []byte) string {
	if t, ok := types.TypeForOID(oid); ok {
		if decoded, err := t.Codec.DecodeValue(types, oid, pgtype.BinaryFormatCode, value); err == nil {
			if text, err := types.Encode(oid, pgtype.TextFormatCode, decoded, []byte{}); err == nil {
				return string(text)
			}
		}
	}
	return `\x` + hex.EncodeToString(value[:min(len(value), maxValue)])
}
