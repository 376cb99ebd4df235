package document_test

import (
	"bytes"
	"fmt"
	"image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"praison/internal/document"
	. "praison/internal/document/documenttest"
	"praison/internal/testenv"
)

const onePage = "[Page 1 of 1]\n"

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestKindsOfPDF(t *testing.T) {
	const table = "| Item | Debit | Credit |\n|---|---|---|\n| Fee | 10.00 |  |\n| Interest |  | 20.00 |\n"
	r := newReader(t)
	var first []int
	for name, want := range map[string]string{
		"form.pdf": "Applicant: Robin Example", "hebrew.pdf": "חשבונית", "japanese.pdf": "請求書", "tex.pdf": "filed",
		"aes256.pdf": "Invoice total 42", "debit.pdf": table + "| Transfer | 30.00 |  |", "credit.pdf": table + "| Transfer |  | 30.00 |",
	} {
		r.gives(name, contentOf(t, filepath.Join("testdata", name)), onePage+want+"\n")
		if first == nil {
			first = r.IdleChildren()
		}
	}
	if now := r.IdleChildren(); len(now) != 1 || !slices.Equal(now, first) {
		t.Errorf("child %v read the first file, and %v are left", first, now)
	}
}

func TestPDFLayout(t *testing.T) {
	const prose = "of a column that is long enough to be prose"
	var columns, left, right string
	for x, side := range map[int]*string{50: &left, 320: &right} {
		for i := range 3 {
			*side += Text(x, 700-12*i, fmt.Sprint(x, " ", i, " ", prose))
		}
	}
	for _, x := range []int{50, 320} {
		for i := range 3 {
			columns += fmt.Sprintln(x, i, prose)
		}
	}
	byColumn := Text(50, 700, "A") + Text(50, 686, "one") + Text(50, 672, "two") + Text(200, 700, "B") + Text(200, 672, "2") + Text(300, 700, "C") + Text(300, 686, "1")
	const table = "| A | B | C |\n|---|---|---|\n| one |  | 1 |\n| two | 2 |  |\n"
	r := newReader(t)
	for name, c := range map[string][2]string{
		"columns of prose":       {left + right, columns},
		"drawn column by column": {byColumn, table},
		"turned on its side":     {"0 1 -1 0 750 0 cm " + byColumn, table},
		"heading drawn last":     {Text(50, 600, "Body") + Text(50, 700, "Heading"), "Heading\nBody\n"},
		"hyphens":                {Text(50, 700, "an exam-") + Text(50, 688, "ple of Anglo-") + Text(50, 676, "Saxon verse"), "an example\nof Anglo-Saxon\nverse\n"},
		"a list":                 {Text(50, 700, "1.") + Text(80, 700, "One") + Text(50, 686, "2.") + Text(80, 686, "Two"), "1. One\n2. Two\n"},
		"a remark between rows": {Text(50, 700, "A") + Text(100, 700, "B") + Text(300, 700, "C") + Text(50, 686, "a remark across columns") +
			Text(50, 672, "x") + Text(300, 672, "1") + Text(50, 658, "y") + Text(100, 658, "2"),
			"| A | B | C |\n|---|---|---|\n| a remark across columns |  |  |\n| x |  | 1 |\n| y | 2 |  |\n"},
		"amounts on the right": {Text(50, 700, "Item") + Text(200, 700, "Sum") + Text(50, 686, "Fee") + Text(260, 686, "5"), "| Item | Sum |\n|---|---|\n| Fee | 5 |\n"},
	} {
		r.gives(name, PDF(c[0]), onePage+c[1])
	}
}

func TestPDFFields(t *testing.T) {
	const widget = "<</Type/Annot/Subtype/Widget/P 3 0 R"
	newReader(t).gives("form.pdf", Objects(
		"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R 7 0 R]>> >>",
		"<</Type/Pages/Count 1/Kids[3 0 R]/MediaBox[0 0 612 792]>>",
		"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Annots[6 0 R 7 0 R 8 0 R]/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>> >> >> >>",
		Stream("", Text(50, 700, "Name")+Text(70, 600, "I agree")),
		"<</FT/Tx/T(name)/V(Ann)/Kids[6 0 R]>>",
		widget+"/Parent 5 0 R/Rect[100 696 200 712]>>",
		widget+"/FT/Btn/T(ok)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>> >>/Rect[50 598 60 608]>>",
		"<</Type/Annot/Subtype/Text/Contents(Is this right?)/Rect[0 0 9 9]>>",
	), onePage+"Name Ann\n[x] I agree\n[Comment: Is this right?]\n")
}

func TestPDFFromChromium(t *testing.T) {
	const hebrew, arabic = "זו חשבונית מספר 1234 של Acme Ltd (בדיקה) לשנת 2024.", "هذه فاتورة رقم 42 للسلام"
	dir := t.TempDir()
	page, printed := filepath.Join(dir, "page.html"), filepath.Join(dir, "page.pdf")
	if err := os.WriteFile(page, []byte(`<meta charset="utf-8"><h1>Office report</h1><p>Grüße, Привет, שלום עולם and more.<p dir=rtl>`+hebrew+`<p dir=rtl>`+arabic+
		`</p><table width=100% style="break-before: page"><tr><td>Item<td>Debit<td>Credit<tr><td>Total<td><td>1,204.50</table>`), 0o600); err != nil {
		t.Fatal(err)
	}
	chromium := exec.CommandContext(t.Context(), testenv.Need(t, "chromium"), "--headless", "--no-sandbox", "--no-pdf-header-footer", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+t.TempDir(), "--print-to-pdf="+printed, page)
	if output, err := chromium.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	newReader(t).gives("page.pdf", contentOf(t, printed), "[Page 1 of 2]\nOffice report\nGrüße, Привет, שלום עולם and more.\n"+hebrew+"\n"+arabic+
		"\n[Page 2 of 2]\n| Item | Debit | Credit |\n|---|---|---|\n| Total |  | 1,204.50 |\n")
}

func TestScannedPages(t *testing.T) {
	r, file := newReader(t), PDF(Text(50, 700, "Typed"), Scan, "", Scan+Text(50, 20, "Stamp"), "0 0 100 100 re f")
	doc := r.gives("scan.pdf", file, "[Page 1 of 5]\nTyped\n[Page 2 of 5]\n[Page 3 of 5]\n[Page 4 of 5]\nStamp\n[Page 5 of 5]\n")
	if got := doc.Unread(); got != "page 2 is a picture with no text (and 1 more)" {
		t.Errorf("unread: %s", got)
	}
	_, pictures, err := r.Whole(t.Context(), "scan.pdf", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	var seen []string
	for _, picture := range pictures {
		image, err := jpeg.Decode(bytes.NewReader(picture.JPEG))
		if err != nil {
			t.Fatal(err)
		}
		red, _, _, _ := image.At(600, 600).RGBA()
		seen = append(seen, fmt.Sprint(picture.Page, image.Bounds().Dy(), (red>>8+8)/16))
	}
	if want := []string{"2 1568 8", "4 1568 8", "5 1568 16"}; !slices.Equal(seen, want) { // page, height, grey from 0 to 16
		t.Errorf("got %q", seen)
	}
	if _, _, err := r.Whole(t.Context(), "long.pdf", []byte(PDF(slices.Repeat([]string{Scan}, document.MaxPictures+1)...))); err == nil {
		t.Error("there is no limit on pictures")
	}
}

func TestBadPDFFailsAlone(t *testing.T) {
	r, good := newReader(t), PDF(Text(50, 700, "Fine"))
	r.fails("cut.pdf", good[:60], "damaged")
	r.fails("locked.pdf", strings.Replace(contentOf(t, "testdata/aes256.pdf"), "/R 6", "/R 5", 1), "password")
	if got := r.read("lost.pdf", strings.Replace(good, "/Count 1/Kids[3 0 R ", "/Count 2/Kids[3 0 R 9 0 R", 1)).Unread(); got != "page 2 is damaged" {
		t.Errorf("unread: %s", got)
	}
	// Each form draws the next ten times.
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Count 1/Kids[3 0 R]>>",
		"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</XObject<</X 5 0 R>> >> >>", Stream("", "/X Do")}
	for range 12 {
		objects = append(objects, Stream(fmt.Sprintf("/Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</X %d 0 R>> >>", len(objects)+2), strings.Repeat("/X Do ", 10)))
	}
	r.SetPageLimit(100 * time.Millisecond)
	r.fails("endless.pdf", Objects(objects...), "more than 100ms on one page")
	r.SetPageLimit(time.Minute)
	r.gives("good.pdf", "Mail header\r\n"+good, onePage+"Fine\n")
}
