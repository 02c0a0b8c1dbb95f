package web_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/agent/protocol"
	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/store/storetest"
	"github.com/tocsin/tocsin/internal/testkit"
)

// underHost sends each request to its own loopback address, with another name as its Host.
type underHost string

func (host underHost) RoundTrip(r *http.Request) (*http.Response, error) {
	named := r.Clone(r.Context())
	named.Host = string(host)
	return http.DefaultTransport.RoundTrip(named)
}

// on returns a stranger who reaches the instance under a host's name.
func (s *site) on(host string) *reader {
	return &reader{site: &site{t: s.t, url: s.direct}, client: &http.Client{Transport: underHost(host)}}
}

// soon waits for a public route to say something, since its answers are kept for a moment.
func (r *reader) soon(route, text string) answer {
	r.t.Helper()
	var a answer
	testkit.Eventually(r.t, route+" says "+text, func() bool {
		a = r.get(route)
		return strings.Contains(a.text, text)
	})
	return a
}

func pngOf(side int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, side, 40))
	draw.Draw(picture, picture.Bounds(), image.NewUniform(color.RGBA{R: 47, G: 85, B: 200, A: 255}), image.Point{}, draw.Src)
	var file bytes.Buffer
	must(0, png.Encode(&file, picture))
	return file.Bytes()
}

func TestTwoPagesOnTwoDomainsShowNothingOfEachOtherAndNothingElseAnswersThere(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, database string) {
		logo := filepath.Join(t.TempDir(), "logo.png")
		must(0, os.WriteFile(logo, pngOf(40), 0o600))
		s := startOn(t, database, fmt.Sprintf(`
metrics: {public: true}
status-pages: {acme: {title: acme page, match: {groups: [acme group]}, domain: acme.example, logo: %q}}`, logo), true)
		s.api("POST /status-pages", object{"name": "zeta", "title": "zeta page", "match": object{"groups": []string{"zeta group"}}, "domain": "zeta.example"})
		s.api("POST /services", object{"name": "job", "heartbeat": object{"token": "a-token-of-some-length"}})
		for i, name := range []string{"acme", "zeta"} {
			s.add(monitor.Service{Name: name, Title: name + " shop", Group: name + " group", Public: true, Aliases: []string{"key_" + name, fmt.Sprint("kuma:", i)}})
			s.record(name, monitor.Down, "refused", 3)
			s.api("POST "+s.incident(name)+"/notes", object{"text": name + " note", "public": true})
			s.api("POST /maintenance", object{"title": name + " window", "public": true, "services": []string{name}, "start": time.Now().Add(time.Hour), "duration": "1h"})
			s.api("POST /written-incidents", object{"title": name + " post", "impact": "minor", "services": []string{name}, "text": name + " text"})
			s.api("POST /written-incidents", object{"title": name + " notice", "impact": "none", "pages": []string{name}, "text": name + " text"})
		}
		s.api("POST /written-incidents", object{"title": "both", "impact": "minor", "services": []string{"acme", "zeta"}, "text": "shared"})

		for i, names := range [][2]string{{"acme", "zeta"}, {"zeta", "acme"}} {
			own, other := names[0], names[1]
			domain := s.on(strings.ToUpper(own) + ".example.:443")
			for root, r := range map[string]*reader{"": domain, "/status/" + own: s.stranger()} {
				for _, route := range []string{"/", "/feed.atom", "/api/v2/summary.json"} {
					r.soon(root+route, "both").says(own+" page", own+" shop", own+" note", own+" window", own+" post", own+" notice").hides(other)
				}
				r.get(root+"/api/v2/status.json").says(`"url":"http://`+own+`.example"`, `"indicator":"critical"`).hides(other)
				for route, keys := range map[string][3]any{
					"/badge/%v/status.svg": {own, other, "nothing"}, "/api/v1/endpoints/key_%v/health/badge.svg": {own, other, "nothing"}, "/api/badge/%v/status": {i, 1 - i, 99},
				} {
					ask := func(key any) string { return r.get(root + fmt.Sprintf(route, key)).text }
					if !strings.Contains(strings.ToLower(ask(keys[0])), ">down<") || ask(keys[1]) != ask(keys[2]) {
						t.Errorf("%s%s of %s gives %s, and for the other page's service %s", root, route, own, ask(keys[0]), ask(keys[1]))
					}
				}
				for _, route := range []string{cmp.Or(root, "/"), root + "/"} {
					shown := r.get(route)
					for _, link := range []string{`rel="stylesheet" href="(.+?)"`, `rel="alternate".*?href="(.+?)"`} {
						r.get(strings.TrimPrefix(must(shown.Request.URL.Parse(shown.find(link))).String(), r.url)).is(http.StatusOK)
					}
				}
			}
			for _, request := range []string{
				"GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.json", "GET /api/v1/health/status", "POST /api/v1/monitoring/services",
				"GET /signin", "POST /signin", "GET /status-pages", "GET /status", "GET /status/" + other, "GET /status/feed.atom",
				"GET /ping/a-token-of-some-length", "GET /api/push/a-token-of-some-length", "POST " + protocol.HelloPath, "GET " + subPath + "/healthz",
			} {
				method, route, _ := strings.Cut(request, " ")
				ask := func(r *reader, header ...string) answer {
					return r.send(method, route, "", append(header, "Authorization", "Bearer "+s.token)...)
				}
				if ask(s.on("elsewhere.example")).StatusCode == http.StatusNotFound {
					t.Errorf("%s is no route on any host", request)
				}
				ask(domain).is(http.StatusNotFound)
				ask(s.on("elsewhere.example"), "X-Forwarded-Host", own+".example").is(http.StatusNotFound)
			}
			domain.send(http.MethodGet, "/", "", "X-Forwarded-Host", other+".example").hides(other)
		}
		if a := s.on("acme.example").get("/logo"); a.text != string(pngOf(40)) || a.Header.Get("Content-Type") != "image/png" {
			t.Errorf("the logo is %v", a.Header)
		}
		s.on("zeta.example").get("/logo").is(http.StatusNotFound)
		s.stranger().get("/status/nothing").is(http.StatusNotFound)
		s.stranger().get("/status").says("acme post", "zeta post").hides("acme notice", "zeta notice")
	})
}

func TestAPageIsRefusedWithTheKeyThatIsWrong(t *testing.T) {
	t.Parallel()
	s := start(t, "channels: {hook: {webhook: 'http://127.0.0.1:1/'}}\nstatus-pages: {acme: {domain: acme.example}}")
	svg := []byte(`<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`)
	for _, c := range []struct {
		key   string
		value any
		says  string
	}{
		{"domain", "acme.example", "same domain"}, {"domain", "https://a.example/", "name alone"}, {"domain", "a.example:8443", "name alone"},
		{"domain", "127.0.0.1", "name alone"}, {"domain", "localhost", "name alone"}, {"domain", "Bücher.example", "xn--bcher-kva.example"},
		{"logo", monitor.LogoOf("image/svg+xml", svg), "PNG, JPEG or GIF"}, {"logo", monitor.LogoOf("image/png", svg), "PNG, JPEG or GIF"},
		{"logo", monitor.LogoOf("text/html", pngOf(1)), "image/png"}, {"logo", monitor.LogoOf("image/png", pngOf(5000)), "4096 pixels"},
		{"logo", monitor.LogoOf("image/png", append(pngOf(1), make([]byte, 256<<10)...)), "256 KiB"}, {"logo", "logo.png", "data:image/png"},
		{"subscribe", object{"mail": "hook"}, "not an smtp channel"}, {"subscribe", object{"mail": "nothing"}, "no channel"},
		{"title", "a\r\nBcc: b", "line break"}, {"description", strings.Repeat("a", 2001), "2000 characters"},
	} {
		body := string(must(json.Marshal(object{"name": "new", c.key: c.value})))
		s.stranger().send(http.MethodPost, "/api/v1/monitoring/status-pages", body, "Authorization", "Bearer "+s.token).is(http.StatusBadRequest).says(c.key, c.says)
	}
}

func TestTheEditorRefusesALogoThatIsNoImageAndTheHostInUse(t *testing.T) {
	t.Parallel()
	admin := start(t, "").signIn("admin")
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	admin.check(errors.Join(parts.WriteField("csrf", admin.csrf), parts.WriteField("version", "0"), parts.WriteField("name", "acme")))
	must(io.WriteString(must(parts.CreateFormFile("logo", "logo.png")), "<svg><script>x()</script></svg>"))
	admin.check(parts.Close())
	admin.send(http.MethodPost, "/new/status-page", body.String(), "Content-Type", parts.FormDataContentType()).is(http.StatusBadRequest).says("a logo is a PNG, JPEG or GIF")
	admin.post("/new/status-page", "version", "0", "name", "acme", "domain", "127.0.0.1").is(http.StatusBadRequest).says("you are using this host")
}

func TestMaintenanceThatIsExtendedWhileItRunsIsNotOver(t *testing.T) {
	t.Parallel()
	s := start(t, "")
	s.add(monitor.Service{Name: "shop", Public: true})
	window := object{"name": "disks", "title": "New disks", "public": true, "start": time.Now()}
	for i, request := range []string{"POST /maintenance", "PUT /maintenance/disks", "PUT /maintenance/disks"} {
		window["duration"] = fmt.Sprint(i+1, "h")
		s.api(request, window)
	}
	r := s.stranger()
	r.get("/status/feed.atom").says("is in progress").hides("is over")
	s.api("DELETE /maintenance/disks", nil)
	if feed := r.soon("/status/feed.atom", "is over").text; strings.Count(feed, "<entry>") != 1 {
		t.Errorf("the feed is %s", feed)
	}
}
