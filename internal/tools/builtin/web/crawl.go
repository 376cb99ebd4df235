package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"praison/internal/document"
	"praison/internal/document/webpage"
	"praison/internal/fault"
	"praison/internal/tools"
	"praison/internal/tools/builtin/files"
	"praison/internal/tools/builtin/web/page"
	"praison/internal/tools/retry"
)

const (
	maxURLs     = 20
	fetchAtOnce = 5
	// pageWait is short, because a slow site must leave time for the call's other pages.
	pageWait = 10 * time.Second
	// shortPage is the size in bytes below which a page may be a mere placeholder, with its content in its data.
	shortPage = 200
)

type crawlArgs struct {
	URLs  []string `json:"urls" jsonschema:"The pages to fetch, at most 20"`
	Whole bool     `json:"whole_page,omitempty" jsonschema:"Keep the site's menus, header, footer and embedded JSON too"`
}

// crawl fails only if every URL does. Otherwise the pages that failed are named beside those that did not.
func crawl(ctx context.Context, run *tools.Run, args crawlArgs) (tools.Result, error) {
	if len(args.URLs) == 0 || len(args.URLs) > maxURLs {
		return tools.Result{}, fmt.Errorf("%w: urls must list 1 to %d URLs", tools.ErrArguments, maxURLs)
	}
	pages, errs := make([]tools.Result, len(args.URLs)), make([]error, len(args.URLs))
	var group errgroup.Group
	group.SetLimit(fetchAtOnce)
	for i, link := range args.URLs {
		group.Go(func() error {
			// The pipeline's own recovery does not reach this goroutine, and a stranger's page must not end the run.
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fault.New(fault.Failed, "%s: cannot read the page: %v", link, cause)
				}
			}()
			if pages[i], errs[i] = fetch(ctx, run, page.Address(link), args.Whole); errs[i] != nil {
				errs[i] = fmt.Errorf("%s: %w", link, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	if !slices.Contains(errs, nil) {
		return tools.Result{}, errors.Join(errs...)
	}
	if len(pages) == 1 {
		return pages[0], nil
	}
	var result tools.Result
	var sections, notes, missing []string
	for i, p := range pages {
		if errs[i] != nil {
			run.Guard.TellRefusal(errs[i])
			notes, missing = append(notes, "Error: "+errs[i].Error()), append(missing, errs[i].Error())
			continue
		}
		sections = append(sections, fmt.Sprintf("=== %s ===\n%s", args.URLs[i], p.Text))
		result.Links = append(result.Links, p.Links...)
		result.Images = append(result.Images, p.Images...)
		if p.Note != "" {
			notes = append(notes, args.URLs[i]+": "+p.Note)
		}
		if p.Incomplete != "" {
			missing = append(missing, args.URLs[i]+": "+p.Incomplete)
		}
	}
	result.Text = strings.Join(sections, "\n\n")
	result.Incomplete = strings.Join(missing, "\n")
	result.Note, result.NoteFirst = strings.Join(notes, "\n"), true // a long text is cut before its end
	return result, nil
}

func fetch(ctx context.Context, run *tools.Run, link string, whole bool) (tools.Result, error) {
	g := run.Guard
	if err := g.CheckURL(link); err != nil {
		return tools.Result{}, err
	}
	client, mayEcho := g.HTTP(), g.MayCarry(link)
	client.Jar, _ = cookiejar.New(nil) // some sites redirect until their cookie comes back; this cannot fail
	if limit := client.CheckRedirect; mayEcho {
		// An allowed host may send us on to any URL that it is given.
		client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer")
			return errors.Join(limit(next, via), g.CheckURL(next.URL.String()))
		}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return tools.Result{}, err
	}
	req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, " ", "%20")
	req.Header.Set("Accept", "text/html, application/xhtml+xml, */*;q=0.8")
	resp, err := send(client, req, retry.NewQueue(pageWait), reply.busy)
	if err != nil {
		return tools.Result{}, err
	}
	if err := page.CheckStatus(resp.StatusCode); err != nil {
		return tools.Result{}, err
	}
	result, err := resp.content(ctx, run, whole)
	if err == nil && !mayEcho {
		result.Links = append(page.Links(result.Text), link)
	}
	return result, err
}

// content is the reply as the model reads it.
func (r reply) content(ctx context.Context, run *tools.Run, whole bool) (tools.Result, error) {
	declared, sniffed := r.Header.Get("Content-Type"), http.DetectContentType(r.body)
	// Servers label documents in any way, so the bytes decide.
	if name := "the file"; document.Is(name, r.body) || sniffed == "application/zip" {
		if doc, err := run.Documents.Read(ctx, name, r.body); err == nil {
			result := tools.Result{Text: doc.String()}
			_, err = files.ShowUnread(ctx, run, &result, name, r.body, doc)
			return result, err
		} else if !errors.Is(err, document.ErrBinary) {
			return tools.Result{}, err
		}
	}
	kind := strings.ToLower(declared)
	if kind == "" {
		kind = sniffed
	}
	kind, _, _ = strings.Cut(kind, ";")
	if !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(sniffed, "text/") {
		return tools.Result{}, fmt.Errorf("this is a file of type %s and %d bytes, not text", kind, len(r.body))
	}
	text, err := webpage.Decode(r.body, declared)
	if err != nil {
		return tools.Result{}, err
	}
	if !strings.Contains(kind, "html") {
		return tools.Result{Text: text, JSON: strings.HasSuffix(kind, "json")}, nil
	}
	return readPage(text, r.Request.URL, whole)
}

func readPage(source string, address *url.URL, whole bool) (tools.Result, error) {
	doc, err := webpage.Parse(source)
	if err != nil {
		return tools.Result{}, err
	}
	heading, data := page.Heading(webpage.Title(doc), address.Redacted()), webpage.ScriptData(doc)
	text, err := webpage.Markdown(doc, address, whole)
	if err != nil {
		return tools.Result{}, err
	}
	var result tools.Result
	if text == "" {
		const why = "the page has no text; if JavaScript draws it, only the browser tool can read it"
		if data == "" {
			return tools.Result{}, errors.New(why)
		}
		result = tools.Result{Note: "Note: " + why + ". This is the data that it holds.", NoteFirst: true, Incomplete: why}
	}
	if whole || len(text) < shortPage {
		text = strings.TrimSpace(text + "\n\n" + data)
	}
	result.Text = heading + text
	return result, nil
}
