package hunt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tocsin/tocsin/faultwindow/history"
	"github.com/tocsin/tocsin/internal/faultwindow/expfile"
)

// savedFile is an experiment file.
type savedFile struct {
	Base        string                  `yaml:"base"`
	Secrets     []string                `yaml:"secrets,omitempty,flow"`
	Given       []savedRequest          `yaml:"given,omitempty"`
	Actors      map[string]savedRequest `yaml:"actors"`
	Faults      []history.Fault         `yaml:"faults,omitempty,flow"`
	Compare     string                  `yaml:"compare"`
	MaxSwitches int                     `yaml:"max-switches"`
}

type savedRequest struct {
	Request string            `yaml:"request"`
	Headers map[string]string `yaml:"headers,omitempty"`
	Body    string            `yaml:"body,omitempty"`
	Store   map[string]string `yaml:"store,omitempty"`
	MayIdle bool              `yaml:"may-idle,omitempty"`
	Restart bool              `yaml:"restart,omitempty"`
}

func saved(r expfile.Request) savedRequest {
	s := savedRequest{Request: r.Method + " " + r.Path, Headers: map[string]string{}, Body: r.Body, Store: r.Store}
	for name, values := range r.Header {
		if value := strings.Join(values, ", "); value != "*/*" && value != "" {
			s.Headers[name] = value
		}
	}
	return s
}

var notInFileName = regexp.MustCompile(`[^a-z0-9]+`)

// save writes a suspect's file, under a name that no other file has, and returns its path.
func (h *hunter) save(s *suspect, script *script) (string, error) {
	if err := os.MkdirAll(h.Save, 0o777); err != nil { //nolint:gosec // The umask decides, as for any output.
		return "", err
	}
	base, err := relativePath(h.Save, h.File)
	if err != nil {
		return "", err
	}
	file := savedFile{Base: base, Secrets: script.variables(), Actors: map[string]savedRequest{}, Compare: "rows", MaxSwitches: h.MaxSwitches}
	for _, r := range script.given {
		file.Given = append(file.Given, saved(r))
	}
	for i, r := range script.actors {
		actor := saved(r)
		actor.MayIdle, actor.Restart = true, s.second == nil
		file.Actors[actorNames[i]] = actor
	}
	stem := h.secrets().Hider()(strings.Join(slices.Compact(s.routes()), " and "))
	if s.second == nil {
		file.Faults, stem = commitFaults, stem+" cut"
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "# Found by faultwindow hunt: %s.\n", s.kind)
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return "", err
	}
	stem = strings.Trim(notInFileName.ReplaceAllString(strings.ToLower(fmt.Sprintf("%.100s", stem)), "-"), "-")
	return create(filepath.Join(h.Save, stem), text.Bytes())
}

// create never overwrites, since the user may have made an earlier finding into a test.
func create(stem string, text []byte) (string, error) {
	for n, path := 2, stem+".yaml"; ; n, path = n+1, fmt.Sprintf("%s-%d.yaml", stem, n) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) //nolint:gosec // As above.
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = file.Write(text)
		return path, cmp.Or(err, file.Close())
	}
}

func relativePath(folder, file string) (string, error) {
	folder, folderErr := filepath.Abs(folder)
	file, fileErr := filepath.Abs(file)
	if err := cmp.Or(folderErr, fileErr); err != nil {
		return "", err
	}
	return filepath.Rel(folder, file)
}
