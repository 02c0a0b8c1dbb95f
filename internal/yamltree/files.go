// Package yamltree reads a YAML file, or a folder of them, into nodes that know
// their line, within limits of size, nesting and alias expansion.
package yamltree

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	// MaxBytes is the most that the files of one config may hold together.
	MaxBytes = 16 << 20

	maxFiles       = 20_000
	maxFolderDepth = 8
)

// Files lists path itself, or the .yaml and .yml files under it in lexical
// order. It follows links and passes over names that start with a dot, which is
// how Kubernetes lays out a volume and how editors name their scratch files.
func Files(path string) ([]string, error) {
	files, _, err := List(path)
	return files, err
}

// List is Files, and also returns those that look like a config and have another ending.
func List(path string) (files, unread []string, _ error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil, nil
	}
	var w walk
	switch err := w.folder(path, 1); {
	case err != nil:
		return nil, nil, err
	case len(w.files) == 0 && len(w.unread) > 0:
		return nil, nil, fmt.Errorf("%s: the folder has no .yaml or .yml file, and %s is not read", path, w.unread[0])
	case len(w.files) == 0:
		return nil, nil, fmt.Errorf("%s: the folder has no .yaml or .yml file", path)
	}
	return w.files, w.unread, nil
}

// likeConfig matches other formats, and what an editor or a slip makes of ".yaml".
var likeConfig = regexp.MustCompile(`(?i)\.(json[c5]?|toml|ya?ml\.txt|ya?ml +|yam|ymal|ylm|yalm)$`)

type walk struct {
	files, unread []string
	visited       int
}

func (w *walk) folder(path string, depth int) error {
	if depth > maxFolderDepth {
		return fmt.Errorf("%s: folders are nested more than %d deep", path, maxFolderDepth)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if w.visited++; w.visited > maxFiles {
			return fmt.Errorf("%s: the folder has more than %d files", path, maxFiles)
		}
		child := filepath.Join(path, entry.Name())
		extension := strings.ToLower(filepath.Ext(child))
		// A broken link with a YAML name is listed, so that reading it says what is wrong.
		if info, err := os.Stat(child); err == nil && info.IsDir() {
			if err := w.folder(child, depth+1); err != nil {
				return err
			}
		} else if extension == ".yaml" || extension == ".yml" {
			w.files = append(w.files, child)
		} else if likeConfig.MatchString(child) && !strings.HasSuffix(child, ".schema.json") {
			w.unread = append(w.unread, child)
		}
	}
	return nil
}

// ReadFile reads a file, but refuses one of more than limit bytes.
func ReadFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err == nil && len(data) > limit {
		err = fmt.Errorf("%s: larger than the limit of %d MiB", path, limit>>20)
	}
	return data, err
}
