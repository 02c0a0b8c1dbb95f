package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const scratchPrefix, scratchSuffix = ".tocsin-", ".partial"

// Scratch is a hidden folder for a SQLite database that is not meant to stay there. Its
// process holds a lock on it, by which the next one tells that it was left by a kill.
type Scratch struct {
	// Path is that of the database, which does not exist yet.
	Path   string
	folder *os.File
}

// NewScratch makes one in dir, and removes those there that nobody holds.
func NewScratch(dir string) (*Scratch, error) {
	// A relative path could begin with "file:", and be read as a URI.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// One that cannot be listed or removed, such as another user's, must not stop a backup.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) || !strings.HasSuffix(entry.Name(), scratchSuffix) {
			continue
		}
		removeIfFree(filepath.Join(dir, entry.Name()))
	}
	path, err := os.MkdirTemp(dir, scratchPrefix+"*"+scratchSuffix)
	if err != nil {
		return nil, err
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Where folders cannot be locked, as on NFS, nobody gets the lock to remove this one either.
	_ = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	return &Scratch{Path: filepath.Join(path, "tocsin.db"), folder: folder}, nil
}

func removeIfFree(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	defer folder.Close()
	// An empty one may be a moment old, and about to be locked.
	files, _ := folder.Readdirnames(1)
	info, err := folder.Stat()
	if err != nil || len(files) == 0 && time.Since(info.ModTime()) < time.Minute {
		return
	}
	if unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = os.RemoveAll(path)
	}
}

// Remove deletes the folder with what is in it.
func (s *Scratch) Remove() error { return errors.Join(os.RemoveAll(s.folder.Name()), s.folder.Close()) }
