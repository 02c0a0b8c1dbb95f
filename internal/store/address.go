package store

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"
)

// IsPostgres reports whether database is a PostgreSQL URL rather than a path.
func IsPostgres(database string) bool {
	return strings.HasPrefix(database, "postgres://") || strings.HasPrefix(database, "postgresql://")
}

// Describe names a database without its password, and a file by its whole path.
func Describe(database string) string {
	if !IsPostgres(database) {
		if whole, err := filepath.Abs(database); err == nil {
			return whole
		}
		return database
	}
	u, err := url.Parse(database)
	if err != nil {
		return "PostgreSQL"
	}
	return "postgres://" + u.Host + u.Path
}

// CheckExists fails for a SQLite path with no file, which Open would create.
func CheckExists(database string) error {
	if IsPostgres(database) {
		return nil
	}
	if err := checkPath(database); err != nil {
		return err
	}
	if _, err := os.Stat(database); err != nil {
		return fmt.Errorf("there is no database at %s: name it with --database", Describe(database))
	}
	return nil
}

// serverAddress matches how drivers name a server: a URL, key=value pairs, or user:password@host.
var serverAddress = regexp.MustCompile(`(?i)://|(^|[\s;])(host|hostaddr|server|dbname|user|password)\s*=|^[^/]*:.*@`)

// checkPath keeps a server's address, password and all, from becoming the name of a file.
func checkPath(path string) error {
	if serverAddress.MatchString(path) {
		return errors.New("a database is a SQLite path, or a URL such as postgres://user:password@host:5432/name")
	}
	return nil
}

// checkWritable comes before SQLite's first look. Even to read, that makes two more files
// with the database's own mode, which would stay read-only after the database was mended.
func checkWritable(path string) error {
	for _, needed := range []string{path, path + "-wal", path + "-shm", filepath.Dir(path)} {
		if err := unix.Access(needed, unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the database %s cannot be used, since %s is not writable for this user: %w", path, needed, err)
		}
	}
	return nil
}
