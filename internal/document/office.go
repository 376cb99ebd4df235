package document

import (
	"context"
	"errors"
)

func readOffice(_ context.Context, name string, data []byte) (Document, error) {
	if !Is(name, data) {
		return nil, ErrBinary
	}
	return nil, errors.New("this kind of document cannot be read")
}
