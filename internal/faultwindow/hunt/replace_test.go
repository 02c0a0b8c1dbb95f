package hunt

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

func TestACredentialIsReplacedHoweverItsClientEscapedIt(t *testing.T) {
	for sent, want := range map[string]string{
		`{"password": "caf\u00e9&<\"x"}`:   `{"password": "${P}"}`,
		`{"password": "café\u0026\/x"}`:    `{"password": "${P}"}`,
		`{"password":"password","n":"a"}`:  `{"password":"${P}","n":"a"}`,
		`user=a&password=a/b%3d%3D+c%26`:   `user=a&password=${P}`,
		`password=password&old=passwords1`: `password=${P}&old=passwords1`,
	} {
		r := expfile.Request{Path: "/", Body: sent, Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
		value := credentialsIn(r)[0].value
		if got := replace(r, value, "${P}").Body; got != want || !strings.Contains(textOf(r), value) {
			t.Errorf("%s became %s, want %s", sent, got, want)
		}
	}
}

func TestASecretIsHiddenHoweverAnAppEscapedIt(t *testing.T) {
	hide := expfile.Secrets{"P": `it's "é" & a/b`}.Hider()
	for _, shown := range []string{
		`it's "é" & a/b`, `it''s "é" & a/b`, `it's \"\u00e9\" \u0026 a\/b`, `it%27s+%22%C3%A9%22%20%26+a/b`, `it&#39;s &quot;é&quot; &amp; a/b`,
	} {
		if got := hide("(" + shown + ")"); got != "(${P})" {
			t.Errorf("%s became %s", shown, got)
		}
	}
}
