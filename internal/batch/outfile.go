package batch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"praison/internal/fault"
	"praison/internal/journal"
)

// outFile is the --out file. All that goes into it goes first into a copy in the run's folder, so the file
// is known to be the batch's own, whenever the batch was killed, for as long as it is the start of that copy.
// It is cut only where new results differ from those that it has.
type outFile struct {
	name       string // as it was typed
	file, copy *os.File
	at, size   int64
}

func copyName(abs string) string { return "out-" + journal.Hash(abs) }

func badOut(err error) error { return fault.New(fault.Invalid, "--out: %w", err) }

// resolveOut returns the one spelling of a regular file's path, and makes its folder. For a device or a pipe it is empty, as for stdout.
func resolveOut(name string) (string, error) {
	if info, err := os.Stat(name); name == "" || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return "", nil
	}
	abs, err := filepath.Abs(name)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(abs), 0o777)
	}
	if err != nil {
		return "", badOut(err)
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target, nil
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(abs))
	return filepath.Join(dir, filepath.Base(abs)), err
}

// checkOut refuses a file that has anything in it but what one of the runs in earlier wrote.
func checkOut(name, abs string, runs journal.Runs, earlier []string) error {
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 && !info.IsDir():
		return nil
	case err != nil:
		return badOut(err)
	case info.IsDir():
		return fault.New(fault.Invalid, "--out %s is a folder", name).WithHint("name a file")
	}
	why := "this batch did not write it"
	for _, id := range earlier {
		ours, err := startOf(abs, filepath.Join(runs.Dir(id), copyName(abs)))
		if ours {
			return nil
		}
		if err == nil {
			why = "it was changed after this batch wrote it"
		}
	}
	return fault.New(fault.Invalid, "%s is not overwritten, since %s", name, why).WithHint("move it away, or give --out another name")
}

// startOf reports whether the file at part is the start of the one at whole.
func startOf(part, whole string) (bool, error) {
	var readers [2]*bufio.Reader
	for i, path := range []string{part, whole} {
		file, err := os.Open(path)
		if err != nil {
			return false, err
		}
		defer file.Close()
		readers[i] = bufio.NewReaderSize(file, 64<<10)
	}
	for {
		got, err := readers[0].Peek(64 << 10)
		if err != nil && !errors.Is(err, io.EOF) {
			return false, err
		}
		if want, _ := readers[1].Peek(len(got)); !bytes.Equal(got, want) || len(got) == 0 {
			return len(got) == 0, nil
		}
		for _, reader := range readers {
			_, _ = reader.Discard(len(got))
		}
	}
}

// openOut opens a file that checkOut has passed. Without abs it is a device or a pipe, which is only written to.
func openOut(name, abs, dir string) (o *outFile, err error) {
	o = &outFile{name: name}
	if abs == "" {
		if o.file, err = os.OpenFile(name, os.O_WRONLY, 0); err != nil {
			return nil, badOut(err)
		}
		return o, nil
	}
	if o.file, err = os.OpenFile(abs, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, badOut(err)
	}
	if o.copy, err = os.OpenFile(filepath.Join(dir, copyName(abs)), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		o.size, err = io.Copy(o.copy, o.file) // the file may be of another run of this batch
	}
	if err != nil {
		return nil, errors.Join(badOut(err), o.Close())
	}
	return o, nil
}

func (o *outFile) Write(data []byte) (int, error) {
	if o.copy == nil {
		return o.file.Write(data)
	}
	if end := o.at + int64(len(data)); end <= o.size {
		has := make([]byte, len(data))
		if _, err := o.file.ReadAt(has, o.at); err == nil && bytes.Equal(has, data) {
			o.at = end
			return len(data), nil
		}
	}
	if err := o.cut(); err != nil {
		return 0, err
	}
	for _, file := range []*os.File{o.copy, o.file} {
		if _, err := file.WriteAt(data, o.at); err != nil {
			return 0, err
		}
	}
	o.at += int64(len(data))
	o.size = o.at
	return len(data), nil
}

// cut drops what an earlier attempt wrote past this point.
func (o *outFile) cut() error {
	if o.copy == nil {
		return nil
	}
	info, err := o.file.Stat()
	switch {
	case err != nil:
		return err
	case info.Size() != o.size:
		return fault.New(fault.Failed, "something else is writing to %s", o.name).WithHint("give each batch and each shard its own --out")
	case o.size == o.at:
		return nil
	}
	o.size = o.at
	return o.file.Truncate(o.at)
}

// end cuts the file after the last row, and finds whether it is still the one that has the name.
func (o *outFile) end() error {
	if err := o.cut(); err != nil || o.copy == nil {
		return err
	}
	written, _ := o.file.Stat()
	if named, err := os.Stat(o.name); err != nil || !os.SameFile(written, named) {
		return fault.New(fault.Failed, "%s was moved or replaced while the batch wrote it", o.name)
	}
	return nil
}

func (o *outFile) Close() error {
	if o.copy == nil {
		return o.file.Close()
	}
	return errors.Join(o.file.Close(), o.copy.Close())
}
