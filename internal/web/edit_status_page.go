package web

import (
	"io"
	"slices"

	"github.com/tocsin/tocsin/internal/config"
	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
	"github.com/tocsin/tocsin/internal/web/status"
)

func editStatusPage(v *visit) error {
	draft := new(monitor.StatusPage)
	e, stored, err := collectionEditor(v, v.manage.StatusPages(), new(monitor.StatusPage), statusPagesRoute, func() *monitor.StatusPage { return draft })
	if err != nil {
		return err
	}
	matches, err := v.matchOffer()
	if err != nil {
		return err
	}
	mailers, err := v.mailers()
	if err != nil {
		return err
	}
	title := "Add a status page"
	if v.name() != "" {
		title = "Edit the status page " + stored.Name
		e.Remove = &removal{statusPagesRoute + "/" + stored.Name + "/delete", "Delete", "Delete this page, and its list of subscribers?"}
	}
	*draft = *stored
	e.frame, e.Form = v.frame("status-pages", title), v.statusPageForm(draft, matches, mailers)
	e.stored = func() *form.Form { return v.statusPageForm(new(*stored), matches, mailers) }
	save := e.save
	e.save = func(version int64) error {
		if draft.Domain != "" && slices.Contains(status.HostsOf(v.r), draft.Domain) {
			return atField("domain", "you are using this host now, and nothing but the page would answer on it")
		}
		return save(version)
	}
	return v.edit(e)
}

func deleteStatusPage(v *visit) error {
	return v.removed(v.manage.StatusPages().Delete(v.ctx, v.who, v.name(), manage.AnyVersion), statusPagesRoute, "The status page is deleted.")
}

// mailers are the choices for subscribe.mail.
func (v *visit) mailers() ([]form.Option, error) {
	options := []form.Option{{Value: "", Label: "Nobody can subscribe"}}
	channels, err := v.manage.Channels(v.ctx, v.who)
	for _, c := range channels {
		if c.SMTP != "" {
			options = append(options, form.Option{Value: c.Name, Label: "Through " + c.Name})
		}
	}
	return options, err
}

func (v *visit) statusPageForm(p *monitor.StatusPage, matches matchOffer, mailers []form.Option) *form.Form {
	looks := fields{form.File("logo", "Logo", func() error { return v.takeLogo(p) }).Explain("A PNG, JPEG or GIF image of up to 256 KiB.")}
	if p.Logo != "" {
		looks[0].Hint += " Leave this empty to keep the present one."
		looks = append(looks, form.Tick("no-logo", "Remove the present logo", new(bool)))
	}
	description := form.Verbatim("description", "Description", &p.Description)
	description.Mono = false
	services := matches.section(&p.Match)
	services.Hint = "It shows the public ones among them. All that you fill in must hold. With nothing, it is every public service."
	return &form.Form{Sections: []*form.Section{
		{Fields: slices.Concat(fields{
			form.Text("title", "Title", &p.Title).Example("Acme"),
			nameField(&p.Name).Example("acme"),
			description,
			form.Text("domain", "Domain", &p.Domain).Code().Full().Example("status.example.org").
				Explain("The page is then also at the root of this host, where nothing else of tocsin answers."),
			form.Note("image", "Logo", p.Logo.String()),
		}, looks)},
		services,
		{Title: "Subscribers", Fields: fields{
			form.Choice("subscribe.mail", "By mail", &p.Subscribe.Mail, mailers...).Full().Explain("A mail channel lends its server and its sender. Its own recipients get nothing of this."),
		}},
	}}
}

// takeLogo leaves the page's logo as it is, unless the form has another or removes it.
func (v *visit) takeLogo(p *monitor.StatusPage) error {
	if v.r.PostForm.Has("no-logo") {
		p.Logo = ""
	}
	if v.r.MultipartForm == nil || len(v.r.MultipartForm.File["logo"]) == 0 {
		return nil
	}
	file, err := v.r.MultipartForm.File["logo"][0].Open()
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err == nil {
		p.Logo, err = config.NewLogo(content)
	}
	return err
}
