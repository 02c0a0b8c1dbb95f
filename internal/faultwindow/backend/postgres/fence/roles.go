package fence

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tocsin/tocsin/internal/faultwindow/servers"
)

const roleKinds = "role|user|group"

var (
	// keywordRoles stand for roles without naming them.
	keywordRoles = []string{"all", "public", "user", "current_user", "current_role", "session_user"}
	possibleName = regexp.MustCompile(`[\pL_][\pL\d_-]*`)
)

// judgeRoles returns why a command must not run, if it would change a role that the experiment did
// not make. A command is redundant if another experiment, running beside this one, has the same role.
func (f *Fence) judgeRoles(ctx context.Context, c clause) (redundant bool, cause string, err error) {
	switch {
	case c.begins("create|alter|drop", "user", "mapping", "for|if"):
	case c.begins("create", roleKinds):
		name := c.skip(2).names()[0]
		if name == "" {
			return false, "", f.roles.Expect(ctx, possibleName.FindAllString(c.context, -1)...)
		}
		if err := f.roles.Expect(ctx, name); err != nil {
			return false, "", err
		}
		standing, err := f.roles.Standing(ctx, name)
		return standing == servers.SharedRole, "", err
	case c.begins("alter", roleKinds) && c.skip(3).begins("in", "database"):
		return false, f.judgeDatabases(c.skip(5)), nil
	case c.begins("alter", roleKinds):
		cause, err = f.judgeOwnership(ctx, c.skip(2))
		if cause != "" && c.skip(3).begins("set|reset") {
			cause += "; a setting can be made IN DATABASE $PGDATABASE"
		}
	case c.begins("drop", roleKinds):
		names := c.skip(2).names()
		cause, err = f.judgeOwnership(ctx, c.skip(2))
		if cause == "" && err == nil {
			standing, err := f.roles.Standing(ctx, names[0])
			return standing == servers.SharedRole, "", err
		}
	case c.begins("drop|reassign", "owned", "by"): // these reach the role's databases, and its rights on them
		cause, err = f.judgeOwnership(ctx, c.skip(3))
	case c.begins("comment|security") && c.has("on", "role"):
		targets, _ := c.after("on", "role")
		cause, err = f.judgeOwnership(ctx, targets)
	case c.begins("grant|revoke") && !c.has("on") && c.has("to|from"):
		cause, err = f.judgeMembership(ctx, c)
	}
	return false, cause, err
}

// judgeMembership lets a membership change if it will go with a role of the experiment.
func (f *Fence) judgeMembership(ctx context.Context, c clause) (string, error) {
	members, _ := c.after("to|from")
	groups := c.skip(1)
	if groups.skip(1).begins("option", "for") {
		groups = groups.skip(3)
	}
	if cause, err := f.judgeOwnership(ctx, groups); cause == "" {
		return "", err
	}
	return f.judgeOwnership(ctx, members)
}

func (f *Fence) judgeOwnership(ctx context.Context, targets clause) (string, error) {
	for _, name := range targets.names() {
		if name == "" {
			return "the role's name is computed, so it may be one that the experiment did not make", nil
		}
		standing, err := f.roles.Standing(ctx, name)
		if err != nil {
			return "", err
		}
		if standing == servers.ForeignRole || slices.Contains(keywordRoles, name) {
			return fmt.Sprintf("roles belong to the whole server, and the experiment did not make %s", name), nil
		}
	}
	return "", nil
}
