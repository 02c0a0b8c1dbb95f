package probe

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icholy/digest"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

// serveRaw answers each request with the bytes that reply returns, and hangs up.
func serveRaw(t *testing.T, reply func(*http.Request) string) string {
	return listen(t, func(conn net.Conn) {
		if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			say(conn, reply(request))
		}
	})
}

func TestAnUntidyHeaderFailsNoCheck(t *testing.T) {
	const chunks = "\r\n\r\n2\r\nok\r\n0\r\n\r\n"
	eachPath(t, func(t *testing.T, s service) {
		s.Conditions = list("[BODY] == ok", "[HEADER].x-state == fine")
		for _, rest := range []string{
			"X-Note: a\x00b\x7f\r\n\r\nok", "Took(ms): 3\r\n\tmore\r\n\r\nok", "no colon here\r\n: nameless\n\nok", "Größe: 1\r\n\r\nok",
			"Content-Length : 2\r\nContent-Length: 2, 2\r\n\r\nok, and no more", "Content-Length: many\r\n\r\nok", "Content-Length: 1\r\nContent-Length: 2\r\n\r\nok",
			"Transfer-Encoding: identity\r\n\r\nok", "Transfer-Encoding: chunked\r\nTransfer-Encoding: Chunked\r\nContent-Length: 99" + chunks,
			"Transfer-Encoding: chunked\r\nTrailer: Content-Length" + chunks,
		} {
			s.URL = secret.URL("http://" + serveRaw(t, func(*http.Request) string { return "HTTP/1.1 200 OK\r\nX-State:\r\n fine\r\n" + rest }))
			if expect(t, s, monitor.Up); t.Failed() {
				t.Fatalf("with %q", rest)
			}
		}
		for _, broken := range []string{"SSH-2.0-other\r\n", "HTTP/1.1 200 OK\r\nX-Sta", "HTTP/1.1 fine\r\n\r\nok"} {
			s.URL = secret.URL("http://" + serveRaw(t, func(*http.Request) string { return broken }))
			expect(t, s, monitor.Down)
		}
	})
}

func TestEachResponseOnAKeptConnectionIsMended(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	const body = "HTTP/1.1 200 OK\r\nno colon\r\n\r\n"
	address := listen(t, func(conn net.Conn) {
		connections.Add(1)
		for requests := bufio.NewReader(conn); ; {
			if _, err := http.ReadRequest(requests); err != nil {
				return
			}
			for _, c := range fmt.Sprintf("HTTP/1.1 200 OK\r\nA(b): c\r\nContent-Length: %d\r\n\r\n", len(body)) {
				say(conn, string(c))
			}
			say(conn, body)
		}
	})
	p := compile(t, service{URL: secret.URL("http://" + address), KeepAlive: true, Conditions: list("[BODY] == pat(*no colon)")}, Policy{})
	for range 3 {
		expectOf(t, p, monitor.Up)
	}
	if connections.Load() != 1 {
		t.Errorf("there were %d connections", connections.Load())
	}
}

func TestCookiesLastForOneCheckAndStayWithTheirSite(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		const session = `visit={"a":"ö\b"}`
		elsewhere := strings.Replace(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) { say(w, "got "+r.Header.Get("Cookie")) }), "127.0.0.1", "localhost", 1)
		url := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			switch cookie := r.Header.Get("Cookie"); {
			case r.Header.Get("Accept") != "*/*":
				w.WriteHeader(http.StatusForbidden)
			case r.URL.Path == "/" && cookie == "own=1; visit=old":
				w.Header().Set("Set-Cookie", session+"; Path=/; HttpOnly")
				http.Redirect(w, r, "/home", http.StatusFound)
			case r.URL.Path == "/home" && cookie == "own=1; "+session:
				http.Redirect(w, r, elsewhere, http.StatusFound)
			default:
				say(w, r.URL.Path+" with "+cookie)
			}
		})
		s.URL, s.Headers, s.Conditions = secret.URL(url), secret.Headers{"Cookie": "own=1; visit=old"}, list("[BODY] == got")
		p := compile(t, s, Policy{})
		expectOf(t, p, monitor.Up)
		expectOf(t, p, monitor.Up)
	})
}

func TestADigestChallengeIsAnsweredForTheServicesUserOnly(t *testing.T) {
	eachPath(t, func(t *testing.T, s service) {
		const password = "p@ss/w%rd #?"
		var basic atomic.Int32
		guarded := func(w http.ResponseWriter, r *http.Request) {
			hash := func(parts ...string) string {
				return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, ":"))))
			}
			if _, _, isBasic := r.BasicAuth(); isBasic {
				basic.Add(1)
			}
			c, err := digest.ParseCredentials(r.Header.Get("Authorization"))
			if err != nil || c.Response != hash(hash("me", "camera", password), "n", "00000001", c.Cnonce, "auth", hash(r.Method, r.RequestURI)) {
				w.Header().Set("WWW-Authenticate", `Digest realm="camera", nonce="n", qop="auth", algorithm=SHA-256`)
				w.WriteHeader(http.StatusUnauthorized)
			} else if string(must(io.ReadAll(r.Body))) != s.Body {
				w.WriteHeader(http.StatusBadRequest)
			}
		}
		url := serveHTTP(t, guarded)
		s.URL, s.Username, s.Password = secret.URL(url+"/a?b=c"), "me", password
		p := compile(t, s, Policy{})
		expectOf(t, p, monitor.Up)
		expectOf(t, p, monitor.Up)
		if basic.Load() != 1 {
			t.Errorf("Basic was offered %d times", basic.Load())
		}
		wrong, away := s, s
		wrong.Password, away.URL = "wrong", secret.URL(serveHTTP(t, http.RedirectHandler(url, http.StatusTemporaryRedirect).ServeHTTP))
		expect(t, wrong, monitor.Down, "HTTP 401")
		expect(t, away, monitor.Down, "HTTP 401")
	})
}

func TestALoginInTheURLComesBeforeTheKeys(t *testing.T) {
	t.Parallel()
	host := strings.TrimPrefix(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		say(w, user+":"+password)
	}), "http://")
	for login, want := range map[string]string{"": "key:a@b", "url@": "url:a@b", "url:own@": "url:own"} {
		expect(t, service{URL: secret.URL("http://" + login + host), Username: "key", Password: "a@b", Conditions: list("[BODY] == " + want)}, monitor.Up)
	}
}

func TestABodyIsDecodedByWhatItSaysOfItself(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contentType, charset, text string }{
		{"text/html", "euc-kr", `<meta charset="euc-kr">정상`},
		{"text/html", "koi8-r", `<meta http-equiv="content-type" content="text/html; charset=koi8-r">Норма`},
		{"application/xml", "iso-8859-7", `<?xml version='1.0' encoding='ISO-8859-7'?><a>Εντάξει</a>`},
		{"text/html; charset=windows-1250", "windows-1250", `<meta charset="utf-8">Příliš`},
		{"text/plain", "windows-1252", "Café"},
		{"application/json", "utf-8", strings.Repeat(" ", 2000) + `"Größe"`},
	} {
		url := serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			say(w, must(must(htmlindex.Get(c.charset)).NewEncoder().String(c.text)))
		})
		expect(t, service{URL: secret.URL(url), Conditions: list("[BODY] == pat(" + strings.TrimSpace(c.text) + ")")}, monitor.Up)
	}
}

func TestCompressionAsServersGetItWrong(t *testing.T) {
	t.Parallel()
	var bare, padded bytes.Buffer
	for _, w := range []io.WriteCloser{must(flate.NewWriter(&bare, flate.BestSpeed)), gzip.NewWriter(&padded)} {
		say(w, "ok")
		_ = w.Close()
	}
	for encoding, body := range map[string]string{"deflate": bare.String(), "gzip": padded.String() + "\r\n\x00\x00 and padding", "none": "ok"} {
		address := serveRaw(t, func(*http.Request) string {
			return "HTTP/1.1 200 OK\r\nContent-Encoding: " + encoding + "\r\n\r\n" + body
		})
		expect(t, service{URL: secret.URL("http://" + address), Conditions: list("[BODY] == ok")}, monitor.Up)
	}
}

func TestALocationIsReadAsABrowserReadsIt(t *testing.T) {
	t.Parallel()
	address := serveRaw(t, func(r *http.Request) string {
		if hops := strings.Count(r.RequestURI, "x"); r.URL.Path == "/" && hops < 15 {
			return "HTTP/1.1 302 Found\r\nLocation: /?x" + r.URL.RawQuery + "\r\n\r\n"
		} else if r.URL.Path == "/" {
			return "HTTP/1.1 302 Found\r\nLocation: /100% off/a%20b?q=größe 1#top%\r\n\r\n"
		}
		return "HTTP/1.1 200 OK\r\n\r\n" + r.RequestURI
	})
	expect(t, service{URL: secret.URL("http://" + address), Conditions: list("[BODY] == /100%25%20off/a%20b?q=gr%C3%B6%C3%9Fe%201")}, monitor.Up)
}

func TestAProxyIsAskedForTheURLsHostWhateverTheHostHeader(t *testing.T) {
	t.Parallel()
	backend := closedPort(t)
	proxy := listen(t, func(conn net.Conn) {
		lines := bufio.NewReader(conn)
		first, _ := lines.ReadString('\n')
		second, _ := lines.ReadString('\n')
		say(conn, "HTTP/1.1 200 OK\r\n\r\n"+strings.TrimSpace(first)+", "+second)
		_ = conn.(*boundConn).Conn.(*net.TCPConn).CloseWrite()
		stayOpen(conn)
	})
	expect(t, service{
		URL: secret.URL("http://" + backend + "/a%2Fb?c=d"), Proxy: secret.URL("http://" + proxy), Headers: secret.Headers{"Host": "shop.test"},
		Conditions: list(`[BODY] == "GET http://` + backend + `/a%2Fb?c=d HTTP/1.1, Host: shop.test"`),
	}, monitor.Up)
}

func TestTheAddressFamilyCanBePinned(t *testing.T) {
	t.Parallel()
	port := portOf(serveHTTP(t, answerOK))
	resolver := secret.URL(serveDNS(t, "both.test. A 127.0.0.1", "both.test. AAAA ::1", "old.test. A 127.0.0.1"))
	expect(t, service{URL: secret.URL("http://both.test." + port), Resolver: resolver, IP: 4, Conditions: list("[IP] == 127.0.0.1")}, monitor.Up)
	expect(t, service{URL: secret.URL("http://old.test." + port), Resolver: resolver, IP: 6}, monitor.Down, "the host has no IPv6 address")
	expect(t, service{URL: secret.URL("tcp://127.0.0.1" + port), IP: 6}, monitor.Down, "the host has no IPv6 address")
	expect(t, service{URL: secret.URL("http://app.localhost" + port), Resolver: resolver, IP: 4}, monitor.Up)
	if _, err := New(&service{URL: "http://127.0.0.1", IP: 5}, Policy{}); err == nil || !strings.Contains(err.Error(), "ip: the address family is 4 or 6") {
		t.Errorf("got %v", err)
	}
}
