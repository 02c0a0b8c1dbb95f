package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

// manualConfigs returns, by place, the example and each YAML block of the manual
// that starts with one of the config's top-level keys.
func manualConfigs(t *testing.T) map[string]string {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	readmes, err := filepath.Glob("../../*.md")
	if err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```")
	topKey := regexp.MustCompile(`(?m)^([a-z][\w-]*):`)
	configs := map[string]string{"examples/tocsin.yaml": read(t, "../../examples/tocsin.yaml")}
	for _, page := range append(pages, readmes...) {
		text := read(t, page)
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			config := text[at[2]:at[3]]
			key := topKey.FindStringSubmatch(config)
			if key == nil || strings.Contains(page, "faultwindow") {
				continue
			}
			if _, ours := yamlKeys(reflect.TypeFor[Config]())[key[1]]; ours || strings.HasPrefix(key[1], "x-") {
				configs[fmt.Sprintf("%s:%d", filepath.Base(page), 1+strings.Count(text[:at[0]], "\n"))] = config
			}
		}
	}
	if len(configs) < 3 {
		t.Fatalf("found only %d configs in the manual", len(configs))
	}
	return configs
}

func TestEveryConfigInTheManualIsValid(t *testing.T) {
	schema := compileSchema(t)
	for place, text := range manualConfigs(t) {
		t.Run(place, func(t *testing.T) {
			var document yaml.Node
			if err := yaml.Load([]byte(text), &document); err != nil {
				t.Fatal(err)
			}
			_, err := loadText(t, text, nil)
			if faults, ok := errors.AsType[Faults](err); ok {
				// The reader supplies the variables and the certificates.
				_, others := faults.SplitUnset()
				for _, fault := range others {
					if !strings.HasPrefix(fault.Message, "neither PEM text nor a file") {
						t.Errorf("line %d of the block: %s", fault.Line, fault.Problem)
					}
				}
			} else if err != nil {
				t.Error(err)
			}
			if err := schema.Validate(asJSON(t, text)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTheExampleNeedsNoVariableAndReachesOnlyLoopback(t *testing.T) {
	text := read(t, "../../examples/tocsin.yaml")
	mustLoad(t, text, nil)
	for _, host := range regexp.MustCompile(`://([^:/]+)`).FindAllStringSubmatch(text, -1) {
		if host[1] != "127.0.0.1" {
			t.Errorf("the example names %s", host[1])
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	schema := compileSchema(t)
	for _, text := range []string{
		"servises: []",
		"services: [{url: 'tcp://127.0.0.1:1'}]",
		"services: [{name: Upper}]",
		"services: [{name: a, interval: 30}]",
		"services: [{name: a, public: maybe}]",
		"services: [{name: a, alert: {after-failure: 1}}]",
		"channels: {ops: {telegram: token}}",
		"channels: {ops: {slack: a, discord: b}}",
		"maintenance: [{duration: 1h}]",
	} {
		if schema.Validate(asJSON(t, text)) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
	if err := schema.Validate(asJSON(t, everyKey)); err != nil {
		t.Error(err)
	}
}

func compileSchema(t *testing.T) *jsonschema.Schema {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func asJSON(t *testing.T, text string) any {
	var value any
	if err := yaml.Load([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	value, err = jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	if err != nil {
		t.Fatal(err)
	}
	return value
}
