package kuma

import (
	"fmt"
	"testing"
)

func TestRedisMySQLAndMQTTKeepTheirLoginsAndExpectations(t *testing.T) {
	const replica = `[{"type": "expression", "variable": "result", "operator": "not_equals", "value": "OFF", "andOr": "and"}]`
	for want, monitor := range map[string]row{
		`rediss://:pw@cache:6380/2 : "" [] false`: {"type": "redis", "databaseConnectionString": "rediss://:pw@cache:6380/2"},
		`mysql://ann@db/shop?ssl-mode=DISABLED :p@ss "SELECT @@read_only" [[BODY] != pat(OFF)] false`: {
			"type": "mysql", "databaseConnectionString": "mysql://ann:old@db/shop", "radiusPassword": "p@ss", "databaseQuery": "SELECT @@read_only", "conditions": replica,
		},
		`mysql://ann:pw@db?ssl-mode=REQUIRED : "" [] true`: {
			"type": "mysql", "databaseConnectionString": `mysql://ann:pw@db?ssl={"rejectUnauthorized":false}`, "conditions": `[{"type": "group"}]`,
		},
		`mqtt://broker:1883/plant/%23 ann:p#w "" [[BODY] == pat(*ok\?*)] false`: {
			"type": "mqtt", "hostname": "broker", "port": 1883, "mqttTopic": "plant/#", "mqttUsername": "ann", "mqttPassword": "p#w", "mqttSuccessMessage": "ok?",
		},
		`mqtts://broker:8883//pump : "" [[BODY].state == on] false`: {
			"type": "mqtt", "hostname": "mqtts://broker", "port": 8883, "mqttTopic": "/pump", "mqttCheckType": "json-query", "jsonPath": "state", "jsonPathOperator": "!=", "expectedValue": "on",
		},
		`docker://web : "" [] true`: {"type": "docker", "docker_container": "web", "docker_host": 1},
	} {
		monitor["id"], monitor["name"], monitor["interval"] = 1, "it", 60
		out := backup(t, []row{monitor})
		services := out.Load().Services
		if len(services) != 1 {
			t.Fatal(out.Report)
		}
		s := services[0]
		if got := fmt.Sprintf("%s %s:%s %q %s %t", string(s.URL), s.Username, string(s.Password), s.Body, s.Conditions, s.Paused); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAContainerIsLookedForAtItsDockerHost(t *testing.T) {
	path, db := database(t)
	_, err := db.ExecContext(t.Context(), `
		CREATE TABLE docker_host AS SELECT 1 id, '/run/podman.sock' docker_daemon UNION SELECT 2, 'http://proxy:2375';
		CREATE TABLE monitor AS SELECT id, 'c' || id name, 'docker' type, 60 interval, 'web_1' docker_container, id docker_host FROM docker_host`)
	must(t, err)
	_, out := open(t, path)
	services := out.Load().Services
	if len(services) != 2 || services[0].URL != "docker://web_1?socket=/run/podman.sock" || services[1].URL != "docker://web_1?socket=tcp://proxy:2375" || services[0].Paused {
		t.Error(out.YAML, out.Report)
	}
}
