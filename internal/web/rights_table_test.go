package web_test

// level is the least that a caller must be.
type level int

const (
	asStranger level = iota
	asAnyone
	asViewer
	asResponder
	asOwner
	asAdmin
)

// right says who may use a route, and how one uses it. A path's parameter is a new thing of the
// kind that the part before it names. In a query or a body, $kind is one too, and $new a free name.
// An admin has made each, so a route for one's own tokens or deploys stands here as an admin's.
type right struct {
	route string
	least level
	// audit is the kind of the entry that it leaves, and empty if it stores no change.
	audit string
	// send is a query, which begins with "?", or a body.
	send string
}

const (
	monitoring = " /api/v1/monitoring"
	ofService  = monitoring + "/services/{id}"
	ofIncident = ofService + "/incidents/{incident}"
	ofAccess   = " /api/v1/access"

	// inSecrets is in each secret that the table sends.
	inSecrets    = "s3cr3t"
	serviceKeys  = `"url": "https://user:s3cr3t-1@example.org/?token=s3cr3t-2", "headers": {"X-Key": "s3cr3t-3"}, "body": "s3cr3t-4", "method": "POST", "group": "Shop", "paused": true`
	serviceForm  = "kind=url&url=https://example.org/?token=s3cr3t-2&group=Shop&headers=X-Key: s3cr3t-3&locations=afar"
	channelKeys  = `"webhook": "http://127.0.0.1:9/s3cr3t-5", "secret": "s3cr3t-6-is-long-enough-to-sign"`
	channelForm  = "webhook=http://127.0.0.1:9/s3cr3t-5"
	windowKeys   = `"services": ["$services"], "cron": "0 2 1 1 *", "duration": "2h"`
	windowForm   = "services=$services&repeats=no&start=2090-07-01T02:00&timezone=UTC&duration=1h"
	routeKeys    = `"match": {"groups": ["None"]}, "steps": [{"to": ["$channels"]}]`
	routeForm    = "events=down&applies=always&match.labels=a: b&steps[0].to=$channels&steps[0].after="
	rotationKeys = `"members": ["$channels"], "start": "2026-01-01T00:00:00Z", "shift": "7d"`
	rotationForm = "members=$channels&start=2026-01-01T00:00&timezone=UTC&shift=7d"
	ruleKeys     = `"subjects": ["$new"], "role": "viewer"`
	ruleForm     = "whom=subjects&subjects=$new&role=viewer"
	pageKeys     = `"title": "$new"`
	writtenKeys  = `"title": "$new", "impact": "minor", "services": ["$services"]`
	writtenForm  = "version=0&title=$new&impact=minor&services=$services"
	adding       = "version=0&name=$new&"
	editing      = "version=1&"
)

var apiRights = []right{
	{"GET /api/v1/health/status", asAnyone, "", ""},
	{"GET /api/v1/health/history", asAdmin, "", "?service=$services"},
	{"GET /api/v1/health/history/cursor", asAdmin, "", "?service=$services"},
	{"GET /api/v1/locations", asAdmin, "", ""},
	{"GET /api/v1/audit", asAnyone, "", ""},

	{"GET" + monitoring + "/services", asAnyone, "", ""},
	{"POST" + monitoring + "/services", asAnyone, "service", `{"name": "$new", ` + serviceKeys + `}`},
	{"GET" + ofService, asViewer, "", ""},
	{"PUT" + ofService, asOwner, "service", `{` + serviceKeys + `}`},
	{"DELETE" + ofService, asOwner, "service", ""},
	{"POST" + ofService + "/restore", asOwner, "service", ""},
	{"POST" + ofService + "/pause", asOwner, "service", ""},
	{"POST" + ofService + "/resume", asOwner, "service", ""},
	{"POST" + monitoring + "/tests/service", asOwner, "", `{"name": "$services"}`},
	{"GET" + ofService + "/history", asViewer, "", ""},
	{"GET" + ofService + "/history/export", asViewer, "", ""},
	{"GET" + ofService + "/output", asViewer, "", ""},
	{"GET" + ofService + "/uptime", asViewer, "", ""},
	{"GET" + ofService + "/explain", asViewer, "", ""},
	{"GET" + ofService + "/roles", asViewer, "", ""},
	{"GET" + ofService + "/members", asViewer, "", ""},
	{"PUT" + ofService + "/members/{subject}", asOwner, "member", `{"role": "responder"}`},
	{"DELETE" + ofService + "/members/{subject}", asOwner, "member", ""},
	{"GET" + ofService + "/corrections", asViewer, "", ""},
	{"POST" + ofService + "/corrections", asAdmin, "correction", `{"from": "2026-01-01T00:00:00Z", "to": "2026-01-01T01:00:00Z", "reason": "planned"}`},
	{"DELETE" + ofService + "/corrections/{correction}", asAdmin, "correction", ""},

	{"GET" + monitoring + "/incidents", asAnyone, "", ""},
	{"GET" + monitoring + "/troubles", asAnyone, "", ""},
	{"GET" + monitoring + "/timeline", asAnyone, "", ""},
	{"GET" + ofService + "/incidents", asViewer, "", ""},
	{"GET" + ofIncident + "/timeline", asViewer, "", ""},
	{"POST" + ofIncident + "/acknowledge", asResponder, "incident", ""},
	{"POST" + ofIncident + "/notes", asResponder, "note", `{"text": "the password was s3cr3t-7"}`},
	{"DELETE" + ofIncident + "/notes/{note}", asOwner, "note", ""},
	{"GET" + ofService + "/deliveries", asViewer, "", ""},
	{"POST" + ofService + "/deliveries/{delivery}/resend", asResponder, "delivery", ""},
	{"GET" + monitoring + "/parked", asAdmin, "", ""},
	{"POST" + monitoring + "/parked/{delivery}/resend", asAdmin, "delivery", ""},
	{"DELETE" + monitoring + "/parked/{delivery}", asAdmin, "delivery", ""},
	{"POST" + monitoring + "/parked/resend", asAdmin, "parked deliveries", "?channel=$channels"},
	{"DELETE" + monitoring + "/parked", asAdmin, "parked deliveries", "?channel=$channels"},
	{"GET" + monitoring + "/notices", asAdmin, "", ""},
	{"GET" + monitoring + "/silences", asAnyone, "", ""},
	{"POST" + monitoring + "/silences", asResponder, "silence", `{"service": "$services", "duration": "1h"}`},
	{"DELETE" + monitoring + "/silences/{id}", asResponder, "silence", ""},
	{"POST" + monitoring + "/deploys", asOwner, "deploy", `{"services": ["$services"]}`},
	{"POST" + monitoring + "/deploys/{id}/renew", asAdmin, "", `{}`},
	{"POST" + monitoring + "/deploys/{id}/end", asAdmin, "deploy", `{"outcome": "failed"}`},
	{"POST" + monitoring + "/plan", asAdmin, "", "$plan"},

	{"GET" + monitoring + "/maintenance", asAnyone, "", ""},
	{"POST" + monitoring + "/maintenance", asOwner, "window", `{` + windowKeys + `}`},
	{"GET" + monitoring + "/maintenance/{id}", asViewer, "", ""},
	{"PUT" + monitoring + "/maintenance/{id}", asOwner, "window", `{` + windowKeys + `}`},
	{"DELETE" + monitoring + "/maintenance/{id}", asOwner, "window", ""},
	{"GET" + monitoring + "/channels", asAnyone, "", ""},
	{"POST" + monitoring + "/channels", asAdmin, "channel", `{"name": "$new", ` + channelKeys + `}`},
	{"GET" + monitoring + "/channels/{id}", asAdmin, "", ""},
	{"PUT" + monitoring + "/channels/{id}", asAdmin, "channel", `{` + channelKeys + `}`},
	{"DELETE" + monitoring + "/channels/{id}", asAdmin, "channel", ""},
	{"POST" + monitoring + "/tests/channel", asAdmin, "", `{"name": "$channels"}`},
	{"GET" + monitoring + "/routes", asAdmin, "", ""},
	{"POST" + monitoring + "/routes", asAdmin, "route", `{"name": "$new", ` + routeKeys + `}`},
	{"GET" + monitoring + "/routes/{id}", asAdmin, "", ""},
	{"PUT" + monitoring + "/routes/{id}", asAdmin, "route", `{` + routeKeys + `}`},
	{"DELETE" + monitoring + "/routes/{id}", asAdmin, "route", ""},
	{"GET" + monitoring + "/rotations", asAnyone, "", ""},
	{"POST" + monitoring + "/rotations", asAdmin, "rotation", `{"name": "$new", ` + rotationKeys + `}`},
	{"GET" + monitoring + "/rotations/{id}", asAnyone, "", ""},
	{"PUT" + monitoring + "/rotations/{id}", asAdmin, "rotation", `{` + rotationKeys + `}`},
	{"DELETE" + monitoring + "/rotations/{id}", asAdmin, "rotation", ""},
	{"GET" + monitoring + "/rotations/{id}/overrides", asAnyone, "", ""},
	{"POST" + monitoring + "/rotations/{id}/overrides", asAdmin, "override", `{"member": "$channels", "from": "$tomorrow:00Z", "until": "$later:00Z"}`},
	{"DELETE" + monitoring + "/rotations/{id}/overrides/{override}", asAdmin, "override", ""},

	{"GET" + monitoring + "/status-pages", asAdmin, "", ""},
	{"POST" + monitoring + "/status-pages", asAdmin, "status page", `{"name": "$new", ` + pageKeys + `}`},
	{"GET" + monitoring + "/status-pages/{id}", asAdmin, "", ""},
	{"PUT" + monitoring + "/status-pages/{id}", asAdmin, "status page", `{` + pageKeys + `}`},
	{"DELETE" + monitoring + "/status-pages/{id}", asAdmin, "status page", ""},
	{"GET" + monitoring + "/status-pages/{id}/subscribers", asAdmin, "", ""},
	{"DELETE" + monitoring + "/status-pages/{id}/subscribers/{subscriber}", asAdmin, "subscriber", ""},
	{"GET" + monitoring + "/written-incidents", asAnyone, "", ""},
	{"POST" + monitoring + "/written-incidents", asResponder, "written incident", `{"text": "We are on it.", ` + writtenKeys + `}`},
	{"GET" + monitoring + "/written-incidents/{id}", asViewer, "", ""},
	{"PUT" + monitoring + "/written-incidents/{id}", asResponder, "written incident", `{` + writtenKeys + `}`},
	{"DELETE" + monitoring + "/written-incidents/{id}", asResponder, "written incident", ""},
	{"POST" + monitoring + "/written-incidents/{id}/updates", asResponder, "written incident", `{"status": "identified", "text": "Found."}`},
	{"PUT" + monitoring + "/written-incidents/{id}/updates/{update}", asResponder, "written incident", `{"text": "Corrected."}`},

	{"GET" + ofAccess + "/me", asAnyone, "", ""},
	{"GET" + ofAccess + "/rules", asAdmin, "", ""},
	{"POST" + ofAccess + "/rules", asAdmin, "access rule", `{"name": "$new", ` + ruleKeys + `}`},
	{"GET" + ofAccess + "/rules/{id}", asAdmin, "", ""},
	{"PUT" + ofAccess + "/rules/{id}", asAdmin, "access rule", `{` + ruleKeys + `}`},
	{"DELETE" + ofAccess + "/rules/{id}", asAdmin, "access rule", ""},
	{"GET" + ofAccess + "/accounts", asAdmin, "", ""},
	{"POST" + ofAccess + "/accounts", asAdmin, "account", `{"subject": "$new"}`},
	{"PUT" + ofAccess + "/accounts/{subject}", asAdmin, "account", `{"admin": true}`},
	{"DELETE" + ofAccess + "/accounts/{subject}", asAdmin, "account", ""},
	{"POST" + ofAccess + "/accounts/{subject}/invitation", asAdmin, "link", ""},
	{"GET" + ofAccess + "/removed", asAdmin, "", ""},
	{"DELETE" + ofAccess + "/removed/{subject}", asAdmin, "account", ""},
	{"GET" + ofAccess + "/links", asAdmin, "", ""},
	{"DELETE" + ofAccess + "/links/{id}", asAdmin, "link", ""},
	{"GET" + ofAccess + "/tokens", asAnyone, "", ""},
	{"POST" + ofAccess + "/tokens", asAnyone, "token", `{"ttl": "1m"}`},
	{"DELETE" + ofAccess + "/tokens/{id}", asAdmin, "token", ""},
	{"DELETE" + ofAccess + "/subjects/{subject}/tokens", asAdmin, "account", ""},
	{"GET" + ofAccess + "/subjects/{subject}/issued", asAdmin, "", ""},
	{"POST" + ofAccess + "/issued/{id}/keep", asAdmin, "token", ""},
	{"GET" + ofAccess + "/agent-tokens", asAdmin, "", ""},
	{"POST" + ofAccess + "/agent-tokens", asAdmin, "agent token", `{"location": "afar"}`},
	{"DELETE" + ofAccess + "/agent-tokens/{id}", asAdmin, "agent token", ""},
}

// ownTests are the pages that need no session, or that end it. What stands in for one is tested beside each.
var ownTests = []string{
	"/", "GET /acknowledge/{token...}", "POST /acknowledge/{token...}", "GET /signin", "POST /signin", "GET /signin/link",
	"GET /signin/invitation", "POST /signin/invitation", "GET /signin/oidc", "GET /signin/oidc/callback", "POST /signout",
}

var pageRights = []right{
	{"GET /{$}", asAnyone, "", ""},
	{"GET /archive", asAnyone, "", ""},
	{"GET /timeline", asAnyone, "", ""},
	{"GET /report", asAnyone, "", ""},
	{"GET /audit", asAnyone, "", ""},

	{"GET /new/service", asAnyone, "", ""},
	{"POST /new/service", asAnyone, "service", adding + serviceForm},
	{"GET /services/{name}", asViewer, "", ""},
	{"GET /services/{name}/history", asViewer, "", ""},
	{"GET /services/{name}/output", asViewer, "", ""},
	{"GET /services/{name}/incidents", asViewer, "", ""},
	{"GET /services/{name}/incidents/{id}", asViewer, "", ""},
	{"GET /services/{name}/deliveries", asViewer, "", ""},
	{"GET /services/{name}/members", asViewer, "", ""},
	{"GET /services/{name}/export", asViewer, "", "?format=csv"},
	{"GET /services/{name}/edit", asOwner, "", ""},
	{"POST /services/{name}/edit", asOwner, "service", editing + serviceForm},
	{"GET /services/{name}/rename", asOwner, "", ""},
	{"POST /services/{name}/rename", asOwner, "service", editing + "name=$new"},
	{"POST /services/{name}/pause", asOwner, "service", ""},
	{"POST /services/{name}/resume", asOwner, "service", ""},
	{"POST /services/{name}/archive", asOwner, "service", ""},
	{"POST /services/{name}/restore", asOwner, "service", ""},
	{"POST /services/{name}/silence", asResponder, "silence", "for=1h"},
	{"POST /silences/{id}/end", asResponder, "silence", ""},
	{"POST /services/{name}/incidents/{id}/acknowledge", asResponder, "incident", ""},
	{"POST /services/{name}/incidents/{id}/notes", asResponder, "note", "text=s3cr3t-7"},
	{"POST /services/{name}/incidents/{id}/notes/{note}/delete", asOwner, "note", ""},
	{"POST /services/{name}/deliveries/{id}/resend", asResponder, "delivery", ""},
	{"POST /services/{name}/members", asOwner, "member", "subject=$new&role=responder"},
	{"POST /services/{name}/members/remove", asOwner, "member", "subject=$members"},
	{"GET /services/{name}/corrections", asAdmin, "", ""},
	{"POST /services/{name}/corrections", asAdmin, "correction", "version=0&timezone=UTC&from=2026-01-01T00:00&to=2026-01-01T01:00&reason=planned"},
	{"POST /services/{name}/corrections/{id}/delete", asAdmin, "correction", ""},

	{"GET /maintenance", asAnyone, "", ""},
	{"GET /new/maintenance", asAnyone, "", ""},
	{"POST /new/maintenance", asOwner, "window", "version=0&" + windowForm},
	{"GET /maintenance/{name}", asOwner, "", ""},
	{"POST /maintenance/{name}", asOwner, "window", editing + windowForm},
	{"POST /maintenance/{name}/delete", asOwner, "window", ""},
	{"GET /channels", asAnyone, "", ""},
	{"GET /new/channel", asAdmin, "", ""},
	{"POST /new/channel", asAdmin, "channel", "kind=webhook&" + adding + channelForm},
	{"GET /channels/{name}", asAdmin, "", ""},
	{"POST /channels/{name}", asAdmin, "channel", editing + channelForm},
	{"POST /channels/{name}/test", asAdmin, "", ""},
	{"POST /channels/{name}/delete", asAdmin, "channel", ""},
	{"GET /parked", asAdmin, "", ""},
	{"POST /parked/resend", asAdmin, "parked deliveries", "channel=$channels"},
	{"POST /parked/discard", asAdmin, "parked deliveries", "channel=$channels"},
	{"POST /parked/{id}/resend", asAdmin, "delivery", ""},
	{"POST /parked/{id}/discard", asAdmin, "delivery", ""},

	{"GET /on-call", asAnyone, "", ""},
	{"GET /new/route", asAdmin, "", ""},
	{"POST /new/route", asAdmin, "route", adding + routeForm},
	{"GET /routes/{name}", asAdmin, "", ""},
	{"POST /routes/{name}", asAdmin, "route", editing + routeForm},
	{"POST /routes/{name}/delete", asAdmin, "route", ""},
	{"GET /new/rotation", asAdmin, "", ""},
	{"POST /new/rotation", asAdmin, "rotation", adding + rotationForm},
	{"GET /rotations/{name}", asAdmin, "", ""},
	{"POST /rotations/{name}", asAdmin, "rotation", editing + rotationForm},
	{"POST /rotations/{name}/delete", asAdmin, "rotation", ""},
	{"GET /rotations/{name}/overrides", asAdmin, "", ""},
	{"POST /rotations/{name}/overrides", asAdmin, "override", "version=0&member=$channels&timezone=UTC&until=$later"},
	{"POST /rotations/{name}/overrides/{id}/delete", asAdmin, "override", ""},

	{"GET /status-pages", asAnyone, "", ""},
	{"GET /new/status-page", asAdmin, "", ""},
	{"POST /new/status-page", asAdmin, "status page", adding + "title=$new"},
	{"GET /status-pages/{name}", asAdmin, "", ""},
	{"POST /status-pages/{name}", asAdmin, "status page", editing + "title=$new"},
	{"POST /status-pages/{name}/delete", asAdmin, "status page", ""},
	{"GET /status-pages/{name}/subscribers", asAdmin, "", ""},
	{"POST /status-pages/{name}/subscribers/{id}/delete", asAdmin, "subscriber", ""},
	{"GET /new/written-incident", asResponder, "", "?service=$services"},
	{"POST /new/written-incident", asResponder, "written incident", writtenForm + "&status=investigating&text=Soon"},
	{"GET /written-incidents/{id}", asResponder, "", ""},
	{"POST /written-incidents/{id}", asResponder, "written incident", writtenForm},
	{"POST /written-incidents/{id}/delete", asResponder, "written incident", ""},
	{"POST /written-incidents/{id}/updates", asResponder, "written incident", "status=identified&text=Found"},
	{"POST /written-incidents/{id}/updates/{update}", asResponder, "written incident", "text=Corrected"},

	{"GET /locations", asAdmin, "", ""},
	{"POST /locations/tokens", asAdmin, "agent token", "location=afar"},
	{"POST /locations/tokens/revoke", asAdmin, "agent token", "id=${agent-tokens}"},
	{"GET /people", asAdmin, "", ""},
	{"POST /people/invite", asAdmin, "account", "subject=$new"},
	{"POST /people/reinvite", asAdmin, "link", "subject=$accounts"},
	{"GET /people/admin", asAdmin, "", "?subject=$accounts"},
	{"POST /people/admin", asAdmin, "account", "subject=$accounts&admin=on"},
	{"GET /people/remove", asAdmin, "", "?subject=$accounts"},
	{"POST /people/remove", asAdmin, "account", "subject=$accounts"},
	{"POST /people/readmit", asAdmin, "account", "subject=$removed"},
	{"POST /people/links/revoke", asAdmin, "link", "id=$links"},
	{"GET /access", asAdmin, "", ""},
	{"GET /new/access", asAdmin, "", ""},
	{"POST /new/access", asAdmin, "access rule", adding + ruleForm},
	{"GET /access/{name}", asAdmin, "", ""},
	{"POST /access/{name}", asAdmin, "access rule", editing + ruleForm},
	{"POST /access/{name}/delete", asAdmin, "access rule", ""},
	{"GET /account", asAnyone, "", ""},
	{"POST /account/tokens", asAnyone, "token", "ttl=1d"},
	{"POST /account/tokens/revoke", asAdmin, "token", "id=$tokens"},
	{"POST /account/password", asAnyone, "account", "password=s3cr3t-8-is-long"},
}
