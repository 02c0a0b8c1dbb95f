package formats

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Archive is a folder of Parquet files that hold rows on their way out of the
// database. Two hidden files, which DuckDB and pandas pass over, carry a move
// across a crash:
//
//	.NAME.partial  is being written; its rows are all still in the database
//	.NAME.pending  says that rows of NAME, if it exists, may still be in the database
//
// A file gets its name only when it is whole and durable, and never changes.
type Archive struct{ Dir string }

const (
	partialSuffix = ".partial"
	pendingSuffix = ".pending"
)

// Add writes rows to a new file, named after the time at. The file is pending
// until Settle has passed its rows on.
func (a Archive) Add(at time.Time, rows Rows) error {
	name := fmt.Sprintf("history-%s-%s.%s", at.UTC().Format("20060102T150405Z"), strings.ToLower(rand.Text()[:10]), Parquet)
	if err := makeDurableDir(a.Dir); err != nil {
		return err
	}
	partial := filepath.Join(a.Dir, "."+name+partialSuffix)
	file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640) //nolint:gosec // The group may be the one that analyses or copies the archive.
	if err != nil {
		return err
	}
	if err := errors.Join(Write(file, Parquet, rows), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, remove(partial))
	}
	if err := os.WriteFile(filepath.Join(a.Dir, "."+name+pendingSuffix), nil, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(a.Dir, name))
}

// Settle hands the rows of each pending file to forget, which deletes them from
// the database, and clears away what a crash left. The rows are read back from
// the disk, so none is deleted that the archive cannot give back.
func (a Archive) Settle(forget func(Rows) error) error {
	entries, err := os.ReadDir(a.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		marker := entry.Name()
		if !strings.HasPrefix(marker, ".history-") {
			continue
		}
		if name, pending := strings.CutSuffix(marker[1:], pendingSuffix); pending {
			if err := a.settle(name, forget); err != nil {
				return err
			}
		} else if !strings.HasSuffix(marker, partialSuffix) {
			continue
		}
		if err := remove(filepath.Join(a.Dir, marker)); err != nil {
			return err
		}
	}
	return nil
}

func (a Archive) settle(name string, forget func(Rows) error) error {
	path := filepath.Join(a.Dir, name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// Here and not in Add, which may have been killed right after the rename.
	if err := syncDir(a.Dir); err != nil {
		return err
	}
	return forget(readFile(path, Options{}))
}

// archivedFiles lists the Parquet files under dir. The archives of several
// instances may have been gathered there, each in its own folder.
func archivedFiles(dir string) (paths []string, err error) {
	// The separator makes the walk follow dir if that is a link.
	err = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && strings.EqualFold(filepath.Ext(path), "."+string(Parquet)) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s is a folder with no .parquet file: give an archive folder, or one file", dir)
	}
	return paths, err
}

// makeDurableDir also syncs the parent of each folder that it makes: a file
// survives a power cut only if the whole path to it does.
func makeDurableDir(dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return syncDir(parent)
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder, and NTFS journals names.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
