package guard

import (
	"praison/internal/changes"
	"praison/internal/guard/sandbox"
)

// originalsKeeper keeps the originals of what one command changes.
type originalsKeeper struct {
	edit    *changes.Edit
	refusal error // why the last change that was refused could not be made
}

func (k *originalsKeeper) keep(change sandbox.Change) bool {
	var err error
	switch change.Kind {
	case sandbox.Extend:
		err = k.edit.Extend(change.Path)
	case sandbox.Move:
		err = k.edit.Move(change.Path, change.To)
	default:
		err = k.edit.Replace(change.Path)
	}
	if err != nil {
		k.refusal = err
	}
	return err == nil
}
