package cli

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCheckShowsEachStepAndWithVTheEvidence(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Date"] = nil
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = w.Write([]byte("one\ntwo\x1b"))
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "tocsin.yaml")
	config := `services: [{name: shop, url: "` + server.URL + `", steps: [{name: pay, url: /broken, conditions: ["[STATUS] == 200"]}, {name: thank}]}]`
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	response := func(status string) string {
		return "    < HTTP " + status + "\n    < Content-Length: 8\n    < Content-Type: text/plain; charset=utf-8\n    | one\n    | two \n"
	}
	const flow = `DOWN      shop  1ms  step pay: [STATUS] (502) == 200
    FAIL  step pay  1ms  [STATUS] (502) == 200
          FAIL  [STATUS] == 200  502
    skip  step thank  an earlier step failed
`
	trace := "    * address " + server.Listener.Addr().String() + "\n    * connect 1ms, first byte 1ms\n"
	for arguments, want := range map[string]string{
		"shop":             flow + "\n1 down\n",
		"-v shop":          flow + trace + "    * the answer to step pay\n" + response("502") + "\n1 down\n",
		"-v " + server.URL: trace + response("200") + "\n1 up\n",
	} {
		var stdout, stderr strings.Builder
		Main(t.Context(), append([]string{"check", "--config", path}, strings.Fields(arguments)...), nil, &stdout, &stderr)
		if got := regexp.MustCompile(`[\d.]+ms`).ReplaceAllString(stdout.String(), "1ms"); !strings.HasSuffix(got, want) {
			t.Errorf("check %s printed\n%s%s\nwant it to end in\n%s", arguments, got, &stderr, want)
		}
	}
}
