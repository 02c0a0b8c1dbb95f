package web

import (
	"net/http"
	"slices"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

type channelRow struct {
	Name, Kind, Fallback string
	FromFile             bool
	monitor.Backlog
}

// backlogs is by channel, and empty for anyone but an admin.
func (v *visit) backlogs() (map[string]monitor.Backlog, error) {
	if !v.may().Channels {
		return nil, nil
	}
	list, err := v.manage.Backlogs(v.ctx, v.who)
	backlogs := map[string]monitor.Backlog{}
	for _, backlog := range list {
		backlogs[backlog.Channel] = backlog
	}
	return backlogs, err
}

func channels(v *visit) error {
	list, err := v.manage.Channels(v.ctx, v.who)
	if err != nil {
		return err
	}
	backlogs, err := v.backlogs()
	if err != nil {
		return err
	}
	var rows []channelRow
	for _, c := range list {
		kind, _ := c.Kind()
		rows = append(rows, channelRow{c.Name, kind.Title, c.Fallback, c.Meta.Source == monitor.FromFile, backlogs[c.Name]})
	}
	var parked int
	for _, backlog := range backlogs {
		parked += backlog.Parked
	}
	return v.show(http.StatusOK, "channels", struct {
		frame
		Channels []channelRow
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
		if stored, err = v.manage.Channel(v.ctx, v.who, v.name()); err != nil {
			return err
		}
		kind, _ = stored.Kind()
		e.meta = stored.Meta
		title, e.Version = "Edit "+stored.Name+": "+kind.Title, stored.Meta.Version
		e.Remove, e.RemoveLabel = "/channels/"+stored.Name+"/delete", "Delete"
	}
	draft := new(*stored)
	e.frame, e.Form = v.frame("channels", title), channelForm(draft, kind)
	e.stored = func() *form.Form { return channelForm(stored, kind) }
	e.test = func() (*trial, error) {
		// A draft with no address would stand for the stored channel.
		if *kind.Field(draft) == "" {
			return nil, &manage.InvalidError{Problems: []manage.Problem{{Key: kind.Key, Message: "a test needs this"}}}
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
	secret := map[string]string{"webhook": "It signs each request.", "smtp": "The password, unless the address has it."}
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
		form.Text("secret", "Secret", &c.Secret).Code().Explain(secret[kind.Key]),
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
		form.OptionalDuration("group-wait", "Gather a burst for", &c.GroupWait).Explain("0s sends each alert at once."),
	}) {
		if option.Required = slices.Contains(kind.Required, option.Key); kind.Takes(option.Key) {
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
