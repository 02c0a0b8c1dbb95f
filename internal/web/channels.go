package web

import (
	"net/http"
	"slices"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/page"
)

type channelRow struct {
	Name, Kind, Fallback string
	FromFile             bool
	monitor.Backlog
	// Users are the first of the services that alert it, and Others counts the rest.
	Users  []string
	Others int
	// Routing are the routes and rotations that name it, in words.
	Routing []string
}

// channelRows has only names and kinds for anyone but an admin. It also counts what is
// parked, for channels that are gone too.
func (v *visit) channelRows() (rows []*channelRow, parked int, _ error) {
	const usersShown = 50
	list, err := v.manage.Channels(v.ctx, v.who)
	if err != nil {
		return nil, 0, err
	}
	var users, routing map[string][]string
	backlogs := map[string]monitor.Backlog{}
	if v.may().Channels {
		waiting, err := v.manage.Backlogs(v.ctx, v.who)
		if err != nil {
			return nil, 0, err
		}
		for _, backlog := range waiting {
			backlogs[backlog.Channel], parked = backlog, parked+backlog.Parked
		}
		users, err = v.manage.ChannelUsers(v.ctx, v.who)
		if err == nil {
			routing, err = v.manage.RoutingUsers(v.ctx, v.who)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	for _, c := range list {
		kind, _ := c.Kind()
		shown := min(len(users[c.Name]), usersShown)
		rows = append(rows, &channelRow{c.Name, kind.Title, c.Fallback, c.Meta.Source == monitor.FromFile, backlogs[c.Name], users[c.Name][:shown], len(users[c.Name]) - shown, routing[c.Name]})
	}
	return rows, parked, nil
}

func (c *channelRow) removal() *removal {
	question := "Delete the channel " + c.Name + "?"
	if owed := c.Pending + c.Parked; owed > 0 {
		question += " Alerts that wait for it (" + page.Count(owed) + ") go to their services' other channels, or are parked."
	}
	return &removal{"/channels/" + c.Name + "/delete", "Delete", question}
}

func channels(v *visit) error {
	rows, parked, err := v.channelRows()
	if err != nil {
		return err
	}
	return v.show(http.StatusOK, "channels", struct {
		frame
		Channels []*channelRow
		Kinds    []monitor.ChannelKind
		Parked   int
	}{v.frame("channels", "Channels"), rows, monitor.ChannelKinds(), parked})
}

func editChannel(v *visit) (err error) {
	stored, err := manage.BlankChannel(v.who)
	if err != nil {
		return err
	}
	kinds := monitor.ChannelKinds()
	kind := kinds[max(0, slices.IndexFunc(kinds, func(k monitor.ChannelKind) bool { return k.Key == v.r.URL.Query().Get("kind") }))]
	e := &editor{Back: "/channels", TestLabel: "Send a test message"}
	title := "Add a channel: " + kind.Title
	if v.name() != "" {
		stored, err = v.manage.Channel(v.ctx, v.who, v.name())
		if err != nil {
			return err
		}
		kind, _ = stored.Kind()
		e.meta = stored.Meta
		title, e.Version = "Edit "+stored.Name+": "+kind.Title, stored.Meta.Version
		rows, _, err := v.channelRows()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(rows, func(c *channelRow) bool { return c.Name == stored.Name }); i >= 0 {
			e.Channel, e.Remove = rows[i], rows[i].removal()
		}
	}
	draft := new(*stored)
	e.frame, e.Form = v.frame("channels", title), channelForm(draft, kind)
	e.stored = func() *form.Form { return channelForm(stored, kind) }
	e.test = func() (*trial, error) {
		// A draft with no address would stand for the stored channel.
		if *kind.Field(draft) == "" {
			return nil, atField(kind.Key, "a test needs this")
		}
		if err := v.manage.TestChannel(v.ctx, v.who, draft); err != nil {
			return nil, err
		}
		return &trial{}, nil
	}
	e.save = func(version int64) (err error) {
		if v.name() == "" {
			_, err = v.manage.CreateChannel(v.ctx, v.who, draft)
		} else {
			_, err = v.manage.UpdateChannel(v.ctx, v.who, draft, version)
		}
		if err != nil {
			return err
		}
		return v.done(nil, "/channels", "Saved.")
	}
	return v.edit(e)
}

func channelForm(c *monitor.Channel, kind monitor.ChannelKind) *form.Form {
	secret := map[string]string{"webhook": "It signs each request.", "smtp": "Unless the address has it."}
	to := map[string]string{
		"mattermost": "Another channel than the webhook's own.", "telegram": "The chat's id.", "matrix": "The room, as !room:server.",
		"pushover": "The user's or the group's key.", "smtp": "Mail addresses, with commas between.", "apprise": "Tags.",
	}
	shown := fields{
		nameField(&c.Name),
		form.Text(kind.Key, kind.Title+": "+kind.Value, kind.Field(c)).Code().Full().Require().Explain(keepsSecret),
	}
	for _, option := range (fields{
		form.Text("token", "Token", &c.Token).Code().Explain(keepsSecret),
		form.Password("secret", map[string]string{"webhook": "Secret", "smtp": "Password"}[kind.Key], &c.Secret).Explain(secret[kind.Key]),
		form.Text("from", "From", &c.From),
		form.Text("to", "To", &c.To).Explain(to[kind.Key]),
		form.Number("thread", "Topic number", &c.Thread),
		form.Text("thread-name", "Forum post's title", &c.ThreadName).Explain("Only for a forum, where each message starts a post."),
		form.Text("mention", "Mention", &c.Mention).Code().Explain("Goes before bad news, in the provider's own markup."),
		form.OptionalNumber("priority", "Priority of bad news", &c.Priority).Explain("On the provider's own scale."),
		form.Text("sound", "Sound", &c.Sound),
		form.Text("device", "Device", &c.Device),
		form.Text("method", "Method", &c.Method).Code().Example("POST"),
		form.Pairs("headers", "Headers", &c.Headers).Example("Authorization: Bearer …"),
		form.Verbatim("body", "Body, as a template", &c.Body).Explain(keepsSecret),
		form.Text("api-url", "API address", &c.APIURL).Code().Explain("Only to replace the provider's own."),
		form.Text("group-by", "Make one alert of outages that share", &c.GroupBy).Code().Explain("group, or the name of a label."),
		form.OptionalDuration("group-wait", "Gather a burst for", &c.GroupWait).Explain("0s sends each alert at once."),
	}) {
		option.Required = slices.Contains(kind.Required, option.Key)
		if kind.Takes(option.Key) {
			shown = append(shown, option)
		}
	}
	shown = append(shown, form.Text("fallback", "Fallback", &c.Fallback).Code().Explain("The channel that gets an alert which this one refuses, or has not taken in 5 minutes."))
	return &form.Form{Sections: []*form.Section{{Fields: shown}}}
}

func testChannel(v *visit) error {
	return v.done(v.manage.TestChannel(v.ctx, v.who, &monitor.Channel{Name: v.name()}), "/channels", "The test message was accepted.")
}

func deleteChannel(v *visit) error {
	return v.removed(v.manage.DeleteChannel(v.ctx, v.who, v.name(), manage.AnyVersion), "/channels", "The channel is deleted.")
}
