package document

import (
	"context"
	"fmt"
)

// ChildFlag, followed by the cache folder, starts this program as a reader of PDFs. Package pdfium is that reader.
const ChildFlag = "-read-pdf"

// Request is a line of JSON on the reader's stdin, which the bytes of a PDF follow.
type Request struct {
	Size int
	Draw []int // the pages to give as images; with none, the text of every page
}

// Reply is a line of JSON on the reader's stdout. One says that it is ready; then each request gets one for each page, and one that is Done.
type Reply struct {
	Section
	JPEG  []byte `json:",omitempty"`
	Done  bool   `json:",omitempty"`
	Error string `json:",omitempty"`
}

func (r *Reader) readPDF(ctx context.Context, data []byte) (Document, error) {
	replies, err := r.ask(ctx, data, nil)
	doc := make(Document, len(replies))
	for i, reply := range replies {
		doc[i] = reply.Section
		doc[i].Label = fmt.Sprintf("[Page %d of %d]", reply.Page, len(replies))
	}
	return doc, err
}

// Draw returns pages of a PDF as images, of 1,568 pixels on their longer side.
func (r *Reader) Draw(ctx context.Context, name string, data []byte, pages []int) ([]Picture, error) {
	if len(pages) == 0 {
		return nil, nil
	}
	replies, err := r.ask(ctx, data, pages)
	var pictures []Picture
	for _, reply := range replies {
		pictures = append(pictures, Picture{reply.Page, reply.JPEG})
	}
	return pictures, named(ctx, name, err)
}
