package llm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"praison/internal/fault"
	"praison/internal/journal"
	"praison/internal/llm/anthropic"
	"praison/internal/llm/wire"
	"praison/internal/plaintext"
)

const (
	firstPoll = 200 * time.Millisecond
	lastPoll  = time.Minute
	// listedWithin is how long after its last byte a wave may take to show in the server's list.
	listedWithin = time.Minute
	longTransfer = time.Hour // for a wave's requests or its results
)

// Advance submits what is queued, and returns once all waves have ended and are collected.
// With Deferral.NoWait, its error is a fault.Waiting that names them. No request may be under way.
func (w *Waves) Advance(ctx context.Context) error {
	err := w.submit(ctx)
	w.dropQueues()
	if err != nil {
		return cause(ctx, err)
	}
	for pause := firstPoll; len(w.open()) > 0; pause = min(pause*3/2, lastPoll) {
		if w.pool.deferral.NoWait {
			return fault.New(fault.Waiting, "%w, %s", ErrDeferred, w.describe())
		} else if pause == firstPoll {
			w.notify(fmt.Sprintf("%s, %s; that can take up to a day", ErrDeferred, w.describe()))
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		if err := w.collect(ctx); errors.Is(err, ErrGaveUp) { // the answers keep, so an outage is waited out
			w.notify(err.Error())
		} else if err != nil {
			return err
		}
	}
	w.journal.Emit(journal.Event{Type: journal.Wave})
	return nil
}

func (w *Waves) describe() string {
	var ids []string
	for _, wave := range w.open() {
		ids = append(ids, w.client(wave.account).quote(cmp.Or(wave.batch, "a batch whose receipt was lost")))
	}
	return fmt.Sprintf("which has %s in %s", plaintext.Count(w.awaited(), "request"), strings.Join(ids, ", "))
}

// submit sends each queue, in as few waves as the server takes.
func (w *Waves) submit(ctx context.Context) error {
	for _, account := range slices.Sorted(maps.Keys(w.queues)) {
		q, c, most := w.queues[account], w.client(account), anthropic.MaxBatchItems
		for items := q.items; len(items) > 0; {
			n, bytes := 0, len(anthropic.BatchStart+anthropic.BatchEnd)
			for ; n < min(most, len(items)) && bytes+items[n].size() <= anthropic.MaxBatchBytes; n++ {
				bytes += items[n].size()
			}
			switch err := w.post(ctx, c, q.file, items[:n]); {
			case err == nil:
				items = items[n:]
			case errors.Is(err, ErrTooLong) && n > 1: // a gateway may take less than Anthropic
				most = (n + 1) / 2
			case errors.Is(err, ErrGaveUp) && len(w.open()) > 0: // an account can have only so many requests at work
				w.notify(err.Error() + "; the rest go in the next wave")
				return nil
			default:
				return err
			}
		}
	}
	return nil
}

// post sends one wave. The API has no key that would make a second POST harmless, so the wave is recorded before its last bytes
// go out. If the receipt then fails to come, through a kill or otherwise, the wave is looked for at the server and not sent again.
func (w *Waves) post(ctx context.Context, c *client, file *journal.Lines, items []queued) error {
	held := make(map[string]hold, len(items))
	for _, item := range items {
		held[item.id] = w.log.items[item.id].held
	}
	from := items[0].at.Offset + 1 // without the first comma
	size := items[len(items)-1].at.End - from
	return w.retry(ctx, c, func(ctx context.Context, send sender) error {
		number := w.log.waves + 1
		end := &lastBytes{Reader: strings.NewReader(anthropic.BatchEnd), before: func() error {
			return cmp.Or(w.log.add(waveRecord{Wave: number, Account: c.account(), Sent: time.Now().UTC(), Items: held}), w.log.file.Sync())
		}}
		batch, err := readBatch(send(ctx, &http.Request{Method: http.MethodPost, URL: &url.URL{},
			Body:          io.NopCloser(io.MultiReader(strings.NewReader(anthropic.BatchStart), io.NewSectionReader(file, from, size), end)),
			ContentLength: size + int64(len(anthropic.BatchStart+anthropic.BatchEnd))}))
		end.stop()
		refusal, refused := errors.AsType[*wire.Error](err)
		switch {
		case w.log.waves < number:
			return cmp.Or[error](err, wire.Malformed("answered before it had the whole batch"))
		case err == nil:
			return w.log.add(waveRecord{Wave: number, Batch: batch.ID})
		case refused && refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusRequestTimeout:
			if err := w.log.add(waveRecord{Wave: number, Closed: true}); err != nil {
				return err
			}
			for id, held := range held { // they are queued again
				w.log.items[id] = &waveItem{}
				w.log.hold(w.log.items[id], held)
			}
			return err
		}
		if ctx.Err() == nil {
			w.notify(fmt.Sprintf("%v; the wave may have arrived, so it is looked for before it is sent again", c.batchFailure(err)))
		}
		return nil
	})
}

// lastBytes is the end of a body, without which the server has no batch.
type lastBytes struct {
	io.Reader
	before func() error

	once sync.Once
	err  error
}

func (l *lastBytes) Read(p []byte) (int, error) {
	l.once.Do(func() { l.err = l.before() })
	if l.err != nil {
		return 0, l.err
	}
	return l.Reader.Read(p)
}

// stop keeps them from being sent if they have not been: net/http may still read a body after the response.
func (l *lastBytes) stop() { l.once.Do(func() { l.err = io.ErrClosedPipe }) }

// collect looks at each open wave once, and stores the results of those that have ended.
func (w *Waves) collect(ctx context.Context) error {
	defer w.findUnused()
	for _, wave := range w.open() {
		c := w.client(wave.account)
		err := w.retry(ctx, c, func(ctx context.Context, send sender) error {
			if wave.batch == "" {
				if err := w.find(ctx, send, wave); err != nil || wave.batch == "" {
					return err
				}
			}
			batch, err := readBatch(send.get(ctx, "/"+wave.batch, nil))
			switch refusal, _ := errors.AsType[*wire.Error](err); {
			case refusal != nil && refusal.Status == http.StatusNotFound:
				return c.final(ErrFatal, "does not have the message batch %s", c.quote(wave.batch)).
					WithHint("use a key of the workspace that submitted it, or remove %s to ask its requests again", w.log.file.Name())
			case err != nil || !batch.Ended:
				return err
			case batch.Archived:
				w.notify("the results of " + c.quote(wave.batch) + " are no longer kept, so its requests are asked again")
			default:
				if err := w.download(ctx, send, c, wave); err != nil {
					return err
				}
			}
			w.lost = 0
			return w.log.add(waveRecord{Wave: wave.number, Closed: true})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Waves) download(ctx context.Context, send sender, c *client, wave *wave) error {
	count := 0
	err := send.results(ctx, wave.batch, func(id string, result gjson.Result) (bool, error) {
		count++
		if item := w.log.items[id]; item == nil || item.wave != wave || item.result != (journal.Span{}) {
			return true, nil // an earlier download came this far
		}
		var draft wire.Draft
		_ = anthropic.ReadResult(result, &wire.Request{}, &draft) // the request that takes it reports that
		return true, w.log.add(waveRecord{ID: id, Result: []byte(result.Raw), Usage: c.bill(draft.Usage, &draft)})
	})
	if err == nil && count < wave.size {
		return wire.Malformed(fmt.Sprintf("sent %d of the %d results of %s", count, wave.size, wave.batch))
	}
	return err
}

// find looks for a wave that has no receipt. Only results name their requests, so a batch of the same size and age has to end
// before it can be told from another's. If there is none, the wave is closed, and its requests are queued again.
func (w *Waves) find(ctx context.Context, send sender, wave *wave) error {
	const margin = 10 * time.Minute
	age, unsure := time.Since(wave.sent), false
	for query, more := (url.Values{"limit": {"1000"}}), true; more; {
		response, err := send.get(ctx, "", query)
		page, err := readJSON(response, err)
		if err != nil {
			return err
		} else if !page.Get("data").IsArray() {
			return wire.Malformed("did not list its message batches: " + page.Raw)
		}
		now, undated := http.ParseTime(response.Header.Get("Date")) // the two clocks need not agree
		if undated != nil {
			now = time.Now()
		}
		more = page.Get("has_more").Bool() && page.Get("data.0").Exists()
		for _, listed := range page.Get("data").ForEach { // newest first
			batch, err := anthropic.ReadBatch(listed)
			if err != nil {
				return err
			} else if batch.Created.Before(now.Add(-age - longTransfer - margin)) {
				more = false
				break
			}
			query.Set("after_id", batch.ID)
			if batch.Items != wave.size || batch.Archived || w.log.batches[batch.ID] {
				continue
			} else if !batch.Ended {
				unsure = true
				continue
			}
			ours := false
			if err := send.results(ctx, batch.ID, func(id string, _ gjson.Result) (bool, error) {
				ours = w.log.items[id] != nil && w.log.items[id].wave == wave
				return false, nil
			}); err != nil {
				return err
			} else if ours {
				return w.log.add(waveRecord{Wave: wave.number, Batch: batch.ID})
			}
		}
	}
	if unsure || age < listedWithin {
		return nil
	}
	if err := w.log.add(waveRecord{Wave: wave.number, Closed: true}); err != nil {
		return err
	}
	if w.lost++; w.lost > defaultRetries {
		return w.client(wave.account).final(ErrFatal, "has lost %d waves in a row", w.lost).WithHint("try again later")
	}
	w.notify("the wave never arrived, so its requests are asked again")
	return nil
}

// sender makes a request whose URL is below the path of the batches. It returns a success, or else a *wire.Error or the error of the connection.
// The results_url of a batch is never used: it could take the key to a server that the user did not name.
type sender func(context.Context, *http.Request) (*http.Response, error)

func (send sender) get(ctx context.Context, path string, query url.Values) (*http.Response, error) {
	return send(ctx, &http.Request{Method: http.MethodGet, URL: &url.URL{Path: path, RawQuery: query.Encode()}})
}

// results passes a batch's results to use, until that wants no more.
func (send sender) results(ctx context.Context, batch string, use func(id string, result gjson.Result) (more bool, err error)) error {
	response, err := send.get(ctx, "/"+batch+"/results", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, maxReply); lines.Scan(); {
		line := gjson.Parse(lines.Text())
		if line.Raw == "" {
			continue
		} else if !gjson.Valid(line.Raw) || !line.Get("result").IsObject() {
			return wire.Malformed("sent a broken result: " + line.Raw)
		}
		if more, err := use(line.Get("custom_id").Str, line.Get("result")); err != nil || !more {
			return err
		}
	}
	return lines.Err()
}

func readJSON(response *http.Response, err error) (gjson.Result, error) {
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return gjson.ParseBytes(body), err
}

func readBatch(response *http.Response, err error) (anthropic.Batch, error) {
	body, err := readJSON(response, err)
	if err != nil {
		return anthropic.Batch{}, err
	}
	return anthropic.ReadBatch(body)
}

// retry runs an exchange with the batch service again after a failure that may pass, and with a new key after one that was refused.
func (w *Waves) retry(ctx context.Context, c *client, exchange func(context.Context, sender) error) error {
	r, refusedKey := &retrying{pool: w.pool, client: c, retries: defaultRetries}, ""
	for failures := 1; ; failures++ {
		key, err := c.currentKey(ctx, refusedKey)
		if err != nil {
			return err
		}
		limited, cancel := context.WithTimeout(ctx, longTransfer)
		err = exchange(limited, c.batchSender(key))
		cancel()
		if err == nil || ctx.Err() != nil {
			return cause(ctx, err)
		}
		if _, worded := errors.AsType[*fault.Error](err); worded {
			return err
		}
		err = c.batchFailure(err)
		if fault.StatusOf(err) == fault.MissingDeps && c.command != nil && refusedKey == "" {
			refusedKey = key
			continue
		}
		f, ok := errors.AsType[*failure](err)
		if !ok || !f.transient {
			return err
		}
		wait := r.backoff(f, failures)
		if err := r.giveUp(f, failures, wait); err != nil {
			return err
		}
		w.notify(fmt.Sprintf("%s; trying again in %s", f.text, rounded(wait)))
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// batchFailure words the error of an exchange with the batch service.
func (c *client) batchFailure(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Status == http.StatusNotFound {
		return c.final(ErrFatal, "has no batch service at %s", c.Address).WithHint("check %s, or leave out --defer", c.addressSource())
	} else if ok {
		err = c.rejected(refusal, c.messages.Explain(refusal))
	} else {
		err = c.failed(nil, err)
	}
	if f, ok := errors.AsType[*failure](err); ok {
		f.limited, f.hint = false, "try again later; nothing that was submitted is lost"
	}
	return err
}

func (c *client) batchSender(key string) sender {
	return func(ctx context.Context, request *http.Request) (*http.Response, error) {
		target := *c.base
		target.Path += anthropic.BatchesPath + request.URL.Path
		target.RawQuery = strings.Trim(target.RawQuery+"&"+request.URL.RawQuery, "&")
		request.URL, request.Header = &target, c.header(c.messages, key)
		return succeeded(c.http.Do(request.WithContext(ctx)))
	}
}
