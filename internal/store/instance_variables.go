package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// adoptVariables records an instance's variables, unless another that is alive has a newer
// value for one of them. An edit of the files makes a config new, and must not thereby
// bring back a secret that was rotated since the instance started.
func adoptVariables(ctx context.Context, tx conn, instance string, ours map[string]string, revision int64) error {
	for _, digest := range slices.Sorted(maps.Values(ours)) {
		if _, err := tx.exec(ctx, `INSERT INTO variable_values (digest, revision) VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, revision); err != nil {
			return err
		}
	}
	others, err := collect(ctx, tx, func(scan scanFunc) (theirs map[string]string, err error) {
		err = scan(jsonText{&theirs})
		return theirs, err
	}, `SELECT variables FROM instances WHERE id <> $1 AND config IS NOT NULL`, instance)
	if err != nil {
		return err
	}
	for _, theirs := range others {
		for _, name := range sortedKeys(theirs) {
			if ours[name] == "" || ours[name] == theirs[name] {
				continue
			}
			newer, err := scalar[bool](tx.row(ctx, `
				SELECT (SELECT revision FROM variable_values WHERE digest = $1) > (SELECT revision FROM variable_values WHERE digest = $2)`,
				theirs[name], ours[name]))
			if err != nil {
				return err
			}
			if newer {
				return fmt.Errorf("%w: the instances differ in the variable %s, so restart those that have its old value", ErrSuperseded, name)
			}
		}
	}
	_, err = tx.exec(ctx, `UPDATE instances SET variables = $2 WHERE id = $1`, instance, jsonText{ours})
	return err
}
