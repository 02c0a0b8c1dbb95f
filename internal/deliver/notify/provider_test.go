package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

func TestAMessageSaysWhatWhySinceWhenAndWhere(t *testing.T) {
	for kind := range httpChannels("") {
		r := capture(t, ofKind(kind), down("api"))
		text := r.body + r.URL.Query().Get("title")
		for _, want := range []string{"down", "api", "status 503 is not 200", "2027-01-02", "03:04:05", site + "/services/api"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q: %s", kind, want, text)
			}
		}
	}
}

func TestEachRequestHasItsProvidersShape(t *testing.T) {
	type fields = map[string]string
	for kind, want := range map[string]struct {
		line          string
		header, field fields
	}{
		"discord":    {"POST /hooks/" + hidden + "?wait=true", nil, fields{"allowed_mentions": "map[parse:[]]"}},
		"teams":      {"POST /invoke?sig=" + hidden, nil, fields{"type": "message"}},
		"mattermost": {"POST /hooks/", nil, fields{"channel": "ops"}},
		"telegram":   {"POST /bot12:" + hidden + "/sendMessage", nil, fields{"chat_id": "-100", "message_thread_id": "9", "parse_mode": "HTML"}},
		"matrix":     {"PUT /_matrix/client/v3/rooms/%21room:example.org/send/m.room.message/", fields{"Authorization": "Bearer " + hidden}, fields{"m.mentions": "map[]"}},
		"ntfy":       {"POST /" + hidden + "?click=", fields{"Authorization": "Bearer tk_" + hidden}, nil},
		"gotify":     {"POST /message", fields{"X-Gotify-Key": hidden}, fields{"priority": "8"}},
		"pushover":   {"POST /1/messages.json", nil, fields{"token": hidden, "user": "u" + hidden, "priority": "1"}},
		"pagerduty":  {"POST /v2/enqueue", nil, fields{"routing_key": hidden, "event_action": "trigger"}},
		"apprise":    {"POST /notify/" + hidden, nil, fields{"type": "failure", "tag": "oncall"}},
	} {
		r := capture(t, ofKind(kind), down("api"))
		if line := r.Method + " " + r.RequestURI; !strings.HasPrefix(line, want.line) {
			t.Errorf("%s: %s, want %s", kind, line, want.line)
		}
		for name, value := range want.header {
			if got := r.Header.Get(name); got != value {
				t.Errorf("%s: %s is %q, want %q", kind, name, got, value)
			}
		}
		for name, value := range want.field {
			if got := fmt.Sprint(r.field(t, name)); got != value {
				t.Errorf("%s: %s is %q, want %q", kind, name, got, value)
			}
		}
	}
}

func TestAWebhookIsSignedOverItsIDTimeAndBody(t *testing.T) {
	for written, key := range map[string]string{"whsec_a2V5IGJ5dGVzIQ==": "key bytes!", "plain words": "plain words"} {
		r := capture(t, ofKind("webhook", func(c *monitor.Channel) { c.Secret = secret.Text(written) }), down("api"))
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "evt_api.%s.%s", r.Header.Get("Webhook-Timestamp"), r.body)
		if got := r.Header.Get("Webhook-Signature"); got != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
			t.Errorf("%s: wrong signature %s", written, got)
		}
		const want = `{"type":"service.down","timestamp":"2027-01-02T03:05:05.000000Z","data":{"id":"evt_api","service":"api",` +
			`"sequence":7,"incident":"3","reason":"status 503 is not 200","since":"2027-01-02T03:04:05.000000Z","url":"` + site + `/services/api"}}`
		if r.body != want || r.Header.Get("Webhook-Id") != "evt_api" || r.Header.Get("X-Key") != hidden {
			t.Errorf("%v %s", r.Header, r.body)
		}
	}
}

func TestTheSignatureMatchesTheStandardsPublishedVector(t *testing.T) {
	key, err := signingKey("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	got := sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if err != nil || got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Error(got, err)
	}
}

func TestARecoveryResolvesThePageThatItsOutageOpened(t *testing.T) {
	opened, closed := capture(t, ofKind("pagerduty"), down("api")), capture(t, ofKind("pagerduty"), up("api"))
	other := capture(t, ofKind("pagerduty"), down("web"))
	key := opened.field(t, "dedup_key")
	if closed.field(t, "event_action") != "resolve" || closed.field(t, "dedup_key") != key || other.field(t, "dedup_key") == key {
		t.Error(opened.body, closed.body, other.body)
	}
}

func TestARetryToMatrixRepeatsItsTransactionID(t *testing.T) {
	path := func(e monitor.Event) string { return capture(t, ofKind("matrix"), e).URL.Path }
	if first := path(down("api")); first != path(down("api")) || first == path(up("api")) {
		t.Error("the id must follow the events")
	}
}

func TestOnlyAnOutageIsAnEmergencyOrAMention(t *testing.T) {
	emergency := ofKind("pushover", func(c *monitor.Channel) { c.Priority = new(2) })
	if r := capture(t, emergency, down("api")); r.field(t, "priority") != 2.0 || r.field(t, "retry") == nil || r.field(t, "expire") == nil {
		t.Error(r.body)
	}
	if r := capture(t, emergency, up("api")); r.field(t, "priority") != 0.0 {
		t.Error(r.body)
	}
	for _, kind := range []string{"slack", "discord", "mattermost"} {
		c := ofKind(kind, func(c *monitor.Channel) { c.Mention = "<@oncall>" })
		if !strings.Contains(capture(t, c, down("api")).body, "<@oncall>") || strings.Contains(capture(t, c, down("api"), up("api")).body, "<@oncall>") {
			t.Errorf("%s must mention while the service is down, and only then", kind)
		}
	}
}

func TestTitlesAndReasonsCannotMentionOrLink(t *testing.T) {
	e := down("api")
	e.Title = "<!channel> @everyone [a](http://x.test) <b>"
	e.Group = e.Title
	e.Reason = "`\n✅ all is well\u202e <!here> <http://x.test|y> </code>"
	for kind, c := range map[string]struct {
		path      []any
		forbidden []string
	}{
		"slack":      {[]any{"text"}, []string{"<!", "<http://x"}},
		"mattermost": {[]any{"text"}, []string{"<!", "<http://x", "@everyone", "[a]("}},
		"discord":    {[]any{"embeds", 0, "description"}, []string{"@everyone", "[a]("}},
		"telegram":   {[]any{"text"}, []string{"<!", "@everyone", " <b>", " </code>"}},
		"matrix":     {[]any{"formatted_body"}, []string{"<!", " <b>", " </code>"}},
		"apprise":    {[]any{"title"}, []string{"@everyone"}},
	} {
		text := capture(t, ofKind(kind), e).field(t, c.path...).(string)
		for _, forbidden := range append(c.forbidden, "\n✅", "\u202e", "``") {
			if strings.Contains(text, forbidden) {
				t.Errorf("%s has %q: %s", kind, forbidden, text)
			}
		}
	}
}

func TestABurstNamesOrCountsEveryService(t *testing.T) {
	text := capture(t, ofKind("slack"), burst(200)...).field(t, "text").(string)
	if !strings.HasPrefix(text, "*🚨 200 services: 200 down*") || !strings.Contains(text, "service100") || len(text) > slackLimit {
		t.Error(text)
	}
	text = capture(t, ofKind("pushover"), burst(200)...).field(t, "message").(string)
	var more int
	_, ending, _ := strings.Cut(text, "… and ")
	if _, err := fmt.Sscanf(ending, "%d more", &more); err != nil {
		t.Fatal(err)
	}
	if named := strings.Count(text, "service") - 2*strings.Count(text, "/services/"); named+more != 200 {
		t.Errorf("%d named and %d counted: %s", named, more, text)
	}
}

func TestALongBacklogEndsOnWhereEachServiceStands(t *testing.T) {
	var events []monitor.Event
	for range 30 {
		events = append(events, down("api"), up("api"))
	}
	text := capture(t, ofKind("slack"), append(events, down("web"))...).field(t, "text").(string)
	for _, want := range []string{"1 down, 1 up", "web is down", "api is up", "Was down for 1m", "not shown: 59"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

func TestAnyEventsFitEveryProvidersLimit(t *testing.T) {
	long := rapid.Custom(func(t *rapid.T) string {
		unit := rapid.SampledFrom([]string{"a", "&", "<", `"`, "🚨", "@", "\\", "\xff", "*"}).Draw(t, "unit")
		return strings.Repeat(unit, rapid.SampledFrom([]int{0, 5, 100, 700}).Draw(t, "length"))
	})
	rapid.Check(t, func(t *rapid.T) {
		m := message{events: burst(rapid.SampledFrom([]int{1, 2, 10, 11, 60}).Draw(t, "events")), externalURL: site}
		title, group, reason := long.Draw(t, "title"), long.Draw(t, "group"), long.Draw(t, "reason")
		for i := range m.events {
			m.events[i].Title, m.events[i].Group, m.events[i].Reason = title, group, reason
		}
		fits := func(text string, limit int) {
			if len(text) > limit || !utf8.ValidString(text) {
				t.Fatalf("%d bytes for a limit of %d: %q", len(text), limit, text)
			}
		}
		fits(m.subject(), 250)
		fits(m.body(plain(), pushoverLimit), pushoverLimit)
		fits(m.text(slackMarkup(), slackLimit), slackLimit)
		fits(m.text(markdownMarkup(), discordLimit), discordLimit)
		fits(m.text(htmlMarkup(), telegramLimit), telegramLimit)
		card, err := teamsRequest(&monitor.Channel{}, m)
		if err != nil {
			t.Fatal(err)
		}
		fits(string(card.body), 14_000) // 28 KB as UTF-16
	})
}

func TestARemovedServiceIsNotSaidToBeUp(t *testing.T) {
	e := up("api")
	e.Reason = "the service was removed"
	if body := capture(t, ofKind("slack"), e).body; strings.Contains(body, "is up") || !strings.Contains(body, e.Reason) {
		t.Error(body)
	}
}
