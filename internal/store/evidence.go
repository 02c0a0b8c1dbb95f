package store

import (
	"context"
	"encoding/json"

	"github.com/tocsin/tocsin/internal/monitor"
)

// Evidence returns what opened each of the incidents, for those that have any.
func (s *Store) Evidence(ctx context.Context, incidents []int64) (map[int64]*monitor.Evidence, error) {
	found := map[int64]*monitor.Evidence{}
	if len(incidents) == 0 {
		return found, nil
	}
	return found, s.read.each(ctx, func(scan scanFunc) error {
		var id int64
		evidence := new(monitor.Evidence)
		err := scan(&id, jsonText{evidence})
		found[id] = evidence
		return err
	}, `SELECT id, evidence FROM incidents WHERE id {in $1} AND evidence IS NOT NULL`, incidents)
}

// evidenceOrNull gives up evidence that has no JSON form, since the incident matters more.
func evidenceOrNull(evidence *monitor.Evidence) any {
	if evidence == nil {
		return nil
	}
	if text, err := json.Marshal(evidence); err == nil {
		return string(text)
	}
	return nil
}
