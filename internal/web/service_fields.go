package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tocsin/tocsin/internal/manage"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/web/form"
)

const keepsSecret = "Secret: it is shown as " + manage.Mask + ", which keeps it."

// serviceOffer is what the form for a service depends on, beside the service.
type serviceOffer struct {
	defaults *monitor.Service
	channels []form.Option
	groups   []string
	admin    bool
	// public is set if the caller may put the service on the status page, or take it off.
	public bool
}

type fields = []*form.Field

func (d *serviceDraft) form(offer serviceOffer) *form.Form {
	const whenProbed, whenPushed = "kind=" + probed, "kind=" + pushed
	more := fields{
		form.List("depends-on", "Depends on", &d.DependsOn).Code().Explain("Names of services. While one is down, this one sends no alert."),
	}
	if offer.admin {
		more = append(more, form.Lines("aliases", "Aliases", &d.Aliases).Code().Explain("A Gatus key or kuma:<id> on each line, whose old URLs keep working."))
	}
	public := form.Note("public", "Status page", "not shown")
	if offer.public {
		public = form.Tick("public", "Show it on the public status page", &d.Public).Full()
	}
	var replay string
	if d.Meta.Version > 0 {
		replay = "What would these have sent in the last 30 days?"
	}
	first := []*form.Section{
		{Fields: fields{
			form.Text("title", "Title", &d.Title).Example("Public API"),
			nameField(&d.Name),
			form.Text("group", "Group", &d.Group).Suggest(offer.groups),
			form.Choice("kind", "Kind", &d.kind, form.Option{Value: probed, Label: "Check an address"}, form.Option{Value: pushed, Label: "Wait for a job to call"}),
			public,
			form.Note("step-names", "Steps", stepNames(d.Steps)),
			form.Note("paused", "Checks", map[bool]string{false: "running", true: "paused"}[d.Paused]),
		}},
		{Title: "Check", When: whenProbed, Fields: fields{
			form.Text("url", "Address", &d.URL).Code().Full().Example("https://api.example.org/health").
				Explain("http(s), tcp, udp, tls, starttls, dns, icmp, ws(s), grpc(s), ssh, postgres, mysql, redis(s), amqp(s), mqtt(s) or docker."),
			form.Duration("interval", "Every", &d.Interval).Example(monitor.Duration(offer.defaults.Every()).String()),
			form.Duration("timeout", "Timeout", &d.Timeout).Example(monitor.Duration(offer.defaults.Deadline()).String()),
			form.Lines("conditions", "Up when", &d.Conditions).Code().Example("[STATUS] == 200\n[BODY].db == UP").
				Explain("One on each line. With none, HTTP needs a 2xx, and a flow needs its steps to pass."),
			form.Lines("warn", "Degraded unless", &d.Warn).Code().Example("[RESPONSE_TIME] < 500\n[CERTIFICATE_EXPIRATION] > 14d"),
		}},
	}
	return &form.Form{Sections: slices.Concat(first, d.stepSections(whenProbed), []*form.Section{
		{Title: "Heartbeat", When: whenPushed, Fields: fields{
			form.Duration("heartbeat.every", "The job calls every", &d.beat.Every).Example("24h").
				Explain("With neither this nor a schedule, the job is never late, and only a failure that it reports is an outage."),
			form.Duration("heartbeat.grace", "It may be late by", &d.beat.Grace).Example("1h"),
			form.Text("heartbeat.cron", "Or by this cron schedule", &d.beat.Cron).Code().Example("0 2 * * *"),
			form.Zone("heartbeat.timezone", "Time zone of the schedule", &d.beat.Timezone),
			form.Duration("heartbeat.max-runtime", "A run may take", &d.beat.MaxRuntime).Example("2h").Explain("For a job that reports its start."),
			form.Text("heartbeat.token", "Token", &d.beat.Token).Code().Full().Explain("The job calls /ping/<token>. Leave it empty to have a new one made."),
			form.Text("heartbeat.ping-key", "Ping key", &d.beat.PingKey).Code().Full().Explain("Optional, and may be the same for many jobs. Each can then also call /ping/<ping key>/<name>."),
		}},
		{Title: "Alerts", Fields: d.alertFields(offer), Trial: replay},
		{Title: "Request", When: whenProbed, Folded: true, Fields: d.requestFields()},
		{Title: "TLS", When: whenProbed, Folded: true, Fields: fields{
			form.Text("tls.server-name", "Server name", &d.tls.ServerName).Code(),
			form.Tick("tls.insecure", "Accept any certificate, and old ciphers", &d.tls.Insecure),
			form.Verbatim("tls.ca", "Certificate authority, as PEM", &d.tls.CA),
			form.Verbatim("tls.cert", "Client certificate, as PEM", &d.tls.Cert),
			form.Verbatim("tls.key", "Client key, as PEM", &d.tls.Key).Explain(keepsSecret),
		}},
		{Title: "OAuth2 client credentials", When: whenProbed, Folded: true, Fields: fields{
			form.Text("oauth2.token-url", "Token URL", &d.oauth2.TokenURL).Code(),
			form.List("oauth2.scopes", "Scopes", &d.oauth2.Scopes).Code(),
			form.Text("oauth2.client-id", "Client ID", &d.oauth2.ClientID).Code(),
			form.Password("oauth2.client-secret", "Client secret", &d.oauth2.ClientSecret).Explain(keepsSecret),
		}},
		{Title: "Locations", When: whenProbed, Folded: true, Fields: fields{
			form.List("locations", "Check from", &d.Locations).Code().Example(monitor.Local).Explain("With commas between. Each but local needs an agent, or nothing is checked from there."),
			form.Number("quorum", "Down when so many agree", &d.Quorum).Example("a majority"),
		}},
		{Title: "Other services", Folded: true, Fields: more},
	})}
}

func (d *serviceDraft) alertFields(offer serviceOffer) fields {
	usual := func(configured, builtIn int) string {
		return fmt.Sprintf("%d, or 1 for a heartbeat", cmp.Or(configured, builtIn))
	}
	return fields{
		form.Choices("alert.channels", "Channels", &d.Alert.Channels, offer.channels).Example("There is no channel yet, so nobody will be told."),
		form.Number("alert.after-failures", "Failures in a row that open an incident", &d.Alert.AfterFailures).
			Example(usual(offer.defaults.Alert.AfterFailures, monitor.DefaultAfterFailures)),
		form.Number("alert.after-successes", "Successes in a row that close it", &d.Alert.AfterSuccesses).
			Example(usual(offer.defaults.Alert.AfterSuccesses, monitor.DefaultAfterSuccesses)),
		form.Number("alert.out-of", "Count failures among the last", &d.Alert.OutOf).Explain("So many checks, for a target that fails on and off."),
		form.Duration("alert.recover-for", "Close it only after being up for", &d.Alert.RecoverFor).Explain("Such as 5m."),
		form.Duration("alert.remind-every", "Remind every", &d.Alert.RemindEvery).Explain("Such as 1h, until someone acknowledges the incident."),
		form.Duration("alert.acknowledge-for", "An acknowledgement lapses after", &d.Alert.AcknowledgeFor).Example("never"),
		form.Pairs("labels", "Labels", &d.Labels).Half().Example("team: payments").Explain("One on each line. Routes match them."),
		form.Text("runbook", "Runbook", &d.Runbook).Code().Example("https://wiki.example.org/api").Explain("A link that goes out with each alert."),
		form.Percent("slo", "Availability target", &d.SLO).Explain("Such as 99.9. Its page and reports then show the error budget."),
		form.Tick("alert.degraded", "Alert when it is degraded, too", &d.Alert.Degraded).Full(),
	}
}

func (d *serviceDraft) requestFields() fields {
	return fields{
		form.Text("method", "Method", &d.Method).Code().Example("GET"),
		form.Pairs("headers", "Headers", &d.Headers).Example("Authorization: Bearer …").Explain("One on each line. A value is shown as " + manage.Mask + ", which keeps it."),
		form.Verbatim("body", "Body", &d.Body),
		form.Text("username", "User", &d.Username).Code(),
		form.Password("password", "Password", &d.Password).Explain(keepsSecret),
		form.Untick("follow-redirects", "Follow redirects", &d.follow),
		form.Tick("keep-alive", "Keep the connection open between checks", &d.KeepAlive),
		form.Text("proxy", "Proxy", &d.Proxy).Code().Example("socks5://proxy.example.org:1080"),
		form.Text("resolver", "DNS resolver", &d.Resolver).Code().Example("udp://dns.example.org:53"),
		form.Choice("ip", "Address family", &d.family, form.Option{Value: "0", Label: "Either"}, form.Option{Value: "4", Label: "IPv4"}, form.Option{Value: "6", Label: "IPv6"}).Usually("0"),
	}
}
