package kuma

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tocsin/tocsin/internal/importer/importertest"
)

func TestEachStatusPageKeepsItsSlugDomainMonitorsAndIncidents(t *testing.T) {
	path, db := database(t, "version1")
	_, err := db.ExecContext(t.Context(), `
		ALTER TABLE status_page ADD slug VARCHAR(255);
		ALTER TABLE status_page ADD icon VARCHAR(255);
		UPDATE status_page SET slug = 'shop';
		INSERT INTO status_page VALUES (2, 'Partners', 'For $5', 'partners', '/upload/logo2.png?t=1'), (3, 'Empty', NULL, 'empty', '/icon.svg');
		INSERT INTO "group" VALUES (2, 'Theirs', 1, 2);
		INSERT INTO monitor_group (monitor_id, group_id) VALUES (5, 2);
		CREATE TABLE status_page_cname (id INTEGER PRIMARY KEY, status_page_id INTEGER, domain VARCHAR);
		INSERT INTO status_page_cname VALUES (1, 1, 'kuma.example'), (2, 2, 'Partners.example'), (3, 2, 'old.example');
		INSERT INTO setting (key, value) VALUES ('primaryBaseURL', '"https://kuma.example"');
		CREATE TABLE incident (id INTEGER PRIMARY KEY, title VARCHAR(255), content TEXT, style VARCHAR(30), created_date DATETIME,
			last_updated_date DATETIME, pin BOOLEAN, active BOOLEAN, status_page_id INTEGER);
		INSERT INTO incident VALUES
			(1, 'Down', 'It is **down**.', 'danger', '2026-03-01 10:00:00', NULL, 1, 1, 2),
			(2, 'Slow', 'It was slow.', 'warning', '2026-02-01 10:00:00', '2026-02-01 11:00:00', 0, 0, 1),
			(3, 'Mistake', 'Oops.', 'info', '2026-01-01 10:00:00', NULL, 0, 1, 1),
			(4, 'Lost', 'Nowhere.', 'info', '2026-01-01 10:00:00', NULL, 1, 1, 3)`)
	must(t, err)
	source, out := open(t, path)
	var pages, posts []string
	for _, p := range out.Load().StatusPages {
		pages = append(pages, fmt.Sprintf("%s %q %q %q %v", p.Name, p.Title, p.Description, p.Domain, p.Match.Services))
	}
	importertest.Equal(t, []string{
		fmt.Sprintf(`shop "Shop status" "" "" [%s %s]`, source.services[2], source.services[5]),
		fmt.Sprintf(`partners "Partners" "For $5" "partners.example" [%s]`, source.services[5]),
	}, pages)
	for _, w := range source.Posts {
		posts = append(posts, fmt.Sprintln(w.Heading, w.Stage(), w.Updates[0].Text, w.UpdatedAt.Format("01-02 15:04")))
	}
	slices.Sort(posts)
	importertest.Equal(t, []string{
		"{Down major [] [partners]} identified It is **down**. 03-01 10:00\n", "{Slow minor [] [shop]} resolved It was slow. 02-01 11:00\n",
	}, posts)
	for _, parts := range [][]string{{"Empty", "none of its monitors"}, {"kuma.example", "external-url"}, {"old.example"}, {"logo2.png"}, {"Mistake"}, {"Lost"}} {
		out.Says(parts...)
	}
}
