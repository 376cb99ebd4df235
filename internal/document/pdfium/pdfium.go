// Package pdfium is the child process in which package document reads PDFs.
// It runs PDFium as WebAssembly, which can reach no file and no network, and whose memory has a limit.
package pdfium

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/wasilibs/wazero-helpers/allocator"

	"praison/internal/document"
)

const (
	maxMemory = 1 << 30
	wasmPage  = 64 << 10
	maxPages  = 20_000
)

// Reexec takes over the process if a document.Reader started it, and otherwise returns at once. main calls it first.
//
//nolint:forbidigo // as that child, it is the whole program
func Reexec() {
	if len(os.Args) != 3 || os.Args[1] != document.ChildFlag {
		return
	}
	serve(os.Args[2], bufio.NewReader(os.Stdin), json.NewEncoder(os.Stdout))
	os.Exit(0)
}

// serve answers requests until the parent has gone.
func serve(cacheDir string, in *bufio.Reader, out *json.Encoder) {
	send := func(reply document.Reply) { _ = out.Encode(reply) } // with no parent, the next read fails
	pool, err := load(filepath.Join(cacheDir, "pdfium"))
	if err != nil {
		send(document.Reply{Error: err.Error()})
		return
	}
	send(document.Reply{})
	for {
		var request document.Request
		if line, err := in.ReadBytes('\n'); err != nil || json.Unmarshal(line, &request) != nil {
			return
		}
		data := make([]byte, request.Size)
		if _, err := io.ReadFull(in, data); err != nil {
			return
		}
		done := document.Reply{Done: true}
		if err := answer(pool, data, request.Draw, send); err != nil {
			done.Error = err.Error()
		}
		send(done)
	}
}

// load compiles PDFium, or finds it compiled in dir. The cache only saves time, so a run with a read-only home does without.
func load(dir string) (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPage).WithDebugInfoEnabled(false)
	// By default memory grows by copying, which takes several times the limit.
	ctx := experimental.WithMemoryAllocator(context.Background(), allocator.NewNonMoving())
	start := func(config wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{Context: ctx, MaxTotal: 1, RuntimeConfig: config,
			FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard})
	}
	for range 2 {
		cache, err := wazero.NewCompilationCacheWithDir(dir)
		if err != nil {
			break
		}
		// Runs that start together wait for one of them to compile. Without the lock, each does.
		lock := flock.New(dir + ".lock")
		_ = lock.Lock()
		pool, err := start(config.WithCompilationCache(cache))
		if err != nil {
			_ = os.RemoveAll(dir) // it may be damaged
		}
		_ = lock.Unlock()
		if err == nil {
			return pool, nil
		}
	}
	return start(config)
}

// answer reads one file in an instance of its own, so that nothing of it can reach the next.
func answer(pool pdfium.Pool, data []byte, draw []int, send func(document.Reply)) error {
	engine, err := pool.GetInstanceWithContext(context.Background())
	if err != nil {
		return err
	}
	defer engine.Kill() //nolint:errcheck // it frees the instance's memory whatever state that is in
	data = data[max(bytes.Index(data, []byte("%PDF-")), 0):]
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &data})
	switch {
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return errors.New("the PDF needs a password; save a copy without one")
	case err != nil:
		return errors.New("the PDF is damaged; saving or printing it as a PDF again may repair it")
	}
	f := &file{Pdfium: engine, doc: opened.Document}
	if err := catch(func() { f.send(draw, send) }); err != nil {
		return fmt.Errorf("the PDF cannot be read: %w", err)
	}
	return nil
}

// failure carries an error of PDFium's from must to catch. Any call can fail, for one of two reasons: the page is damaged,
// or the memory is used up.
type failure struct{ error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

func catch(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	do()
	return nil
}
