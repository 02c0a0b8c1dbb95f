package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStoredSettingsHaveNoKeyForSigningInAndFailClosedWithoutIt(t *testing.T) {
	const key = "0123456789abcdef0123456789abcdef"
	settings, err := mustLoad(t, "auth: { jwt-secret: "+key+" }\nnetwork: { allow: [10.0.0.0/8] }\nlisten: ':81'", nil).Settings()
	if err != nil || strings.Contains(string(settings), key) {
		t.Fatalf("%s, %v", settings, err)
	}
	for text, readable := range map[string]bool{
		"auth: { jwt-secret: " + key + " }\nnetwork: {": true,
		"auth: { jwt-secret: " + key:                    false,
		"auth: { jwt-secret: '${NOT_SET_KEY}' }":        false,
	} {
		path := filepath.Join(t.TempDir(), "tocsin.yaml")
		write(t, path, text)
		salvaged, err := LoadOrSalvage(path)
		if err != nil {
			t.Fatal(err)
		}
		c, err := salvaged.FallBack(settings)
		if err != nil || !c.Blank() || c.Fault() == nil || len(c.Network.Allow) != 1 || c.Listen != ":81" {
			t.Fatalf("%q gives %+v, %v", text, c, err)
		}
		if got := string(c.Auth.JWTSecret); (got == key) != readable || len(got) < len(key) {
			t.Errorf("%q gives the key %q", text, got)
		}
	}
}
