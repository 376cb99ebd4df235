package document_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"praison/internal/document"
	. "praison/internal/document/documenttest"
)

func run(text string) string { return "<r><t>" + text + "</t></r>" }

func item(list, level int, text string) string {
	return fmt.Sprintf(`<p><pPr><numPr><ilvl val="%d"/><numId val="%d"/></numPr></pPr>%s</p>`, level, list, run(text))
}

var wordBody = `<document><body><p><pPr><pStyle val="Mine"/></pPr>` + run("Terms") + `</p>` +
	`<p>` + run("Pay in ") + `<del><r><delText>30</delText></r></del><ins>` + run("60") + `</ins><moveFrom>` + run("moved") + `</moveFrom>` + run(" days") +
	`<r><footnoteReference id="2"/><commentReference id="0"/></r><r><rPr><vanish/></rPr><t>hidden</t></r></p>` +
	`<p><pPr><rPr><del/></rPr></pPr>` + run("Joined ") + `</p><p><hyperlink r:id="url">` + run("here") + `</hyperlink>` +
	`<r><AlternateContent><Choice><txbxContent><p>` + run("Box") + `</p></txbxContent></Choice><Fallback>` + run("Box") + `</Fallback></AlternateContent></r></p>` +
	item(1, 0, "One") + item(1, 1, "Inner") + item(1, 1, "Next") + item(1, 0, "Two") + item(1, 1, "Again") + item(2, 0, "Restart") + item(1, 2, "Dot") +
	`<tbl><tr><tc><tcPr><gridSpan val="2"/></tcPr><p>` + run("Wide") + `</p></tc><tc><p>` + run("a|b") + `</p></tc></tr>` +
	`<tr><trPr><del/></trPr><tc><p>` + run("Gone") + `</p></tc></tr><tr><tc/><tc/><tc><p>` + run("10") + `<r><rPr><vertAlign val="superscript"/></rPr><t>6</t></r></p></tc></tr></tbl>` +
	`</body></document>`

var wordParts = Parts{
	"styles":    `<styles><style styleId="berschrift2"><name val="heading 2"/></style><style styleId="Mine"><basedOn val="berschrift2"/></style></styles>`,
	"footnotes": `<footnotes><footnote id="2"><p>` + run("Working days.") + `</p></footnote></footnotes>`,
	"comments":  `<comments><comment id="0" author="Ann"><p>` + run("Too long?") + `</p></comment></comments>`,
	"footer1":   `<ftr><p>` + run("Draft") + `</p></ftr>`,
	"numbering": `<numbering><abstractNum abstractNumId="7"><lvl ilvl="0"><start val="1"/><lvlText val="%1."/></lvl>` +
		`<lvl ilvl="1"><numFmt val="lowerRoman"/><lvlText val="%1(%2)"/></lvl><lvl ilvl="2"><numFmt val="bullet"/></lvl></abstractNum>` +
		`<num numId="1"><abstractNumId val="7"/></num><num numId="2"><abstractNumId val="7"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></numbering>`,
}

func TestWord(t *testing.T) {
	doc := newReader(t).gives("a.docx", Office(wordBody, wordParts), `## Terms

Pay in 60 days[^1]

[^1]: Working days.

[Comment by Ann: Too long?]

Joined [here](https://a.test/)

Box

1. One
  1(i) Inner
  1(ii) Next
2. Two
  2(i) Again
1. Restart
    - Dot

| Wide |  | a\|b |
|---|---|---|
|  |  | 10^6 |

[Footer: Draft]
`)
	if doc[0].Heading != "Terms" {
		t.Errorf("the heading is %q", doc[0].Heading)
	}
}

func shape(kind string, paragraphs string) string {
	return `<sp><nvSpPr><nvPr><ph type="` + kind + `"/></nvPr></nvSpPr><txBody>` + paragraphs + `</txBody></sp>`
}

func TestSlides(t *testing.T) {
	points := func(tag, a, b string) string {
		return fmt.Sprintf(`<%s><pt idx="0"><v>%s</v></pt><pt idx="1"><v>%s</v></pt></%[1]s>`, tag, a, b)
	}
	doc := newReader(t).gives("a.pptx", Office(`<presentation><sldIdLst><sldId id="256" r:id="slide1"/></sldIdLst></presentation>`, Parts{
		"slide1": `<sld show="0"><cSld><spTree>` + shape("body", `<p>`+run("One")+`</p><p><pPr lvl="1"><buAutoNum/></pPr>`+run("Two")+`</p>`) +
			`<grpSp>` + shape("title", `<p>`+run("Plan")+`</p>`) + `<pic><nvPicPr><cNvPr descr="A map"/></nvPicPr></pic></grpSp>` +
			`<graphicFrame><graphicData><tbl><tr><tc><p>` + run("Cell") + `</p></tc></tr></tbl></graphicData></graphicFrame>` +
			`<graphicFrame><graphicData><chart r:id="chart1"/></graphicData></graphicFrame></spTree></cSld></sld>`,
		"chart1":         `<chartSpace><chart><ser><tx><v>Sales</v></tx>` + points("cat", "May", "June") + points("val", "3", "4") + `</ser></chart></chartSpace>`,
		"notesSlide1":    `<notes>` + shape("sldNum", `<p>`+run("1")+`</p>`) + shape("body", `<p>`+run("Speak up")+`</p>`) + `</notes>`,
		"comments1":      `<cmLst><cm authorId="0"><text>Why?</text></cm></cmLst>`,
		"commentAuthors": `<cmAuthorLst><cmAuthor id="0" name="Ann"/></cmAuthorLst>`,
	}), "[Slide 1 of 1] (hidden)\n# Plan\n\n- One\n  1. Two\n\n(image: A map)\n\n| Cell |\n|---|\n\n(chart)\n|  | Sales |\n|---|---|\n| May | 3 |\n| June | 4 |\n\n"+
		"Speaker notes: Speak up\n\n[Comment by Ann: Why?]\n")
	if doc[0].Page != 1 || doc[0].Heading != "Plan" {
		t.Errorf("got %+v", doc[0])
	}
}

const workbook = `<workbook><workbookPr date1904="1"/><sheets><sheet name="Old" state="hidden" r:id="worksheet1"/></sheets></workbook>`

func TestSheets(t *testing.T) {
	r := newReader(t)
	r.gives("a.xlsx", Office(workbook, Parts{
		"styles": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts><cellStyleXfs><xf numFmtId="9"/></cellStyleXfs>` +
			`<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="10"/><xf numFmtId="164"/></cellXfs></styleSheet>`,
		"sharedStrings": `<sst><si>` + run("東") + run("京_x000D_\n!") + `<rPh><t>トウ</t></rPh></si></sst>`,
		"comments":      `<comments><comment ref="B2"><text>` + run("Check") + `</text></comment></comments>`,
		"worksheet1": `<worksheet><row r="2"><c r="B2" t="s"><v>0</v></c><c s="1"><v>366</v></c><c s="2"><v>0.075</v></c><c r="XFD2" s="3"><v>501</v></c></row>` +
			`<row r="1048576"><c r="B1048576"><f>0.1+0.2</f><v>0.30000000000000004</v></c><c t="b"><v>1</v></c><c t="e"><f>1/0</f><v>#DIV/0!</v></c></row></worksheet>`,
	}), "## Old (hidden)\n| 東京 ! | 1905-01-01 | 7.50% | 00501 |\n|---|---|---|---|\n| 0.3 | TRUE | #DIV/0! |  |\nB2 [Comment: Check]\n\n")

	doc := r.gives("b.xlsx", Workbook("One\na", "Two\nb,=1+1"), "## One\n| a |\n|---|\n\n## Two\n| b | =1+1 |\n|---|---|\n\n")
	if !strings.Contains(doc.Unread(), "Two!B1 has no stored value") {
		t.Errorf("unread: %s", doc.Unread())
	}
}

func TestSmallFilesThatUnpackToMuch(t *testing.T) {
	r := newReader(t)
	r.fails("bomb.docx", Word(strings.Repeat(" ", 48<<20)), "unpacks to more than")
	r.fails("deep.docx", Word(strings.Repeat("<a>", 300)), "256 levels")
	r.fails("echo.xlsx", Office(workbook, Parts{
		"sharedStrings": "<sst><si><t>" + strings.Repeat("a", 1<<20) + "</t></si></sst>",
		"worksheet1":    "<worksheet>" + strings.Repeat(`<row><c t="s"><v>0</v></c></row>`, 100) + "</worksheet>",
	}), "more than 64 MiB of text")
}

func FuzzOffice(f *testing.F) {
	f.Add(wordBody, wordParts["numbering"])
	f.Add(workbook, `<worksheet><row r="2"><c r="B2" s="1"><f>1</f><v>3</v></c></row></worksheet>`)
	f.Add(`<presentation><sldIdLst><sldId r:id="worksheet1"/></sldIdLst></presentation>`, `<sld><cSld><spTree>`+shape("body", `<p><pPr lvl="1"/>`+run("a")+`</p>`)+`</spTree></cSld></sld>`)
	f.Fuzz(func(t *testing.T, main, part string) {
		file := Office(main+" ", Parts{"numbering": part + " ", "worksheet1": part + " ", "styles": wordParts["styles"]})
		if doc, err := document.NewReader("").Read(t.Context(), "a.docx", []byte(file)); err == nil && !utf8.ValidString(doc.String()) {
			t.Errorf("%q is not UTF-8", doc)
		}
	})
}
