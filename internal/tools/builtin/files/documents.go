package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"praison/internal/document"
	"praison/internal/guard"
	"praison/internal/plaintext"
	"praison/internal/tools"
)

// maxPictures is how many pages of a document one call shows a model as images.
const maxPictures = 10

// openDocument returns a document's bytes and sections.
func openDocument(ctx context.Context, documents *document.Reader, name string, file io.Reader) ([]byte, document.Document, error) {
	data, err := plaintext.ReadAtMost(file, name, document.MaxSize)
	if err != nil {
		return nil, nil, guard.PathError(name, err)
	}
	doc, err := documents.Read(ctx, name, data)
	return data, doc, err
}

func readDocument(ctx context.Context, run *tools.Run, args readArgs, file io.Reader) (tools.Result, error) {
	data, doc, err := openDocument(ctx, run.Documents, args.Path, file)
	if err != nil {
		return tools.Result{}, err
	}
	text, masker := doc.String(), run.Guard.Env.NewMaskReader()
	result, err := readLines(ctx, args, int64(len(text)), func() io.Reader { return masker.Mask(strings.NewReader(text)) })
	if err != nil {
		return tools.Result{}, err
	}
	// A page counts as asked for if the lines hold its label.
	labels := map[string]bool{}
	for line := range strings.Lines(result.Text) {
		labels[strings.TrimSpace(line)] = strings.HasPrefix(line, "[Page ")
	}
	asked := slices.DeleteFunc(slices.Clone(doc), func(s document.Section) bool { return s.Page > 0 && !labels[s.Label] })
	next, err := ShowUnread(ctx, run, &result, args.Path, data, asked)
	if next != nil {
		before, _, _ := strings.Cut(text, next.Label+"\n")
		result.Note += fmt.Sprintf("\n[Set start_line to %d for the next ones.]", 1+strings.Count(before, "\n"))
	}
	return result, err
}

// ShowUnread adds to a result what the text of a document lacks: an error for a step, and for a model a note
// and the first pages that are pictures. It returns the next such page, if there is one.
func ShowUnread(ctx context.Context, run *tools.Run, result *tools.Result, name string, data []byte, doc document.Document) (next *document.Section, err error) {
	if unread := doc.Unread(); unread != "" && result.Incomplete == "" {
		result.Incomplete = name + ": " + unread
	}
	if !tools.ForModel(ctx) {
		return nil, nil
	}
	var pages []int
	var lost document.Document
	for _, s := range doc {
		switch {
		case !s.Picture:
			lost = append(lost, s)
		case len(pages) < maxPictures:
			pages = append(pages, s.Page)
		case next == nil:
			next = &s
		}
	}
	pictures, err := run.Documents.Draw(ctx, name, data, pages)
	for _, picture := range pictures {
		result.Images = append(result.Images, tools.Image{MIME: "image/jpeg", Data: picture.JPEG})
	}
	notes := []string{result.Note}
	if unread := lost.Unread(); unread != "" {
		notes = append(notes, "[Not all could be read: "+unread+".]")
	}
	if pages != nil {
		notes = append(notes, fmt.Sprintf("[These pages are pictures, and come as images: %s.]", strings.ReplaceAll(strings.Trim(fmt.Sprint(pages), "[]"), " ", ", ")))
	}
	if next != nil {
		notes = append(notes, fmt.Sprintf("[There are more from page %d on, which are not shown.]", next.Page))
	}
	result.Note, result.NoteFirst = strings.TrimSpace(strings.Join(notes, "\n")), true
	return next, err
}

// scanDocument searches a document's text, whose lines are those that read_file gives. What the text lacks goes to the walk.
func (s *scanner) scanDocument(ctx context.Context, w *walk, rel string, file io.Reader) error {
	_, doc, err := openDocument(ctx, s.documents, rel, file)
	if err != nil {
		return err
	}
	if unread := doc.Unread(); unread != "" {
		w.miss(rel, errors.New(unread))
	}
	return s.scan(ctx, rel, strings.NewReader(doc.String()))
}
