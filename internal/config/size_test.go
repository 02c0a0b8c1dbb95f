package config

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tocsin/tocsin/internal/monitor"
)

// excesses calls try with the value at v made too large in each way that its type allows.
func excesses(t *testing.T, key string, v reflect.Value, try func(key, how string)) {
	original := reflect.ValueOf(v.Interface())
	defer v.Set(original)
	const many = 20_000
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
	case kind == reflect.String:
		v.SetString(strings.Repeat("a", 2<<20))
		try(key, "a long text")
	case v.CanInt():
		v.SetInt(math.MaxInt64)
		try(key, "a large number")
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(20_000, 1, 1, 0, 0, 0, 0, time.UTC)))
		try(key, "a distant time")
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		excesses(t, key, v.Elem(), try)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), many, many))
		try(key, "a long list")
		v.Set(v.Slice(0, 1))
		excesses(t, key, v.Index(0), try)
	case kind == reflect.Map && v.Type().Elem().Kind() == reflect.String:
		entries := map[string]string{}
		for i := range many {
			entries["a"+strconv.Itoa(i)] = ""
		}
		long := strings.Repeat("a", 2<<20)
		for how, m := range map[string]map[string]string{"many entries": entries, "a long name": {long: "a"}, "a long value": {"a": long}} {
			v.Set(reflect.ValueOf(m).Convert(v.Type()))
			try(key, how)
		}
	case kind == reflect.Float64:
		v.SetFloat(1e300)
		try(key, "a huge number")
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); field.IsExported() && field.Tag.Get("json") != "-" {
				excesses(t, strings.TrimPrefix(key+"."+name, "."), value, try)
			}
		}
	default:
		t.Errorf("%s is a %s: teach this test how one can be too large", key, v.Type())
	}
}

// Only admins make channels, so the walk leaves those out.
func TestEveryFieldThatAMemberCanSendHasALimit(t *testing.T) {
	statesLimit := regexp.MustCompile(`at most|longer than|more than \d|\d+ to \d+|is 4 or 6|to under \d`)
	index := regexp.MustCompile(`\[\d+\]`)
	catalog := &monitor.Catalog{}
	service, window := &monitor.Service{Name: "api"}, &monitor.Window{Name: "night", Duration: second}
	tried := 0
	for definition, check := range map[any]func() []Problem{
		service: func() []Problem {
			sent := *service
			if sent.Heartbeat == nil && sent.URL == "" {
				sent.URL = "http://127.0.0.1:9/"
			}
			return CheckService(&sent, catalog)
		},
		window: func() []Problem { return CheckWindow(window, catalog) },
	} {
		excesses(t, "", reflect.ValueOf(definition).Elem(), func(key, how string) {
			tried++
			found := check()
			if !slices.ContainsFunc(found, func(p Problem) bool {
				return index.ReplaceAllString(p.Key, "") == key && statesLimit.MatchString(p.Message)
			}) {
				t.Errorf("%T: %s has no limit for %s: %.200v", definition, key, how, found)
			}
		})
	}
	if tried < 50 {
		t.Errorf("the walk made only %d tries", tried)
	}
}

func TestAHugeListIsRefusedBeforeItIsParsed(t *testing.T) {
	// The bracket is never closed, which a parser would have said.
	for _, text := range []string{"services: [" + strings.Repeat("a,", 1<<20), "services:\n" + strings.Repeat("- a\n", 1<<20) + "["} {
		if _, err := loadText(t, text, nil); err == nil || !strings.Contains(err.Error(), "limit of 1000000 keys and list items") {
			t.Errorf("got %.200v", err)
		}
	}
}

func TestACronThatIsSlowToWorkOutIsRefused(t *testing.T) {
	for cron, sound := range map[string]bool{
		"0 2 * JUL 1#1,1#3,2#1,2#3,WED,5L": true, "0 2 * 2 " + strings.Repeat("1#5,", 10) + "1#5": false, "0 2 " + strings.Repeat("31w,", 10) + "L * *": false,
	} {
		if found := CheckWindow(&monitor.Window{Name: "night", Cron: cron, Duration: second}, &monitor.Catalog{}); (found == nil) != sound {
			t.Errorf("%s: %v", cron, found)
		}
	}
}
