// Package documenttest makes small PDF and Office files for tests and benchmarks.
package documenttest

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Cache returns a cache folder that lasts, so that all tests share one compiled PDFium.
func Cache(t testing.TB) string {
	t.Helper()
	dir, err := os.UserCacheDir()
	if dir = filepath.Join(dir, "praison-tests"); err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Scan is the content of a page that is one grey image.
const Scan = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q "

// Text is content that puts a line of 10 points at a place on a page.
func Text(x, y int, text string) string {
	return fmt.Sprintf("BT /F 10 Tf %d %d Td (%s) Tj ET ", x, y, text)
}

// Stream is an object of a PDF that holds data.
func Stream(keys, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(data), data)
}

// PDF returns a file with a page for each content.
func PDF(pages ...string) string {
	objects, kids := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}, ""
	for _, content := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", len(objects)+2), Stream("", content))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]/MediaBox[0 0 612 792]"+
		"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>> >> >> >>", len(pages), kids)
	return Objects(objects...)
}

// Objects returns a PDF of objects that count from 1, of which the first is the catalog.
func Objects(objects ...string) string {
	file, index := "%PDF-1.7\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n", file, index, len(objects)+1, len(file))
}

// Parts are the XML parts of an Office file. Every part has a link to each, whose id is the part's name
// and whose kind is that name without its digits.
type Parts = map[string]string

// Office returns an Office file. In its XML, the prefix r is declared for the ids of links, and the link "url" leads to https://a.test/.
func Office(main string, parts Parts) string {
	const types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, types, kind, target)
	}
	var file strings.Builder
	archive := zip.NewWriter(&file)
	add := func(name, content string) { // a Builder does not fail
		at := strings.IndexAny(content, " />")
		w, _ := archive.Create(name)
		_, _ = fmt.Fprintf(w, `%s xmlns:r="%s"%s`, content[:at], types, content[at:])
	}
	links := `<Relationships><Relationship Id="url" Type="` + types + `/hyperlink" Target="https://a.test/" TargetMode="External"/>`
	names := slices.Sorted(maps.Keys(parts))
	for _, name := range names {
		links += link(name, strings.TrimRight(name, "0123456789"), name+".xml")
	}
	add("_rels/.rels", "<Relationships>"+link("main", "officeDocument", "in/main.xml")+"</Relationships>")
	for _, name := range append(names, "main") {
		add("in/_rels/"+name+".xml.rels", links+"</Relationships>")
		if name != "main" {
			add("in/"+name+".xml", parts[name])
		}
	}
	add("in/main.xml", main)
	_ = archive.Close()
	return file.String()
}

// Word returns a .docx with a paragraph for each text.
func Word(paragraphs ...string) string {
	return Office("<document><body><p><r><t>"+strings.Join(paragraphs, "</t></r></p><p><r><t>")+"</t></r></p></body></document>", nil)
}

// Workbook returns an .xlsx. Each sheet is its name, a line break, and rows of cells with commas between them.
// A cell that starts with = is a formula with no value.
func Workbook(sheets ...string) string {
	main, parts := "<workbook><sheets>", Parts{}
	for i, sheet := range sheets {
		name, rows, _ := strings.Cut(sheet, "\n")
		part, data := fmt.Sprint("worksheet", i), "<worksheet><sheetData>"
		for row := range strings.SplitSeq(rows, "\n") {
			data += "<row>"
			for cell := range strings.SplitSeq(row, ",") {
				if formula, ok := strings.CutPrefix(cell, "="); ok {
					data += "<c><f>" + formula + "</f><v/></c>"
				} else {
					data += `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
				}
			}
			data += "</row>"
		}
		main, parts[part] = main+fmt.Sprintf(`<sheet name="%s" r:id="%s"/>`, name, part), data+"</sheetData></worksheet>"
	}
	return Office(main+"</sheets></workbook>", parts)
}
