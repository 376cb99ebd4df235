package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sync"
)

// Span is where a line stands in a file. No line has the zero span.
type Span struct{ Offset, End int64 }

// Lines is a file of JSON lines that are read back by their spans. It is safe for concurrent use.
type Lines struct {
	*os.File

	mu   sync.Mutex
	size int64
	err  error // after a failed write the file may end in a torn line, which nothing may follow
}

// NewSpool returns empty lines that last only until Discard. They may hold secrets, so a kill is to leave none.
func NewSpool(path string) (*Lines, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(path) // Windows refuses until the file is closed
	return &Lines{File: file}, nil
}

// Discard closes a spool and removes it.
func (l *Lines) Discard() {
	l.Close()
	_ = os.Remove(l.Name()) // except on Windows, it is gone already
}

// Add writes a line. When it returns, the line survives the death of the process.
func (l *Lines) Add(line []byte) (Span, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		_, l.err = l.Write(line)
	}
	if l.err != nil {
		return Span{}, l.err
	}
	l.size += int64(len(line))
	return Span{l.size - int64(len(line)), l.size}, nil
}

// Decode reads a line back.
func (l *Lines) Decode(at Span, into any) error {
	line := make([]byte, at.End-at.Offset)
	_, err := l.ReadAt(line, at.Offset)
	if err == nil {
		err = json.Unmarshal(line, into)
	}
	if err != nil {
		return fmt.Errorf("%s, at byte %d: %w", l.Name(), at.Offset, err)
	}
	return nil
}

// File is a run's journal, claimed by this process and open for appending.
type File struct {
	Lines
	lock   io.Closer
	shared []sharedValue
}

// Open claims a run and opens its journal, creating both if they are new. Only their owner can read them.
func (r Runs) Open(id string) (*File, error) {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return nil, err
	}
	// Until it has its lock and its journal, a run looks like one that may be pruned.
	starting := r.pruneLock()
	defer starting.Close()
	if err := errors.Join(starting.RLock(), os.MkdirAll(r.Dir(id), 0o700)); err != nil {
		return nil, err
	}
	lock, err := r.Lock(id)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(r.Path(id), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	f := &File{Lines: Lines{File: file}, lock: lock}
	if err := f.dropTornLine(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file.Name(), err), f.Close())
	}
	return f, nil
}

// dropTornLine leaves the file, and its offset, at the end of its last whole line.
func (f *File) dropTornLine() error {
	end, err := f.Seek(0, io.SeekEnd)
	if end == 0 {
		return err
	}
	block := make([]byte, 64<<10)
	for end > 0 {
		start := max(0, end-int64(len(block)))
		if _, err := f.ReadAt(block[:end-start], start); err != nil {
			return err
		}
		i := bytes.LastIndexByte(block[:end-start], '\n')
		end = start + int64(i+1)
		if i >= 0 {
			break
		}
	}
	if err := f.Truncate(end); err != nil {
		return err
	}
	f.size, err = f.Seek(end, io.SeekStart)
	return err
}

// Append writes an event, and returns where.
func (f *File) Append(e Event) (Span, error) { return f.Add(f.stored(e)) }

// Event reads an event back, whole.
func (f *File) Event(at Span) (Event, error) {
	e := Event{dir: filepath.Dir(f.Name())}
	err := f.Decode(at, &e)
	if err == nil && e.Shared != nil {
		e.Data, err = Payload[json.RawMessage](e)
		e.Shared = nil
	}
	return e, err
}

// Skim yields the events that the file has so far. Those of rows lack their Time, Seconds, Call, Name and Error.
func (f *File) Skim() iter.Seq2[Line, error] {
	return scan(io.NewSectionReader(f, 0, f.size), f.Name(), skim)
}

// Close closes the journal and gives up the claim.
func (f *File) Close() error { return errors.Join(f.File.Close(), f.lock.Close()) }
