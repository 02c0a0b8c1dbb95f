package probe

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tocsin/tocsin/internal/monitor"
	"github.com/tocsin/tocsin/internal/secret"
)

type steps = []monitor.Step

// journal is what a test's server was asked.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(parts ...string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, strings.Join(parts, " "))
}

func (j *journal) want(t *testing.T, lines ...string) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if diff := cmp.Diff(lines, j.lines); diff != "" {
		t.Errorf("the server was asked (-want +got):\n%s", diff)
	}
	j.lines = nil
}

const shopToken = "tok-93Kq7Zx1"

// serveShop has a basket behind a token and a cookie. /broken echoes both.
func serveShop(t *testing.T, asked *journal) secret.URL {
	return secret.URL(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		asked.add(r.Method, r.URL.Path)
		switch r.URL.Path {
		case "/login":
			w.Header().Set("Set-Cookie", "session=cookie-4f9a77d2")
			say(w, `{"token":"`+shopToken+`","user":7}`)
		case "/broken":
			w.Header().Set("X-Echo", r.Header.Get("Authorization"))
			http.Error(w, r.Header.Get("Authorization")+" "+r.Header.Get("Cookie"), http.StatusBadGateway)
		case "/hang":
			<-r.Context().Done()
		default:
			if r.Header.Get("Authorization") != "Bearer "+shopToken || r.Header.Get("Cookie") != "session=cookie-4f9a77d2" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			say(w, `{"owner":7}`)
		}
	}))
}

var (
	signIn  = monitor.Step{Name: "sign-in", URL: "/login", Method: "POST", Store: map[string]string{"token": "[BODY].token", "user": "[BODY].user"}, Conditions: list("[BODY] == pat(*token*)")}
	bearer  = secret.Headers{"Authorization": "Bearer [STORE].token"}
	basket  = monitor.Step{Name: "basket", URL: "/basket", Headers: bearer, Conditions: list("[STATUS] == 200", "[BODY].owner == [STORE].user")}
	signOut = monitor.Step{Name: "sign-out", URL: "/logout", Method: "POST", Headers: bearer, Always: true}
)

func statusesOf(trace monitor.Trace) (all []string) {
	for _, s := range trace.Steps {
		all = append(all, fmt.Sprint(s.Name, " ", s.Status, " ", s.HTTPStatus))
	}
	return all
}

func TestAFlowCarriesItsValuesAndCookiesFromStepToStep(t *testing.T) {
	t.Parallel()
	var asked journal
	p := compile(t, service{URL: serveShop(t, &asked), Steps: steps{signIn, basket, signOut}}, Policy{})
	if result := expectOf(t, p, monitor.Up); !result.Detail.IsZero() || result.Response != nil {
		t.Errorf("a good flow keeps %+v", result)
	}
	asked.want(t, "POST /login", "GET /basket", "POST /logout")
	_, evidence := p.Inspect(t.Context())
	if diff := cmp.Diff(list("sign-in UP 200", "basket UP 200", "sign-out UP 200"), statusesOf(evidence.Trace)); diff != "" || len(evidence.ConditionsOf("basket")) != 2 {
		t.Errorf("%s%+v", diff, evidence.Conditions)
	}
}

func TestTheFirstFailureEndsAFlowButForItsAlwaysSteps(t *testing.T) {
	t.Parallel()
	var asked journal
	shop := serveShop(t, &asked)
	result := expect(t, service{URL: shop, Steps: steps{signIn, {Name: "pay", URL: "/broken", Headers: bearer}, basket, signOut}}, monitor.Down)
	asked.want(t, "POST /login", "GET /broken", "POST /logout")
	if diff := cmp.Diff(list("sign-in UP 200", "pay DOWN 502", "basket  0", "sign-out UP 200"), statusesOf(*result.Detail.Trace)); diff != "" || result.Reason != "step pay: HTTP 502" {
		t.Error(result.Reason, diff)
	}
	kept := string(must(json.Marshal(result)))
	if strings.Contains(kept, shopToken) || strings.Contains(kept, "4f9a77d2") || result.Response.Step != "pay" || !strings.Contains(result.Response.Body, "Bearer [hidden]") {
		t.Errorf("the result is %s", kept)
	}

	lost := monitor.Step{Name: "sign-in", URL: "/login", Store: map[string]string{"token": "[BODY].jwt"}}
	result = expect(t, service{URL: shop, Steps: steps{lost, signOut}}, monitor.Down, "step sign-in: cannot store token from [BODY].jwt (missing)")
	asked.want(t, "GET /login")
	if last := result.Detail.Trace.Steps[1]; last.Reason != "[STORE].token was not stored" || strings.Contains(result.Response.Body, shopToken) {
		t.Errorf("%+v, after %+v", last, result.Response)
	}
	expect(t, service{URL: shop, Steps: steps{signIn, {Name: "sign-out", URL: "/broken", Always: true}}}, monitor.Down, "step sign-out: HTTP 502")
}

func TestAValueIsHiddenEvenWhereItWasSeenBeforeItWasStored(t *testing.T) {
	t.Parallel()
	shop := secret.URL(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) { say(w, "<b>plain words</b>") }))
	result := expect(t, service{URL: shop, Steps: steps{
		{Name: "look", Conditions: list("[BODY] == other")},
		{Name: "keep", Always: true, Store: map[string]string{"a": "regex(<b>(.*)</b>)"}},
	}}, monitor.Down, "<b>[hidden]</b>")
	if kept := string(must(json.Marshal(result))); strings.Contains(kept, "plain words") {
		t.Error(kept)
	}
}

func TestAFlowHasOneTimeoutAndItsOwnWarnings(t *testing.T) {
	t.Parallel()
	shop := serveShop(t, new(journal))
	result := expect(t, service{URL: shop, Timeout: short, Steps: steps{{Name: "wait", URL: "/hang"}, {Name: "tidy", Always: true}}}, monitor.Down, "step wait: timed out after 1s")
	if last := result.Detail.Trace.Steps[1]; last.Status != "" || last.Reason != "the time was up" {
		t.Errorf("%+v", last)
	}
	slow := monitor.Step{Name: "slow", URL: "/login", Warn: list("[STATUS] == 204")}
	expect(t, service{URL: shop, Steps: steps{slow, signIn}, Warn: list("[RESPONSE_TIME] < 0")}, monitor.Degraded, "step slow: [STATUS] (200) == 204; [RESPONSE_TIME]")
	expect(t, service{URL: shop, Steps: steps{signIn}, Conditions: list("[IP] != 127.0.0.1")}, monitor.Down, "[IP] (127.0.0.1)")
}

func TestAStoredValueIsEscapedForWhereItLands(t *testing.T) {
	t.Parallel()
	const value = `a b/../"c"&d=<e>?#\[STORE].v`
	var asked journal
	site := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			w.Header().Set("Location", "/orders/17?full=1")
			_ = json.NewEncoder(w).Encode(map[string]any{"v": value, "n": 17, "up": ".."})
			return
		}
		asked.add(r.RequestURI, r.Header.Get("Content-Type"), r.Header.Get("X-V"), string(must(io.ReadAll(r.Body))))
	})
	expect(t, service{URL: secret.URL(site), Steps: steps{
		{Name: "get", Store: map[string]string{"v": "[BODY].v", "n": "[BODY].n", "up": "[BODY].up", "next": "[HEADER].location"}},
		{Name: "url", URL: "/p/[STORE].up/[STORE].v?q=[STORE].v", Headers: secret.Headers{"X-V": "<[STORE].v>"}},
		{Name: "link", URL: "[STORE].next"},
		{Name: "json", URL: "/j", Method: "POST", Body: `{"a":"\"[STORE].v","b":[STORE].v,"n":[STORE].n}`},
		{Name: "form", URL: "/f", Method: "POST", Body: "a=[STORE].v&b=1"},
		{Name: "xml", URL: "/x", Method: "POST", Body: "<a>[STORE].v</a>"},
		{Name: "text", URL: "/t", Method: "POST", Body: "a=[STORE].v", Headers: secret.Headers{"content-type": "text/plain"}},
	}}, monitor.Up)
	inURL, inJSON := strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), string(must(json.Marshal(value)))
	asked.want(t,
		"/p/%2E%2E/"+inURL+"?q="+inURL+"  <"+value+"> ",
		"/orders/17?full=1   ",
		`/j application/json  {"a":"\"`+inJSON[1:]+`,"b":`+inJSON+`,"n":17}`,
		"/f application/x-www-form-urlencoded  a="+inURL+"&b=1",
		`/x application/xml  <a>a b/../&#34;c&#34;&amp;d=&lt;e&gt;?#\[STORE].v</a>`,
		"/t text/plain  a="+value)
}

func TestAStoredValueReachesNoOtherHost(t *testing.T) {
	t.Parallel()
	var asked journal
	other := serveHTTP(t, func(_ http.ResponseWriter, r *http.Request) {
		asked.add(r.RequestURI, r.Header.Get("Authorization")+r.Header.Get("Accept-Language")+r.Header.Get("X-Key")+string(must(io.ReadAll(r.Body))))
	})
	site := secret.URL(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, other+r.RequestURI, http.StatusTemporaryRedirect)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"token": shopToken, "link": other, "empty": "", "lines": "a\r\nX-Key: b"})
	}))
	after := func(s monitor.Step) service {
		s.Name = "next"
		first := monitor.Step{Name: "get", Store: map[string]string{"token": "[BODY].token", "link": "[BODY].link", "empty": "[BODY].empty", "lines": "[BODY].lines"}}
		return service{URL: site, Headers: secret.Headers{"X-Key": "own"}, Username: "me", Password: "secret", Steps: steps{first, s}}
	}
	expect(t, after(monitor.Step{URL: "[STORE].link"}), monitor.Down, "to another host")
	expect(t, after(monitor.Step{URL: secret.URL("/[STORE].empty/" + strings.TrimPrefix(other, "http://"))}), monitor.Down, "to another host")
	expect(t, after(monitor.Step{URL: "/away?t=[STORE].token"}), monitor.Down, "redirect was not followed")
	expect(t, after(monitor.Step{URL: "/away", Method: "POST", Body: "t=[STORE].token"}), monitor.Down, "redirect was not followed")
	expect(t, after(monitor.Step{Headers: secret.Headers{"X-V": "[STORE].lines"}}), monitor.Down, "line break")
	asked.want(t)
	expect(t, after(monitor.Step{URL: "/away", Headers: secret.Headers{"Authorization": "[STORE].token", "Accept-Language": "[STORE].token"}}), monitor.Up)
	expect(t, after(monitor.Step{URL: secret.URL(other + "/named")}), monitor.Up)
	asked.want(t, "/away ", "/named ")
}

func TestTheNetworkPolicyHoldsForEveryStep(t *testing.T) {
	t.Parallel()
	s := service{URL: "https://shop.example.test", Steps: steps{{Name: "inside", URL: secret.URL(serveHTTP(t, answerOK))}}, Meta: monitor.Meta{Restricted: true}}
	if result := expect(t, s, monitor.Down, "step inside", "network policy"); result.Detail.Trace.Address != "" {
		t.Errorf("it tells of %s", result.Detail.Trace.Address)
	}
}

func TestAFlowThatCannotWorkIsRefusedAtItsKey(t *testing.T) {
	t.Parallel()
	second := func(s monitor.Step) service {
		s.Name = "second"
		return service{Steps: steps{signIn, s}}
	}
	for want, s := range map[string]service{
		"steps[0].headers.Authorization: [STORE].token is used before it is stored": {Steps: steps{basket, signIn}},
		"steps[1].url: [STORE].id is used before":                                   second(monitor.Step{URL: "/[STORE].id", Store: map[string]string{"id": "[BODY].id"}}),
		"steps[1].body: [STORE].id is used before":                                  second(monitor.Step{Body: "[STORE].id"}),
		"steps[1].warn[1]: [STORE].id is used before":                               second(monitor.Step{Warn: list("[STATUS] == 200", "[BODY] == [STORE].id")}),
		"steps[1].url: a stored value cannot choose the host":                       second(monitor.Step{URL: "https://shop.test[STORE].token/"}),
		"steps[1].headers.Host: a stored value cannot choose":                       second(monitor.Step{Headers: secret.Headers{"Host": "[STORE].token"}}),
		"steps[1].url: it is not an http or https URL":                              second(monitor.Step{URL: "tcp://127.0.0.1:1"}),
		"steps[1].store.a: regex() needs exactly one group":                         second(monitor.Step{Store: map[string]string{"a": "regex(a)"}}),
		"steps[1].store.a b: ":                                                      second(monitor.Step{Store: map[string]string{"a b": "[BODY]"}}),
		"steps[1].name: an earlier step has this name":                              {Steps: steps{signIn, signIn}},
		"steps[0].name: a step needs a name":                                        {Steps: steps{{}}},
		"steps: a flow has at most 20 steps":                                        {Steps: make(steps, 21)},
		"steps: steps are HTTP requests":                                            {URL: "tcp://127.0.0.1:1", Steps: steps{signIn}},
		"body: a flow sends only its steps":                                         {Body: "x", Steps: steps{signIn}},
		"[STATUS] belongs in a step":                                                {Conditions: list("[STATUS] == 200"), Steps: steps{signIn}},
		"only a step of a flow has [STORE]":                                         {Conditions: list("[BODY] == [STORE].a")},
	} {
		if s.URL == "" {
			s.URL = "http://127.0.0.1"
		}
		_, err := New(&s, Policy{})
		if _, keyed := errors.AsType[Problems](err); !keyed || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
