// Package kuma converts the SQLite database of Uptime Kuma 1 or 2, or the JSON
// backup of version 1.
package kuma

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tocsin/tocsin/internal/importer"
	"github.com/tocsin/tocsin/internal/textfile"
	"github.com/tocsin/tocsin/internal/yamltree"
)

const maxBackupBytes = 64 << 20

var versionForm = regexp.MustCompile(`^[\w.-]{1,30}`)

// Source is what Kuma had. It stays open for the history.
type Source struct {
	// Draft is the converted config.
	*importer.Draft

	// db is nil for a backup.
	db     *sql.DB
	tables map[string][]row
	// version is as much of Kuma's as the source tells.
	version string
	// services has the name of each monitor that was converted, by its id.
	services map[int]string
	channels map[int]string
	// complete is the time from which a service has all of its checks.
	complete map[string]time.Time
}

// Open reads and converts a database, the data folder that holds one, or a
// backup. It changes none of them, and reaches no network.
func Open(ctx context.Context, path string) (*Source, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if err := checkEngine(path); err != nil {
			return nil, err
		}
		path = filepath.Join(path, "kuma.db")
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%w; only Kuma's SQLite database can be read, not MariaDB", err)
		}
	}
	s := &Source{Draft: &importer.Draft{}, tables: map[string][]row{}, services: map[int]string{}, channels: map[int]string{}}
	isDatabase, err := isSQLite(path)
	if err != nil {
		return nil, err
	}
	if isDatabase {
		err = s.readDatabase(ctx, path)
	} else {
		err = s.readBackup(path)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.convert()
	return s, nil
}

// checkEngine refuses a data folder whose Kuma has moved on from the kuma.db in it.
func checkEngine(folder string) error {
	path := filepath.Join(folder, "db-config.json")
	data, err := yamltree.ReadFile(path, maxBackupBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var config struct{ Type string }
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err := cmp.Or(err, json.Unmarshal(data, &config)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if config.Type != "sqlite" {
		return fmt.Errorf("%s says that Kuma uses %.40q, and only SQLite can be read, not MariaDB; a kuma.db beside it is out of date, and is read only if you name that file", path, config.Type)
	}
	return nil
}

// Close lets go of the database.
func (s *Source) Close() error {
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}

func isSQLite(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	start, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic, err
}

// readBackup fills the tables that a database would have.
func (s *Source) readBackup(path string) error {
	data, err := yamltree.ReadFile(path, maxBackupBytes)
	if err != nil {
		return err
	}
	data, err = textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var backup struct {
		Version                                  string
		MonitorList, NotificationList, ProxyList []map[string]any
	}
	const neither = "neither Uptime Kuma's database (data/kuma.db) nor its JSON backup"
	err = json.Unmarshal(data, &backup)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: %s: %w", path, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), neither, err)
	} else if err != nil || backup.MonitorList == nil {
		return fmt.Errorf("%s: %s, which has a monitorList of objects", path, neither)
	}
	s.version = cmp.Or(versionForm.FindString(backup.Version), "1")
	for table, objects := range map[string][]map[string]any{
		"monitor": backup.MonitorList, "notification": backup.NotificationList, "proxy": backup.ProxyList,
	} {
		for _, object := range objects {
			s.tables[table] = append(s.tables[table], newRow(object))
		}
	}
	for _, m := range s.tables["monitor"] {
		if err := s.unpack(m); err != nil {
			return fmt.Errorf("%s: monitor %q: %w", path, m.raw("name"), err)
		}
	}
	s.Note("the backup", "Kuma puts no history, status page or maintenance in it; import data/kuma.db to get those")
	return nil
}

func (s *Source) unpack(m row) error {
	var notified map[string]bool
	var tags []map[string]any
	if err := errors.Join(m.decode("notificationIDList", &notified), m.decode("tags", &tags)); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(notified)) {
		if notified[id] {
			link := newRow(row{"monitor_id": m["id"], "notification_id": id})
			s.tables["monitor_notification"] = append(s.tables["monitor_notification"], link)
		}
	}
	if len(tags) > 0 {
		s.tables["monitor_tag"] = append(s.tables["monitor_tag"], newRow(row{"monitor_id": m["id"]}))
	}
	m[fieldName("accepted_statuscodes_json")] = m[fieldName("accepted_statuscodes")]
	return nil
}

// byID indexes a table by one of its columns.
func (s *Source) byID(table, column string) map[int][]row {
	index := map[int][]row{}
	for _, r := range s.tables[table] {
		index[r.id(column)] = append(index[r.id(column)], r)
	}
	return index
}

// setting returns one of Kuma's settings, which it stores as JSON.
func (s *Source) setting(key string) row {
	for _, r := range s.tables["setting"] {
		var value any
		if r.raw("key") == key && r.decode("value", &value) == nil {
			return row{"value": value}
		}
	}
	return nil
}
