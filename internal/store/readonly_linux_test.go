package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tocsin/tocsin/internal/store"
	"github.com/tocsin/tocsin/internal/store/storetest"
)

func TestAReadOnlyDatabaseIsNamedAndGetsNoMoreFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "tocsin.db")
	if err := errors.Join(storetest.Open(t, path).Close(), os.Chmod(path, 0o444), os.Chmod(dir, 0o777), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	// Root may write to anything, so this thread, which ends with the test, is another user's.
	runtime.LockOSThread()
	const nobody, unchanged = 65534, ^uintptr(0)
	_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, nobody, unchanged, unchanged) // Anyone else is refused, and needs no change.

	_, err := store.Open(t.Context(), path)
	if files, _ := filepath.Glob(path + "*"); err == nil || !strings.Contains(err.Error(), path+" is not writable") || len(files) != 1 {
		t.Errorf("got %v, and the files %v", err, files)
	}
}
