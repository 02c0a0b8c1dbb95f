package pgproxy

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Once set, a custom setting such as app.tenant reads as the empty string for ever, and no longer as
// null. No view shows such settings and DISCARD ALL keeps them, as it keeps a seed and a dblink
// connection. So a backend serves a second client only if nothing that it ran could have left one.

// lasting matches the code that could. PostgreSQL reads this pattern too.
const lasting = `set_config|setseed|dblink|\W(re)?set\s+(local\s+|session\s+)?"?\w+"?\s*\.`

var leavesTrace = regexp.MustCompile(`(?i)` + lasting + `|\Wload\s+'|\Wdo\s[\s\S]*execute`)

// Inspect learns what the set-up has made: code that could leave something in a backend, views and
// policies through which a plain read could write, the types of its own, and the effects of its code. Until then no backend
// is used twice.
func (p *Proxy) Inspect(ctx context.Context) error {
	const query = `
		WITH trees (tree) AS (
			SELECT ev_action::text FROM pg_rewrite WHERE oid >= 16384
			UNION ALL SELECT polqual::text FROM pg_policy UNION ALL SELECT polwithcheck::text FROM pg_policy)
		SELECT NOT EXISTS (
			SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384 AND prokind IN ('f', 'p')
			AND (lanname NOT IN ('sql', 'plpgsql', 'c', 'internal') OR pg_get_functiondef(p.oid) ~* ($1 || '|\mexecute\M')))
		AND NOT EXISTS (
			SELECT FROM (TABLE trees UNION ALL SELECT adbin::text FROM pg_attrdef UNION ALL SELECT conbin::text FROM pg_constraint
			             UNION ALL SELECT tgqual::text FROM pg_trigger) t (tree)
			WHERE tree ~ format(':funcid (%s|%s) ', 'set_config'::regproc::oid, 'setseed'::regproc::oid)),
		EXISTS (SELECT FROM trees, pg_proc p WHERE p.oid >= 16384 AND provolatile = 'v' AND strpos(tree, format(':funcid %s ', p.oid)) > 0)`
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	var reusable, readsMayWrite bool
	if err := p.control.QueryRow(ctx, query, lasting).Scan(&reusable, &readsMayWrite); err != nil {
		return err
	}
	p.reuse.Store(reusable)
	p.readsMayWrite.Store(readsMayWrite)
	rows, _ := p.control.Query(ctx, `SELECT oid, typarray, typbasetype FROM pg_type WHERE oid >= 16384 AND typtype IN ('e', 'd') ORDER BY oid`) // CollectRows returns the error
	types, err := pgx.CollectRows(rows, pgx.RowToStructByPos[ownType])
	if p.types.Store(&types); err != nil {
		return err
	}
	code, err := readEffects(ctx, p.control)
	p.effects.Store(code)
	return err
}

// An ownType is an enum, or a domain over Base.
type ownType struct{ OID, Array, Base uint32 }

// learnTypes lets a backend's values of those types be shown as text when they come in binary.
func (b *backend) learnTypes(types []ownType) {
	for _, own := range types {
		t := &pgtype.Type{OID: own.OID, Codec: &pgtype.EnumCodec{}}
		if base, known := b.types.TypeForOID(own.Base); known {
			t.Codec = base.Codec
		} else if own.Base != 0 {
			continue
		}
		b.types.RegisterType(t)
		b.types.RegisterType(&pgtype.Type{OID: own.Array, Codec: &pgtype.ArrayCodec{ElementType: t}})
	}
}
