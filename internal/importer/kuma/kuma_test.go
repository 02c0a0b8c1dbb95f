package kuma

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tocsin/tocsin/internal/check/condition"
	"github.com/tocsin/tocsin/internal/importer/importertest"
	"github.com/tocsin/tocsin/internal/monitor"
)

// database returns a kuma.db that is still open, as Kuma's own is.
func database(t *testing.T, versions ...string) (string, *sql.DB) {
	path := filepath.Join(t.TempDir(), "kuma.db")
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	for _, version := range versions {
		script, err := os.ReadFile("testdata/" + version + ".sql")
		must(t, err)
		_, err = db.ExecContext(t.Context(), string(script))
		must(t, err)
	}
	return path, db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) (*Source, importertest.Output) {
	t.Helper()
	source, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, source.Close()) })
	return source, importertest.Print(t, source.Draft)
}

func backup(t *testing.T, monitors []row, notifications ...row) importertest.Output {
	t.Helper()
	text, err := json.Marshal(row{"version": "1.23.16", "monitorList": monitors, "notificationList": notifications})
	must(t, err)
	_, out := open(t, importertest.File(t, "backup.json", "\ufeff"+string(text)))
	return out
}

func TestADatabaseIsConvertedWhileKumaRuns(t *testing.T) {
	path, _ := database(t, "version1")
	_, out := open(t, path)
	loaded, once := out.Load(), monitor.Alert{AfterFailures: 1, AfterSuccesses: 1}
	importertest.Equal(t, []*monitor.Service{
		{
			Name: "front-page", Title: "Front page", Group: "Shop", URL: "https://example.org/", Interval: seconds(30), Timeout: seconds(4.5),
			Method: "POST", Body: `{"q":"${id} $x"}`, FollowRedirects: new(false), Proxy: "socks5://me:p%2Fw@127.0.0.1:1080",
			Headers:    map[string]string{"Content-Type": "application/json", "Authorization": "Basic bWU6cGEkJA==", "X-Key": "pa$word", "X-N": "1", "Accept": kumaAccepts, "User-Agent": "Uptime-Kuma/1"},
			Conditions: []string{"[STATUS] >= 200", "[STATUS] <= 299", `compact([BODY]) == pat(*Sale \(50% \*off\*\)*)`},
			Warn:       []string{"[CERTIFICATE_EXPIRATION] > 30d"}, Public: true, Aliases: []string{"kuma:2"},
			Alert: monitor.Alert{Channels: []string{"team-chat", "mail"}, AfterFailures: 3, AfterSuccesses: 1, RemindEvery: seconds(300), Degraded: true},
		},
		{
			Name: loaded.Services[1].Name, Title: "数据库", URL: "tcp://[::1]:5432", Interval: seconds(60), Timeout: seconds(48),
			Conditions: []string{"[CONNECTED] == false"}, Alert: once, Paused: true, Aliases: []string{"kuma:3"},
		},
		{Name: "backup", Title: "Backup", Heartbeat: &monitor.Heartbeat{Every: seconds(86400), Grace: seconds(61), Token: "aB3dE5gH7j"}, Aliases: []string{"kuma:4"}},
		{
			Name: "mail", Title: "Mail", Group: "Services", URL: "dns://127.0.0.1:53/example.org?type=MX", Interval: seconds(60), Timeout: seconds(48),
			Alert: once, Public: true, Aliases: []string{"kuma:5"},
		},
		{
			Name: "orders", Title: "Orders", URL: "postgres://me:p$w@127.0.0.1/shop?sslmode=require", Body: "SELECT 2",
			Interval: seconds(60), Timeout: seconds(48), Alert: once, Aliases: []string{"kuma:6"},
		},
	}, loaded.Services)
	importertest.Equal(t, []*monitor.Channel{
		{Name: "team-chat", Slack: "https://example.org/s", Mention: "<!channel>"},
		{Name: "mail", SMTP: "smtps://me%40example.org@example.org:465", Secret: " ${p}/w", From: `"Kuma" <me@example.org>`, To: "a@example.org, b@example.org"},
	}, loaded.Channels)
	for _, window := range loaded.Maintenance {
		window.Name = ""
	}
	importertest.Equal(t, []*monitor.Window{
		{Title: "Updates", Services: []string{"front-page"}, Cron: "30 2 * * 0,3", Timezone: "Europe/Berlin", Duration: seconds(3600)},
		{Title: "Move", Services: []string{"backup"}, Start: time.Date(2027, 7, 1, 1, 45, 0, 0, time.UTC), Timezone: "Asia/Tokyo", Duration: seconds(4500)},
	}, loaded.Maintenance)
	importertest.Equal(t, "Shop status 180 false", fmt.Sprint(loaded.StatusPage.Title, " ", loaded.Retention.Days, loaded.Retention.Enabled))

	out.Says(`"Minecraft"`, "LEFT OUT", "gamedig")
	out.Says(`"Shop"`, "a group is not checked")
	out.Says(`"SMS"`, "NO ALERT", "twilio")
	out.Says(`"Front page"`, "NO ALERT")
	out.Says(`"Front page"`, "retry interval")
	out.Says(`"Front page"`, "tags")
	out.Says(`"Team chat"`, "slackusername")
	out.Says(`"Orders"`, "connect_timeout")
	out.Says(`"Until further notice"`, "not carried over")
	out.Says(`"Every third day"`, "not carried over")
	if text := out.Report + out.YAML; strings.Contains(text, "hunter2") || strings.Contains(text, "telegram") {
		t.Errorf("something that is not in use came along:\n%s", text)
	}
}

func TestAStoppedKumasFolderIsLeftAsItWas(t *testing.T) {
	path, db := database(t, "version1", "version2")
	must(t, db.Close())
	_, out := open(t, filepath.Dir(path))
	importertest.Equal(t, "[BODY] == pat(*.example.org.)", out.Load().Services[3].Conditions[2])
	files, err := filepath.Glob(path + "*")
	must(t, err)
	importertest.Equal(t, []string{path}, files)
}

func TestChecksKeepTheirTimeStatusAndReason(t *testing.T) {
	path, db := database(t, "version1")
	source, _ := open(t, path)
	var got []string
	for check, err := range source.Checks(t.Context()) {
		must(t, err)
		got = append(got, fmt.Sprintln(check.Service, check.CheckedAt.Format(time.RFC3339Nano), check.Status, check.Duration.Milliseconds() == 42, check.Reason))
	}
	importertest.Equal(t, []string{
		"front-page 2026-03-02T10:00:00.123Z UP true \n",
		"front-page 2026-03-02T10:00:30Z DOWN false timeout of 4500ms exceeded\n",
		"front-page 2026-03-02T10:00:50.5Z DOWN false connect ECONNREFUSED\n",
		"front-page 2026-03-02T10:01:20Z UNKNOWN false not checked during maintenance\n",
	}, got)

	_, err := db.ExecContext(t.Context(), "UPDATE heartbeat SET time = 'soon' WHERE id = 2")
	must(t, err)
	for _, err = range source.Checks(t.Context()) { //nolint:revive // Only the last error matters.
	}
	importertest.Equal(t, `heartbeat 2: "soon" is not a time`, fmt.Sprint(err))
}

func TestABackupIsConverted(t *testing.T) {
	out := backup(t, []row{
		{"id": 1, "name": "API", "type": "http", "url": "https://example.org", "active": 1, "interval": 20, "ignoreTls": true,
			"timeout": 16000, "accepted_statuscodes": []string{"200", "401"}, "notificationIDList": row{"4": true, "5": false}, "tags": []row{{"name": "a"}}},
		{"id": 2, "name": "API", "type": "push", "active": false, "interval": 60, "pushToken": "abc", "notificationIDList": row{}},
	}, row{"id": 4, "name": "Phone", "config": `{"type":"telegram","telegramBotToken":"1:a","telegramChatID":-1001234567890}`})
	loaded := out.Load()
	importertest.Equal(t, []*monitor.Service{
		{
			Name: "api", Title: "API", URL: "https://example.org", Interval: seconds(20), Timeout: seconds(16), TLS: &monitor.TLS{Insecure: true},
			Headers:    map[string]string{"Accept": kumaAccepts, "User-Agent": "Uptime-Kuma/1.23.16"},
			Conditions: []string{"[STATUS] == any(200, 401)"}, Aliases: []string{"kuma:1"},
			Alert: monitor.Alert{Channels: []string{"phone"}, AfterFailures: 1, AfterSuccesses: 1},
		},
		{Name: "api-2", Title: "API", Heartbeat: &monitor.Heartbeat{Every: seconds(60), Grace: seconds(1), Token: "abc"}, Paused: true, Aliases: []string{"kuma:2"}},
	}, loaded.Services)
	importertest.Equal(t, []*monitor.Channel{{Name: "phone", Telegram: "1:a", To: "-1001234567890"}}, loaded.Channels)
	out.Says("no history")
	out.Says(`"API" (1)`, "tags")
}

func TestEachProviderBecomesItsChannel(t *testing.T) {
	const u = "https://example.org"
	for settings, want := range map[string]monitor.Channel{
		`"discord","discordWebhookUrl":"U","discordChannelType":"postToThread","threadId":"9"`: {Discord: u + "?thread_id=9"},
		`"teams","webhookUrl":"U"`: {Teams: u},
		`"mattermost","mattermostWebhookUrl":"U","mattermostchannel":"ops"`:                                          {Mattermost: u, To: "ops"},
		`"gotify","gotifyserverurl":"U","gotifyapplicationToken":"t","gotifyPriority":0`:                             {Gotify: u, Token: "t", Priority: new(0)},
		`"PagerDuty","pagerdutyIntegrationKey":"k","pagerdutyIntegrationUrl":"U/v2/enqueue"`:                         {PagerDuty: "k", APIURL: u},
		`"pushover","pushoverapptoken":"t","pushoveruserkey":"u","pushoverpriority":"-1"`:                            {Pushover: "t", To: "u", Priority: new(-1)},
		`"matrix","homeserverUrl":"U","accessToken":"t","internalRoomId":"!r:example.org"`:                           {Matrix: u, Token: "t", To: "!r:example.org"},
		`"ntfy","ntfyserverurl":"U/","ntfytopic":"a","ntfyAuthenticationMethod":"accessToken","ntfyaccesstoken":"t"`: {Ntfy: u + "/a", Token: "t", Priority: new(5)},
		`"ntfy","ntfyserverurl":"U","ntfytopic":"a","ntfyPriority":2`:                                                {Ntfy: u + "/a", Priority: new(3)},
		`"ntfy","ntfyserverurl":"U","ntfytopic":"a","ntfyPriority":4,"ntfyPriorityDown":2`:                           {Ntfy: u + "/a", Priority: new(2)},
		`"mattermost","mattermostWebhookUrl":"U","mattermostchannel":"Town-Square"`:                                  {Mattermost: u, To: "town-square"},
		`"discord","discordWebhookUrl":"U","discordChannelType":"createNewForumPost","postName":"Alerts"`:            {Discord: u, ThreadName: "Alerts"},
		`"ntfy","ntfyserverurl":"U","ntfytopic":"a","ntfyAuthenticationMethod":"usernamePassword","ntfyusername":"me","ntfypassword":"p/w"`: {
			Ntfy: "https://me:p%2Fw@example.org/a", Priority: new(5),
		},
		`"webhook","webhookURL":"U","webhookContentType":"json","webhookAdditionalHeaders":"{\"A\":\"b\"}"`:    {Webhook: u, Headers: map[string]string{"A": "b"}},
		`"webhook","webhookURL":"U","webhookContentType":"custom","webhookCustomBody":"{{ name }}: {{msg}}"`:   {HTTP: u, Body: "{{.Title}}: {{.Message}}"},
		`"webhook","webhookURL":"U","webhookContentType":"custom","webhookCustomBody":"{% if a %}{% endif %}"`: {Webhook: u},
		`"GoogleChat","googleChatWebhookURL":"U"`:                                                              {HTTP: u, Body: `{"text": "{{.Message}}"}`, Headers: map[string]string{"Content-Type": "application/json"}},
	} {
		want.Name = "n"
		text := `{"type":` + strings.ReplaceAll(settings, `:"U`, `:"`+u) + "}"
		importertest.Equal(t, []*monitor.Channel{&want}, backup(t, []row{}, row{"id": 1, "name": "n", "config": text}).Load().Channels)
	}
}

// compile returns a test of an answer by the conditions that an HTTP monitor with these fields gets.
func compile(t *testing.T, fields row) func(status int, body string) bool {
	fields["id"], fields["name"], fields["url"] = 1, "a", "http://127.0.0.1"
	var conditions []*condition.Condition
	for _, text := range backup(t, []row{fields}).Load().Services[0].Conditions {
		parsed, err := condition.Parse(text)
		must(t, err)
		conditions = append(conditions, parsed)
	}
	return func(status int, body string) bool {
		return !slices.ContainsFunc(conditions, func(c *condition.Condition) bool {
			_, passed := c.Evaluate(&condition.Facts{Answered: true, Status: status, Body: body})
			return !passed
		})
	}
}

func TestTheSameStatusCodesAreAccepted(t *testing.T) {
	choices := [][2]int{{100, 199}, {200, 299}, {300, 399}, {400, 499}, {500, 599}, {200, 200}, {301, 301}, {401, 401}, {418, 418}, {503, 503}, {999, 999}}
	// An answer can only change at the edge of a choice, or of the tens around it.
	var codes []int
	for _, span := range choices {
		for _, step := range []int{0, 1, 2, 9, 10, 50} {
			codes = append(codes, max(span[0]-step, 100), min(span[1]+step, 999))
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		ranges := rapid.SliceOfN(rapid.SampledFrom(choices), 1, 4).Draw(r, "ranges")
		var texts []string
		for _, span := range ranges {
			texts = append(texts, strings.TrimPrefix(fmt.Sprintf("%d-%d", span[0], span[1]), fmt.Sprint(span[1], "-")))
		}
		passes := compile(t, row{"type": "http", "accepted_statuscodes": texts})
		for _, code := range codes {
			if want := slices.ContainsFunc(ranges, func(span [2]int) bool { return span[0] <= code && code <= span[1] }); passes(code, "") != want {
				r.Fatalf("%d should give %t", code, want)
			}
		}
	})
}

func TestAKeywordIsFoundAsPlainText(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "*", "?", "[", "]", "(", ")", `\`, `"`, "'", " == ", " && ", "${", "/", "é"}), 1, 3),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(r *rapid.T) {
		keyword, other, inverted := text.Draw(r, "keyword"), "<"+text.Draw(r, "other")+">", rapid.Bool().Draw(r, "inverted")
		passes := compile(t, row{"type": "keyword", "keyword": keyword, "invertKeyword": inverted})
		for _, body := range []string{"<\n" + keyword + ">", other} {
			if want := strings.Contains(body, keyword) != inverted; passes(200, body) != want {
				r.Fatalf("%q should give %t", body, want)
			}
		}
	})
}

func TestAPlainJSONQueryKeepsItsMeaning(t *testing.T) {
	const body = `{"a": {"b-c": "x \"y\"", "n": 5}, "list": [{"ok": true}]}`
	for _, c := range [][4]string{
		{"a.n", "", "5", "6"}, {"$.a.n", ">", "4", "5"}, {"list[0].ok", "==", "true", "false"},
		{"a.`b-c`", "==", `x "y"`, "x"}, {"a.`b-c`", "contains", `"y`, "*"}, {"$count(list)", "==", "1", "2"},
	} {
		for expected, want := range map[string]bool{c[2]: true, c[3]: false} {
			passes := compile(t, row{"type": "json-query", "jsonPath": c[0], "jsonPathOperator": c[1], "expectedValue": expected})
			if passes(200, body) != want {
				t.Errorf("%s %s %s should give %t", c[0], c[1], expected, want)
			}
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	other, db := database(t)
	_, err := db.ExecContext(t.Context(), "CREATE TABLE other (a)")
	must(t, err)
	for path, want := range map[string]string{
		other:       "no monitor table",
		t.TempDir(): "not MariaDB",
		importertest.File(t, "b.json", "{\n\"monitorList\": [{},]}"):      "b.json:2: neither",
		importertest.File(t, "b.json", `{"endpoints": []}`):               "monitorList",
		importertest.File(t, "kuma.db", "SQLite format 3\x00, cut short"): "kuma.db: reading",
	} {
		if _, err := Open(t.Context(), path); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
