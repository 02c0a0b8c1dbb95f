package monitor

import (
	"cmp"
	"slices"
)

// Actor is who makes a change.
type Actor struct {
	Kind ActorKind
	// Subject is set for a person and for a token.
	Subject string
	// Token is the id of the one that was used, and Address where the request came from.
	Token, Address string
	// Quota binds a member, and is zero for anyone else.
	Quota Quota
}

// ActorKind says by what way a change came.
type ActorKind string

// The kinds of Actor.
const (
	ByPerson ActorKind = "person"
	ByToken  ActorKind = "token"
	ByFile   ActorKind = "file" // or the arguments of serve
	ByImport ActorKind = "import"
	// ByCommand is someone who has the database itself.
	ByCommand ActorKind = "command"
	// ByLink is someone with a signed link and no sign-in.
	ByLink ActorKind = "link"
)

// Change is one definition before and after an edit. Before is nil for a new one,
// and After for a deleted one. A service is never deleted: it gets Meta.Archived.
type Change[T any] struct {
	Name          string
	Before, After *T
}

// Changes are the changes that commit together. A name occurs once in each list.
type Changes struct {
	By          Actor
	Services    []Change[Service]
	Channels    []Change[Channel]
	Windows     []Change[Window]
	Routes      []Change[Route]
	Rotations   []Change[Rotation]
	Overrides   []Change[Override]
	Access      []Change[AccessRule]
	StatusPages []Change[StatusPage]
	// Notices is set if the channels for notices have changed.
	Notices bool
}

// TakesOver reports whether the config gives the name of a service that was made in
// the API to another target. Anyone can take a name, and must not thereby own or mute
// whatever the operator later declares under it.
func TakesOver(c Change[Service]) bool {
	if c.Before == nil || c.Before.Meta.Source != FromAPI || c.After.Meta.Source == FromAPI {
		return false
	}
	before, after := cmp.Or(c.Before.Heartbeat, &Heartbeat{}), cmp.Or(c.After.Heartbeat, &Heartbeat{})
	return c.Before.URL != c.After.URL || before.Token != after.Token && !before.SharesToken(after)
}

// Renames maps each channel that the changes delete to one that they create with the
// very same settings.
func (c Changes) Renames() map[string]string {
	renames := map[string]string{}
	for _, deleted := range c.Channels {
		if deleted.After != nil {
			continue
		}
		same := func(created Change[Channel]) bool {
			return created.Before == nil && created.After.SendsLike(deleted.Before)
		}
		if i := slices.IndexFunc(c.Channels, same); i >= 0 {
			renames[deleted.Name] = c.Channels[i].Name
		}
	}
	return renames
}
