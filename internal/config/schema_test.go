package config

import (
	"encoding/json"
	"flag"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

//go:generate go test -run TestSchemaIsCurrent -update

var update = flag.Bool("update", false, "write the JSON Schema again")

const schemaPath = "../../docs/tocsin.schema.json"

func TestSchemaIsCurrent(t *testing.T) {
	want := generateSchema(t)
	if *update {
		write(t, schemaPath, want)
	}
	if got := read(t, schemaPath); got != want {
		t.Errorf("%s is out of date: run go generate ./internal/config", schemaPath)
	}
}

type object = map[string]any

// generator takes the keys and their types from the code, and their descriptions
// from the reference's tables. A key that only one of them has fails the test.
type generator struct {
	t *testing.T
	// meanings is keyed by a table's heading and a key.
	meanings map[[2]string]string
}

func generateSchema(t *testing.T) string {
	g := generator{t, meanings(t)}
	root := g.object("Top-level keys", "", reflect.TypeFor[Config]())
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "Tocsin config"
	root["patternProperties"] = object{"^x-": true}
	var kinds []object
	for _, kind := range monitor.ChannelKinds() {
		kinds = append(kinds, object{"required": append([]string{kind.Key}, kind.Required...)})
	}
	channel := g.object("Channel keys", "", reflect.TypeFor[monitor.Channel]())
	channel["oneOf"] = kinds
	window := g.object("Maintenance keys", "", reflect.TypeFor[monitor.Window]())
	window["required"] = []string{"duration"}
	window["oneOf"] = []object{{"required": []string{"cron"}}, {"required": []string{"start"}}}
	const variable = `\$\{`
	root["definitions"] = object{
		"service":  g.object("Service keys", "", reflect.TypeFor[monitor.Service]()),
		"channel":  channel,
		"window":   window,
		"route":    requiring(g.object("Route keys", "", reflect.TypeFor[monitor.Route]()), "name", "steps"),
		"rotation": requiring(g.object("Rotation keys", "", reflect.TypeFor[monitor.Rotation]()), "members", "start", "shift"),
		"rule":     requiring(g.object("Access keys", "", reflect.TypeFor[monitor.AccessRule]()), "role"),
		"page":     g.object("Status page keys", "", reflect.TypeFor[monitor.StatusPage]()),
		"text":     object{"type": []string{"string", "number", "boolean", "null"}},
		"name":     object{"type": []string{"string", "integer"}, "pattern": monitor.NamePattern + "|" + variable},
		"flag":     object{"type": []string{"boolean", "string", "null"}, "pattern": `^([Yy]es|[Nn]o|[Oo]n|[Oo]ff|true|false)$|` + variable},
		"number":   object{"type": []string{"integer", "string", "null"}, "pattern": `^-?\d+$|` + variable},
		"duration": object{"type": []string{"string", "integer", "null"}, "minimum": 0, "maximum": 0, "pattern": `^([\d.]+(ns|us|µs|ms|s|m|h|d))+$|^0$|` + variable},
	}
	for key := range g.meanings {
		t.Errorf("docs/config.md lists %q under %q, but the code has no such key", key[1], key[0])
	}
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text) + "\n"
}

func requiring(o object, keys ...string) object {
	o["required"] = keys
	return o
}

func (g generator) object(table, prefix string, t reflect.Type) object {
	properties := object{}
	for key, i := range yamlKeys(t) {
		property := g.value(table, prefix+key, t.Field(i).Type)
		meaning, documented := g.meanings[[2]string{table, prefix + key}]
		if !documented {
			g.t.Errorf("docs/config.md has no row for %q under %q", prefix+key, table)
		}
		delete(g.meanings, [2]string{table, prefix + key})
		// Draft 7 ignores whatever stands beside a $ref.
		if property["$ref"] != nil {
			property = object{"allOf": []object{property}}
		}
		property["description"] = meaning
		properties[key] = property
	}
	return object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
}

func (g generator) value(table, key string, t reflect.Type) object {
	ref := func(name string) object { return object{"$ref": "#/definitions/" + name} }
	mapping := []string{"object", "null"}
	named := func(name string) object {
		return object{"type": mapping, "propertyNames": object{"pattern": monitor.NamePattern}, "additionalProperties": ref(name)}
	}
	switch t {
	case reflect.TypeFor[monitor.Service]():
		return ref("service")
	case reflect.TypeFor[*monitor.Service]():
		return object{"allOf": []object{ref("service")}, "required": []string{"name"}}
	case reflect.TypeFor[*monitor.Window]():
		return ref("window")
	case reflect.TypeFor[*monitor.Route]():
		return ref("route")
	case reflect.TypeFor[[]*monitor.Channel]():
		return named("channel")
	case reflect.TypeFor[[]*monitor.Rotation]():
		return named("rotation")
	case reflect.TypeFor[map[string]monitor.Service]():
		return named("service")
	case reflect.TypeFor[*monitor.AccessRule]():
		return ref("rule")
	case reflect.TypeFor[[]*monitor.StatusPage]():
		return named("page")
	case reflect.TypeFor[monitor.Percent]():
		return ref("text")
	case reflect.TypeFor[monitor.Duration]():
		return ref("duration")
	case reflect.TypeFor[time.Time](), reflect.TypeFor[netip.Prefix]():
		return object{"type": "string"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.value(table, key, t.Elem())
	case reflect.Struct:
		return g.object(table, key+".", t)
	case reflect.Slice:
		return object{"type": []string{"array", "null"}, "items": g.value(table, key, t.Elem())}
	case reflect.Map:
		return object{"type": mapping, "additionalProperties": ref("text")}
	case reflect.Bool:
		return ref("flag")
	case reflect.Int, reflect.Int64:
		return ref("number")
	case reflect.String:
		switch key {
		case "name":
			return ref("name")
		case "heartbeat.token":
			return object{"anyOf": []object{ref("text"), {"type": "array", "items": ref("text")}}}
		}
		return ref("text")
	}
	g.t.Fatalf("%s: neither the schema nor the decoder knows the type %s", key, t)
	return nil
}

func meanings(t *testing.T) map[[2]string]string {
	row := regexp.MustCompile("^\\| `([a-z0-9.-]+)` \\|(?:.*\\|)? (.*) \\|$")
	link := regexp.MustCompile(`\[([^\]]+)\]\(([^)]+)\)`)
	found := map[[2]string]string{}
	heading := ""
	for _, line := range strings.Split(read(t, "../../docs/config.md"), "\n") {
		if title, ok := strings.CutPrefix(line, "## "); ok {
			heading = title
		} else if m := row.FindStringSubmatch(line); m != nil && strings.HasSuffix(heading, " keys") {
			found[[2]string{heading, m[1]}] = link.ReplaceAllString(m[2], "docs/$2")
		}
	}
	return found
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}
