// Package spool keeps in a file what a process could not hand on before it stopped, for
// its next start.
package spool

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// File is the path of one process's spool. The empty File keeps nothing.
type File string

// In returns the File in a folder for the process that these words identify.
func In(folder string, identity ...string) File {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return File(filepath.Join(folder, fmt.Sprintf("tocsin-%x.spool", sum[:6])))
}

// Save replaces the file with value as JSON, whole or not at all.
func (f File) Save(value any) error {
	if f == "" {
		return errors.New("there is no spool file")
	}
	file, err := os.CreateTemp(filepath.Dir(string(f)), filepath.Base(string(f))+".*")
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(file).Encode(value), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), string(f))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// Load reads the file into value, and leaves that as it is if there is no file. One
// that cannot be understood is renamed, so that it is not overwritten.
func (f File) Load(value any) error {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return errors.Join(fmt.Errorf("%s is damaged, and is now %[1]s.damaged: %w", f, err), os.Rename(string(f), string(f)+".damaged"))
	}
	return nil
}

// Remove deletes the file, if there is one.
func (f File) Remove() error {
	if err := os.Remove(string(f)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
