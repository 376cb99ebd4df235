package report

import (
	"praison/internal/changes"
	"praison/internal/journal"
)

// AddChanges fills in the files that the run changed. A batch has them as a whole, and its rows have none.
func (r *Summary) AddChanges(runs journal.Runs) (err error) {
	if r.Row > 0 {
		return nil
	}
	log := changes.Of(runs.Dir(r.ID))
	defer log.Close()
	if r.Changes, err = log.Files(); err == nil {
		r.Undone, err = log.Undone()
	}
	return err
}
