package pdfium

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"praison/internal/document"
	"praison/internal/plaintext"
)

const (
	pictureSide = 1568 // pixels; models scale a larger image down
	stampSize   = 60   // characters; no more on a scan are a page number or a scanner's stamp
)

// file is an open PDF.
type file struct {
	pdfium.Pdfium
	doc  references.FPDF_DOCUMENT
	form references.FPDF_FORMHANDLE // empty until a page has a field
}

// send gives the pages in draw as images or, if there are none, the text of every page.
func (f *file) send(draw []int, send func(document.Reply)) {
	for _, number := range draw {
		send(document.Reply{Section: document.Section{Page: number}, JPEG: f.draw(number)})
	}
	if len(draw) > 0 {
		return
	}
	count, size := must(f.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.doc})).PageCount, 0
	if count == 0 || count > maxPages {
		panic(failure{fmt.Errorf("it has %d pages, and must have from 1 to %d", count, maxPages)})
	}
	for number := 1; number <= count; number++ {
		var section document.Section
		switch err := catch(func() { section = f.read(number) }); {
		case errors.Is(err, pdfiumerrors.ErrPage):
			section = document.Section{Page: number, Unread: fmt.Sprintf("page %d is damaged", number)}
		case err != nil:
			panic(failure{fmt.Errorf("page %d is damaged, or needs more than %d MiB of memory", number, maxMemory>>20)})
		}
		if size += len(section.Text); size > document.MaxText {
			panic(failure{fmt.Errorf("it holds more than %d MiB of text; split it", document.MaxText>>20)})
		}
		send(document.Reply{Section: section})
	}
}

// page names a page, which stays loaded until another is named.
func (f *file) page(number int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: f.doc, Index: number - 1}}
}

func (f *file) read(number int) document.Section {
	page := f.page(number)
	chars, turns := f.chars(page)
	fields, comments := f.annotations(page, turns)
	legible, illegible := 0, 0
	for _, c := range chars {
		if c.r == unicode.ReplacementChar || unicode.Is(unicode.Co, c.r) {
			illegible++
		} else if !unicode.IsSpace(c.r) {
			legible++
		}
	}
	blank := legible+illegible == 0 && must(f.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})).Count == 0
	section := document.Section{Page: number}
	if legible <= illegible && !blank { // a font need not say what its characters are
		chars = nil
		section.Unread = fmt.Sprintf("page %d is a picture with no text", number)
	}
	section.Picture = section.Unread != "" || legible <= stampSize && f.mostlyImage(page)
	section.Text = layOut(chars, fields) + comments
	return section
}

// chars returns a page's characters in PDFium's reading order, and by how many quarters the page is turned to stand them upright.
func (f *file) chars(page requests.Page) (chars []char, turns int) {
	text := must(f.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})).TextPage
	count := must(f.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: text})).Count
	var votes [4]int
	for i := range count {
		r := rune(must(f.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: text, Index: i})).Unicode)
		if last := len(chars) - 1; last >= 0 && utf16.IsSurrogate(chars[last].r) && utf16.IsSurrogate(r) {
			chars[last].r = utf16.DecodeRune(chars[last].r, r)
			continue
		}
		c := char{r: r}
		if r == ' ' || !unicode.IsSpace(r) {
			c.box = boxOf(must(f.FPDFText_GetLooseCharBox(&requests.FPDFText_GetLooseCharBox{TextPage: text, Index: i})).Rect)
		}
		if !unicode.IsSpace(r) {
			if r != lineEndHyphen && unicode.IsControl(r) {
				c.r = unicode.ReplacementChar
			}
			angle := must(f.FPDFText_GetCharAngle(&requests.FPDFText_GetCharAngle{TextPage: text, Index: i})).CharAngle
			c.turns = int(math.Round(float64(angle)/(math.Pi/2))) & 3
			votes[c.turns]++
		}
		chars = append(chars, c)
	}
	must(f.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: text}))
	for quarter, n := range votes {
		if n > votes[turns] {
			turns = quarter
		}
	}
	for i := range chars {
		chars[i].box, chars[i].turns = chars[i].turned(turns), (chars[i].turns-turns)&3
	}
	return chars, turns
}

func boxOf(r structs.FPDF_FS_RECTF) box {
	return box{left: min(r.Left, r.Right), right: max(r.Left, r.Right), bottom: min(r.Bottom, r.Top), top: max(r.Bottom, r.Top)}
}

// annotations returns what lies over a page's own text: filled fields and typed text with their places, and comments as lines.
func (f *file) annotations(page requests.Page, turns int) (fields []cell, comments string) {
	for i := range must(f.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})).Count {
		found, err := f.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: i})
		if err != nil {
			continue // an entry that is no annotation, which a viewer does not show either
		}
		a, text := found.Annotation, ""
		hidden := must(f.FPDFAnnot_GetFlags(&requests.FPDFAnnot_GetFlags{Annotation: a})).Flags&enums.FPDF_ANNOT_FLAG_HIDDEN != 0
		switch kind := must(f.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: a})).Subtype; {
		case hidden, kind == enums.FPDF_ANNOT_SUBTYPE_LINK, kind == enums.FPDF_ANNOT_SUBTYPE_POPUP:
		case kind == enums.FPDF_ANNOT_SUBTYPE_WIDGET:
			text = f.fieldValue(a)
		case kind == enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
			text = f.entry(a, "Contents")
		default:
			if comment := f.entry(a, "Contents"); comment != "" {
				comments += "[Comment: " + comment + "]\n"
			}
		}
		if text != "" {
			fields = append(fields, cell{boxOf(must(f.FPDFAnnot_GetRect(&requests.FPDFAnnot_GetRect{Annotation: a})).Rect).turned(turns), []byte(text)})
		}
		must(f.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: a}))
	}
	return fields, comments
}

// entry returns a text or a name of an annotation, or "" if it has none, which the library calls an error.
func (f *file) entry(a references.FPDF_ANNOTATION, key string) string {
	found, err := f.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: a, Key: key})
	if err != nil {
		return ""
	}
	return plaintext.OneLine(found.Value)
}

func (f *file) fieldValue(a references.FPDF_ANNOTATION) string {
	if f.form == "" {
		f.form = must(f.FPDFDOC_InitFormFillEnvironment(&requests.FPDFDOC_InitFormFillEnvironment{Document: f.doc, FormFillInfo: noViewer()})).FormHandle
	}
	kind, err := f.FPDFAnnot_GetFormFieldType(&requests.FPDFAnnot_GetFormFieldType{FormHandle: f.form, Annotation: a})
	if err != nil { // the form does not list the field, as happens when files are joined
		return f.entry(a, "V")
	}
	if kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_CHECKBOX || kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_RADIOBUTTON {
		if state := f.entry(a, "AS"); state != "" && state != "Off" {
			return "[x]"
		}
		return "[ ]"
	}
	value, err := f.FPDFAnnot_GetFormFieldValue(&requests.FPDFAnnot_GetFormFieldValue{FormHandle: f.form, Annotation: a})
	if err != nil {
		return "" // it has none
	}
	return plaintext.OneLine(value.FormFieldValue)
}

// noViewer has the functions that PDFium needs of a program that shows forms.
func noViewer() structs.FPDF_FORMFILLINFO {
	return structs.FPDF_FORMFILLINFO{
		FFI_Invalidate:         func(references.FPDF_PAGE, float64, float64, float64, float64) {},
		FFI_SetCursor:          func(enums.FXCT) {},
		FFI_SetTimer:           func(int, func(int)) int { return 0 },
		FFI_KillTimer:          func(int) {},
		FFI_GetLocalTime:       func() (none structs.FPDF_SYSTEMTIME) { return none },
		FFI_GetPage:            func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE { return nil },
		FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return enums.FPDF_PAGE_ROTATION_NONE },
		FFI_ExecuteNamedAction: func(string) {},
	}
}

// mostlyImage reports whether images cover more than half of a page.
func (f *file) mostlyImage(page requests.Page) bool {
	var area float32
	for i := range must(f.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})).Count {
		object := must(f.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})).PageObject
		// A program that stamps a scan often wraps the page in a form first.
		if kind := must(f.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})).Type; kind == enums.FPDF_PAGEOBJ_IMAGE || kind == enums.FPDF_PAGEOBJ_FORM {
			b := must(f.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object}))
			area += (b.Right - b.Left) * (b.Top - b.Bottom)
		}
	}
	width := must(f.FPDF_GetPageWidthF(&requests.FPDF_GetPageWidthF{Page: page})).PageWidth
	return 2*area > width*must(f.FPDF_GetPageHeightF(&requests.FPDF_GetPageHeightF{Page: page})).PageHeight
}

func (f *file) draw(number int) []byte {
	drawn := must(f.RenderPageInPixels(&requests.RenderPageInPixels{Page: f.page(number), Width: pictureSide, Height: pictureSide,
		RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT}))
	defer drawn.Cleanup()
	pixels := drawn.Result.RenderedImage.(*image.RGBA).Pix // the default format
	for i := 0; i < len(pixels); i += 4 {                  // onto white paper: what is transparent would be black in a JPEG
		if alpha := int(pixels[i+3]); alpha < 255 {
			for j := i; j < i+3; j++ {
				pixels[j] = byte(int(pixels[j])*alpha/255 + 255 - alpha)
			}
		}
	}
	var data bytes.Buffer
	return must(&data, jpeg.Encode(&data, drawn.Result.RenderedImage, &jpeg.Options{Quality: 80})).Bytes()
}
