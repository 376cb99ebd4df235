package runner

import (
	"fmt"
	"strings"

	"praison/internal/changes"
	"praison/internal/fault"
	"praison/internal/guard"
	"praison/internal/journal"
	"praison/internal/plaintext"
)

// maxNamed is how many files a warning names.
const maxNamed = 10

// FinishChanges ends an attempt's log of changes, and tells the user what an undo could not restore.
func FinishChanges(log *changes.Log, user guard.User) []changes.File {
	files, err := log.Finish()
	if err != nil {
		user.Notify("the run's changes cannot be listed: " + err.Error())
	}
	var unkept []string
	for _, file := range files {
		if file.Unkept {
			unkept = append(unkept, file.Path)
		}
	}
	if names := strings.Join(unkept[:min(len(unkept), maxNamed)], ", "); unkept != nil {
		if len(unkept) > maxNamed {
			names += ", and others that runs show lists"
		}
		user.Notify(fmt.Sprintf("past the limit of undo_mb, no original was kept of %s that Git ignores: %s", plaintext.Count(len(unkept), "file"), names))
	}
	return files
}

// NotUndone refuses to go on with a run that was undone, whose journal has steps as done whose files are gone.
func NotUndone(runs journal.Runs, id string) error {
	log := changes.Of(runs.Dir(id))
	defer log.Close()
	undone, err := log.Undone()
	if undone {
		return fault.New(fault.Invalid, "run %s was undone, so it cannot go on", id).WithHint("start a new run")
	}
	return err
}
