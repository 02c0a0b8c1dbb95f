package fence

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tocsin/tocsin/internal/faultwindow/sqltext"
)

const (
	changesServer = "it would change the server, which is not the experiment's"
	leavesProxy   = "its connection would not go through the proxy, and could reach another database"

	sharedCatalogs = "pg_database|pg_authid|pg_auth_members|pg_db_role_setting|pg_tablespace|pg_parameter_acl|" +
		"pg_shdepend|pg_shdescription|pg_shseclabel|pg_subscription|pg_replication_origin"
)

// A clause is the words from the start of a command to the end of its statement.
type clause struct {
	words []string
	scope
}

// begins reports whether the clause starts with these words. "a|b" stands for either.
func (c clause) begins(words ...string) bool {
	if len(c.words) < len(words) {
		return false
	}
	for i, choices := range words {
		found := false
		for choice := range strings.SplitSeq(choices, "|") {
			found = found || choice == sqltext.Name(c.words[i])
		}
		if !found {
			return false
		}
	}
	return true
}

// after returns what follows the first place that has these words.
func (c clause) after(words ...string) (clause, bool) {
	for ; len(c.words) > 0; c.words = c.words[1:] {
		if c.begins(words...) {
			return c.skip(len(words)), true
		}
	}
	return c, false
}

func (c clause) has(words ...string) bool {
	_, found := c.after(words...)
	return found
}

func (c clause) skip(n int) clause { return clause{c.words[min(n, len(c.words)):], c.scope} }

// names reads a list of names. One that is computed, as by format's %I, is "".
func (c clause) names() (names []string) {
	if c.begins("if", "exists") {
		c = c.skip(2)
	}
	for {
		name := ""
		if len(c.words) > 0 && !strings.Contains(c.words[0], "%") {
			name = sqltext.Name(c.words[0])
		}
		names = append(names, name)
		if len(c.words) < 2 || c.words[1] != "," {
			return names
		}
		c = c.skip(2)
	}
}

// judge returns why a command must not run, or "". Roles are for judgeRoles.
func (f *Fence) judge(c clause) string {
	grants := c.begins("grant|revoke")
	switch {
	case c.begins("alter", "database") && c.has("is_template"):
		return "a template database could not be removed afterwards"
	case c.begins("create|alter|drop", "database"):
		return f.judgeDatabases(c.skip(2))
	case c.begins("alter", "system"), c.begins("create|alter|drop", "tablespace"), c.begins("drop_replication_slot|alter_replication_slot"):
		return changesServer
	case c.begins("create", "subscription"), c.begins("create", "server") && !c.has("file_fdw"):
		return leavesProxy
	case c.begins("copy") && (c.has("to|from", "program") || writesFile(c)):
		return "it would write a file or run a program on the server; use psql's \\copy"
	case grants || c.begins("comment", "on") || c.begins("security", "label"):
		if c.has("on", "tablespace|parameter") && !c.has("on", "tablespace|parameter", "to|from") {
			return changesServer
		}
		if targets, ok := c.after("on", "database"); ok && !targets.begins("to|from") {
			return f.judgeDatabases(targets)
		}
	case c.begins("update|delete|insert|merge|truncate|with") && writesSharedCatalog(c):
		return changesServer
	}
	return ""
}

func (f *Fence) judgeDatabases(targets clause) string {
	for _, name := range targets.names() {
		if name == f.database || name == "" && f.meansOwnDatabase(targets.scope) {
			continue
		}
		return fmt.Sprintf("%s is not the experiment's database, which exists already and is $PGDATABASE; make a dump without --create",
			cmp.Or(name, "a computed name"))
	}
	return ""
}

// aside matches the parts of a function in which no name is computed: messages, conditions and comments.
var aside = regexp.MustCompile(`\braise\s[^;]*|\b(els)?if\s[^;]*?\sthen\b|--.*`)

// meansOwnDatabase reports whether a name that is computed in this scope is taken for the experiment's.
func (f *Fence) meansOwnDatabase(in scope) bool {
	text := aside.ReplaceAllString(strings.ToLower(in.context), "")
	mentions := func(word string) bool { return strings.Contains(text, word) }
	// A loop over pg_database names the current one only to leave it out.
	return in.context != "" && slices.ContainsFunc([]string{"current_database", "current_catalog", f.database}, mentions) && !mentions("pg_database")
}

func writesFile(c clause) bool {
	target, ok := c.after("to")
	for ; ok; target, ok = target.after("to") {
		if len(target.words) > 0 && (target.words[0] == "?" || target.words[0] == "%") && !target.has("stdout") {
			return true
		}
	}
	return false
}

func writesSharedCatalog(c clause) bool {
	for _, verb := range [][]string{{"update"}, {"delete", "from"}, {"insert|merge", "into"}, {"truncate"}} {
		for target, ok := c.after(verb...); ok; target, ok = target.after(verb...) {
			for target.begins("table|only|pg_catalog") || len(target.words) > 0 && target.words[0] == "." {
				target = target.skip(1)
			}
			if target.begins(sharedCatalogs) {
				return true
			}
		}
	}
	return false
}
