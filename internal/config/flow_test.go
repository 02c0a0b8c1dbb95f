package config

import "testing"

func TestAValueThatIsUsedBeforeItIsStoredIsRefusedAtItsLine(t *testing.T) {
	equal(t, "t.yaml:8: steps[0].headers.Authorization: [STORE].token is used before it is stored: add it to the store of an earlier step", faultsOf(t, `
services:
  - name: login
    url: http://127.0.0.1
    steps:
      - name: basket
        headers:
          Authorization: Bearer [STORE].token
      - {name: sign-in, store: {token: "[BODY].token"}}
`, nil))
}

func TestAFlowTakesOnlyTheDefaultsThatSuitIt(t *testing.T) {
	loaded, err := loadText(t, `
defaults: {method: HEAD, password: "${PASSWORD}", conditions: ["[STATUS] == 200", "[RESPONSE_TIME] < 5s"]}
services:
  - {name: login, url: "http://127.0.0.1", steps: [{name: home}]}
  - {name: port, url: "tcp://127.0.0.1:1"}
`, env{"PASSWORD": "p@ss"})
	if err != nil {
		t.Fatal(err)
	}
	flow, port := loaded.Services[0], loaded.Services[1]
	equal(t, []string{"[RESPONSE_TIME] < 5s"}, flow.Conditions)
	equal(t, []string{"", "p@ss", ""}, []string{flow.Method, string(flow.Password), string(port.Password)})
}
