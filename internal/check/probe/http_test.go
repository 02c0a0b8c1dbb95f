package probe

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/andybalholm/brotli"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// eachPath runs a test on the direct path, and through a Transport, fresh and kept.
func eachPath(t *testing.T, test func(*testing.T, service)) {
	t.Parallel()
	for name, s := range map[string]service{"direct": {}, "transport": {Method: "POST", Body: "x"}, "keep-alive": {KeepAlive: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func TestAny2xxIsUpByDefault(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		for code, status := range map[int]monitor.Status{200: monitor.Up, 204: monitor.Up, 304: monitor.Down, 404: monitor.Down, 503: monitor.Down} {
			s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusEarlyHints)
				w.WriteHeader(code)
			}))
			if result := expect(t, s, status); status == monitor.Down && result.Reason != fmt.Sprint("HTTP ", code) {
				t.Errorf("reason = %q", result.Reason)
			}
		}
	})
}

func TestEveryConditionIsReportedAndAWarningDegrades(t *testing.T) {
	t.Parallel()
	s := service{Name: "api", Conditions: list(`[BODY].s["a.b"] == ok`, "[IP] == 127.0.0.1"), Warn: list("[HEADER].x-lag < 5")}
	s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Lag", "9")
		say(w, `{"s":{"a.b":"ok"}}`)
	}))
	result, seen := compile(t, s, Policy{}).Check(t.Context())
	want := []monitor.Observation{
		{Condition: `[BODY].s["a.b"] == ok`, Value: "ok", Passed: true},
		{Condition: "[IP] == 127.0.0.1", Value: "127.0.0.1", Passed: true},
		{Condition: "[HEADER].x-lag < 5", Value: "9", Warning: true},
	}
	if diff := cmp.Diff(want, seen) + cmp.Diff(want, result.Detail.Conditions); diff != "" {
		t.Error(diff)
	}
	if result.Service != "api" || result.Status != monitor.Degraded || result.Reason != "[HEADER].x-lag (9) < 5" || result.Duration <= 0 {
		t.Errorf("result = %+v", result)
	}
}

func TestRequestIsSentExactlyAsWritten(t *testing.T) {
	t.Parallel()
	const body, hash = `query($id: ID) { a }`, `$2a$10$abc pa$word`
	got := make(chan string, 1)
	url := serveHTTP(t, func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		got <- strings.Join([]string{r.Method, r.Host, r.RequestURI, r.Header.Get("X-Key"), r.UserAgent(), user, password, string(must(io.ReadAll(r.Body)))}, "|")
	})
	expect(t, service{
		URL: secret.URL(strings.Replace(url, "://", "://me:p%40ss@", 1) + "/a%2Fb?q=$x y"), Method: "put", Body: body,
		Headers: map[string]string{"x-key": hash + "\n", "host": "virtual.test", "user-agent": "mine"},
	}, monitor.Up)
	if got, want := <-got, "PUT|virtual.test|/a%2Fb?q=$x%20y|"+hash+"|mine|me|p@ss|"+body; got != want {
		t.Errorf("the target got %s, want %s", got, want)
	}
}

func TestEndlessBodyIsReadOnlyIfAConditionNeedsIt(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			sayForEver(w, "x")
		}))
		expect(t, s, monitor.Up)
		s.Conditions = list("[BODY] == pat(x*)")
		expect(t, s, monitor.Down, "larger than the limit of 4 MiB")
	})
}

func TestStalledBodyDelaysOnlyTheConditionsThatReadIt(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			if r.URL.Path == "/" {
				http.Redirect(w, r, "/next", http.StatusFound)
			}
			say(w, "ok")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}))
		expect(t, s, monitor.Up)
		s.Conditions, s.Timeout = list("[BODY] == ok"), short
		expect(t, s, monitor.Down, "timed out after 1s")
	})
}

func TestEndlessHeadersStopAtTheLimit(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		for _, endless := range []string{"X-A: " + strings.Repeat("a", 1000) + "\r\n", "\r\nHTTP/1.1 100 Continue\r\n"} {
			s.URL = secret.URL("http://" + listen(t, func(conn net.Conn) {
				_, _ = conn.Read(make([]byte, 1024))
				say(conn, "HTTP/1.1 100 Continue\r\n")
				sayForEver(conn, endless)
			}))
			expect(t, s, monitor.Down, "headers")
		}
	})
}

func TestConditionsSeeTheBodyDecompressedButNoBomb(t *testing.T) {
	t.Parallel()
	for encoding, pack := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return must(gzip.NewWriterLevel(w, gzip.BestSpeed)) },
		"deflate": func(w io.Writer) io.WriteCloser { return must(zlib.NewWriterLevel(w, zlib.BestSpeed)) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, brotli.BestSpeed) },
		"zstd": func(w io.Writer) io.WriteCloser {
			return must(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)))
		},
	} {
		url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", encoding)
			if r.URL.Path == "/corrupt" {
				say(w, "this is not compressed at all")
				return
			}
			packer := pack(w)
			defer packer.Close()
			if say(packer, "ok"); r.URL.Path == "/bomb" {
				say(packer, strings.Repeat(" ", maxBody))
			}
		})
		s := service{URL: secret.URL(url), Headers: map[string]string{"Accept-Encoding": encoding}, Conditions: list("[BODY] == ok")}
		expect(t, s, monitor.Up)
		if encoding == "gzip" || encoding == "zstd" { // All share the limit, and these are the quickest to pack.
			s.URL = secret.URL(url + "/bomb")
			expect(t, s, monitor.Down, "limit of 4 MiB")
		}
		s.URL = secret.URL(url + "/corrupt")
		expect(t, s, monitor.Down, "cannot decompress")
	}
}

func TestBodyIsReadInItsDeclaredCharset(t *testing.T) {
	t.Parallel()
	url := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=ISO-8859-1")
		say(w, "Gr\xf6\xdfe")
	})
	expect(t, service{URL: secret.URL(url), Conditions: list("[BODY] == Größe")}, monitor.Up)
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	echo := func(w http.ResponseWriter, r *http.Request) {
		say(w, fmt.Sprintf("%s|%s|key=%t|auth=%t|%s", r.Method, must(io.ReadAll(r.Body)), r.Header["X-Key"] != nil, r.Header["Authorization"] != nil, r.Header.Get("Accept")))
	}
	elsewhere, dead := serveHTTP(t, echo), closedPort(t)
	url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		to, ok := map[string]string{"/loop": "/loop", "/here": "/echo", "/keep": "/echo", "/away": elsewhere, "/file": "file:///x", "/dead": "http://" + dead}[r.URL.Path]
		switch {
		case !ok:
			echo(w, r)
		case r.URL.Path == "/keep":
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		default:
			http.Redirect(w, r, to, http.StatusFound)
		}
	})
	for path, want := range map[string]string{"/here": "GET||key=true|auth=true|a/b", "/keep": "POST|x|key=true|auth=true|a/b", "/away": "GET||key=false|auth=false|a/b"} {
		expect(t, service{
			URL: secret.URL(strings.Replace(url, "://", "://me:pw@", 1) + path), Method: "POST", Body: "x",
			Headers: map[string]string{"X-Key": "k", "Accept": "a/b"}, Conditions: list(`[BODY] == "` + want + `"`),
		}, monitor.Up)
	}
	expect(t, service{URL: secret.URL(url + "/loop")}, monitor.Down, "too many redirects")
	expect(t, service{URL: secret.URL(url + "/file")}, monitor.Down, "not an http or https URL")
	expect(t, service{URL: secret.URL(url + "/dead")}, monitor.Down, "after a redirect to "+dead, "connection refused")
	expect(t, service{URL: secret.URL(url + "/loop"), FollowRedirects: new(false), Conditions: list("[STATUS] == 302")}, monitor.Up)
}

func TestConnectionIsFreshUnlessKeptAlive(t *testing.T) {
	t.Parallel()
	for keepAlive, want := range map[bool]int{false: maxConnectionUses + 1, true: 2} {
		var connections atomic.Int32
		address := listen(t, func(conn net.Conn) {
			connections.Add(1)
			for buffer := make([]byte, 1024); ; say(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") {
				if _, err := conn.Read(buffer); err != nil {
					return
				}
			}
		})
		p := compile(t, service{URL: secret.URL("http://" + address), KeepAlive: keepAlive, Conditions: list("[IP] == 127.0.0.1")}, Policy{})
		for range maxConnectionUses + 1 {
			expectOf(t, p, monitor.Up)
		}
		if got := int(connections.Load()); got != want {
			t.Errorf("with keep-alive %t there were %d connections, want %d", keepAlive, got, want)
		}
	}
}

func TestReasonsAreShortCleanTextWithoutSecrets(t *testing.T) {
	t.Parallel()
	mirror := listen(t, func(conn net.Conn) {
		request := make([]byte, 1024)
		n, _ := conn.Read(request)
		echo := strings.NewReplacer("\r\n", "", " ", "").Replace(string(request[:n]))
		if strings.Contains(echo, "/garbage") {
			say(conn, echo+"\r\n\r\n")
		} else {
			say(conn, "HTTP/1.0 200 OK\r\n\r\n\x00\xff\x1b[2J"+echo+strings.Repeat("é", 5000))
		}
	})
	for _, address := range []string{mirror, mirror + "/garbage", closedPort(t)} {
		result := expect(t, service{
			URL: secret.URL("http://me:SECRET-1@" + address + "?key=SECRET-2"), Headers: map[string]string{"X-Key": "Bearer SECRET-3"},
			Conditions: list("[BODY] == a", "[BODY] == b", "[BODY] == c", "[BODY] == d", "[BODY] == e", "[BODY] == f"),
		}, monitor.Down)
		text := result.Reason + result.Detail.Conditions[0].Value
		if strings.Contains(text, "SECRET") || strings.Contains(text, "bWU6U0VDUkVU") || strings.ContainsAny(text, "\x00\x1b\n") || !utf8.ValidString(text) {
			t.Errorf("unfit to store: %q", text)
		}
		if len(result.Reason) > maxReason || len(result.Detail.Conditions[0].Value) > maxValue {
			t.Errorf("too long: %q", text)
		}
	}
}

func TestAnEchoOfTheBodyOrOfAKeyAsTheUserIsHidden(t *testing.T) {
	t.Parallel()
	const key, body = "ak7Hq2Zx9Lm4Pw8Rt5", `{"pin":"horsebattery"}`
	mirror := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(key + " sent " + body)) })
	result := expect(t, service{URL: secret.URL(mirror), Method: "POST", Body: body, Username: key, Password: "X", Conditions: list("[BODY] == ok")}, monitor.Down)
	if saw := result.Detail.Conditions[0].Value; !strings.Contains(saw, "[hidden] sent [hidden]") {
		t.Errorf("it saw %s", saw)
	}
}

func TestOAuth2TokenIsBoughtOnceAndAgainWhenRefused(t *testing.T) {
	t.Parallel()
	var issued, accepted atomic.Int32
	issuer := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if _, secret, _ := r.BasicAuth(); secret != "right" || r.FormValue("scope") != "a b" {
			w.WriteHeader(http.StatusUnauthorized)
			say(w, `{"error":"invalid_client","error_description":"SECRET"}`)
			return
		}
		say(w, fmt.Sprintf(`{"access_token":"token-%d","expires_in":3600}`, issued.Add(1)))
	})
	s := service{OAuth2: &monitor.OAuth2{TokenURL: secret.URL(issuer), ClientID: "me", ClientSecret: "right", Scopes: list("a", "b")}}
	s.URL = secret.URL(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer token-", accepted.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	p := compile(t, s, Policy{})
	accepted.Store(1)
	expectOf(t, p, monitor.Up)
	expectOf(t, p, monitor.Up)
	accepted.Store(2)
	expectOf(t, p, monitor.Down, "401")
	expectOf(t, p, monitor.Up)

	s.OAuth2 = &monitor.OAuth2{TokenURL: secret.URL(issuer + "?key=SECRET"), ClientID: "me", ClientSecret: "wrong"}
	if result := expect(t, s, monitor.Down, "OAuth2 token", "401 invalid_client"); strings.Contains(result.Reason, "SECRET") {
		t.Errorf("reason = %q", result.Reason)
	}
}

func TestAByteOrderMarkIsNoPartOfTheBody(t *testing.T) {
	t.Parallel()
	for _, body := range []string{"\ufeff[1]", "\xff\xfe[\x001\x00]\x00"} {
		url := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { say(w, body) })
		expect(t, service{URL: secret.URL(url), Conditions: list("[BODY][0] == 1")}, monitor.Up)
	}
}
