package store

import (
	"context"
	"errors"
	"maps"
	"strings"
	"unicode"
)

// FoldSubject returns a subject in lower case. It leaves alone the signs that only
// look like a capital, such as Kelvin's, so that none can stand for a letter.
func FoldSubject(subject string) string {
	return strings.Map(func(r rune) rune {
		if lower := unicode.ToLower(r); unicode.ToUpper(lower) == r {
			return lower
		}
		return r
	}, subject)
}

// Subject returns the spelling under which a subject is stored: its account's, or
// else lower case. Of accounts that differ only in case, it picks the one that is
// spelled as typed, or else the oldest.
func (s *Store) Subject(ctx context.Context, typed string) (string, error) {
	return storedSubject(ctx, s.read, typed)
}

func storedSubject(ctx context.Context, c conn, typed string) (string, error) {
	return scalar[string](c.row(ctx, `
		SELECT coalesce((SELECT subject FROM accounts WHERE folded = $1 ORDER BY subject = $2 DESC, created_at, subject LIMIT 1), $1)`,
		FoldSubject(typed), typed))
}

// Twins lists each set of accounts whose subjects differ only in case, by their lower case.
func Twins(accounts []Account) map[string][]string {
	sets := map[string][]string{}
	for _, a := range accounts {
		folded := FoldSubject(a.Subject)
		sets[folded] = append(sets[folded], a.Subject)
	}
	maps.DeleteFunc(sets, func(_ string, subjects []string) bool { return len(subjects) == 1 })
	return sets
}

// foldSubjects finishes the migration after which the case of a subject no longer
// counts. No account is renamed or merged.
func (s *Store) foldSubjects(ctx context.Context) error {
	const due = `FROM settings WHERE name = 'subjects_to_fold'`
	_, err := scalar[string](s.read.row(ctx, `SELECT value `+due))
	if err == nil {
		err = s.inTx(ctx, func(tx conn) error {
			if err := tx.execOne(ctx, `DELETE `+due); err != nil {
				return err
			}
			return foldSubjects(ctx, tx)
		})
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func foldSubjects(ctx context.Context, tx conn) error {
	folded := func(subject string) (string, error) { return FoldSubject(subject), nil }
	stored := func(subject string) (string, error) { return storedSubject(ctx, tx, subject) }
	for _, step := range []struct {
		subjects string
		respell  func(string) (string, error)
		// statements get the old spelling and the new one.
		statements []string
	}{
		{`SELECT subject FROM accounts`, folded, []string{`UPDATE accounts SET folded = $2 WHERE subject = $1`}},
		{`SELECT subject FROM revoked_subjects`, folded, []string{
			`INSERT INTO revoked_subjects (subject, revoked_at) SELECT $2, revoked_at FROM revoked_subjects WHERE subject = $1
			 ON CONFLICT (subject) DO UPDATE SET revoked_at = excluded.revoked_at WHERE excluded.revoked_at > revoked_subjects.revoked_at`,
			`DELETE FROM revoked_subjects WHERE subject = $1 AND subject <> $2`,
		}},
		{`SELECT DISTINCT subject FROM members`, stored, []string{
			`INSERT INTO members (service, subject, role) SELECT service, $2, role FROM members WHERE subject = $1 AND subject <> $2
			 ON CONFLICT (service, subject) DO UPDATE SET role = excluded.role WHERE excluded.role = 'owner'`,
			`DELETE FROM members WHERE subject = $1 AND subject <> $2`,
		}},
		{`SELECT DISTINCT subject FROM tokens`, stored, []string{`UPDATE tokens SET subject = $2 WHERE subject = $1`}},
		{`SELECT DISTINCT creator FROM services`, stored, []string{`UPDATE services SET creator = $2 WHERE creator = $1 AND creator <> $2`}},
		{`SELECT DISTINCT creator FROM maintenance_windows`, stored, []string{`UPDATE maintenance_windows SET creator = $2 WHERE creator = $1`}},
		{`SELECT DISTINCT created_by FROM silences`, stored, []string{`UPDATE silences SET created_by = $2 WHERE created_by = $1`}},
		// A link for another spelling was to make an account, and must not open one that exists.
		{`SELECT DISTINCT subject FROM tickets`, stored, []string{`DELETE FROM tickets WHERE subject = $1 AND subject <> $2`}},
	} {
		subjects, err := collect(ctx, tx, scalar[string], step.subjects)
		if err != nil {
			return err
		}
		for _, subject := range subjects {
			respelled, err := step.respell(subject)
			if err != nil {
				return err
			}
			for _, statement := range step.statements {
				if _, err := tx.exec(ctx, statement, subject, respelled); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
