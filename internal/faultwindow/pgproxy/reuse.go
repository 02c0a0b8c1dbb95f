package pgproxy

import (
	"context"
	"regexp"
)

// Once set, a custom setting such as app.tenant reads as the empty string for ever, and no longer as
// null. No view shows such settings and DISCARD ALL keeps them, as it keeps a seed and a dblink
// connection. So a backend serves a second client only if nothing that it ran could have left one.

// lasting matches the code that could. PostgreSQL reads this pattern too.
const lasting = `set_config|setseed|dblink|\W(re)?set\s+(local\s+|session\s+)?"?\w+"?\s*\.`

var leavesTrace = regexp.MustCompile(`(?i)` + lasting + `|\Wload\s+'|\Wdo\s[\s\S]*execute`)

// InspectFunctions looks for functions, views, policies and defaults that could leave something in
// a backend. It is for after the set-up, and until then no backend is used twice.
func (p *Proxy) InspectFunctions(ctx context.Context) error {
	const query = `
		SELECT NOT EXISTS (
			SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384 AND prokind IN ('f', 'p')
			AND (lanname NOT IN ('sql', 'plpgsql', 'c', 'internal') OR pg_get_functiondef(p.oid) ~* ($1 || '|\mexecute\M')))
		AND NOT EXISTS (
			SELECT FROM (SELECT ev_action FROM pg_rewrite WHERE oid >= 16384 UNION ALL SELECT adbin FROM pg_attrdef
			             UNION ALL SELECT polqual FROM pg_policy UNION ALL SELECT polwithcheck FROM pg_policy) t (tree)
			WHERE tree::text ~ format(':funcid (%s|%s) ', 'set_config'::regproc::oid, 'setseed'::regproc::oid))`
	p.controlMu.Lock()
	defer p.controlMu.Unlock()
	var harmless bool
	err := p.control.QueryRow(ctx, query, lasting).Scan(&harmless)
	p.reuse.Store(harmless)
	return err
}
