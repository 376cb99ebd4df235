package rows

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var tickets = Wanted{Required: []string{"ticket_text"}, Names: []string{"id"}}

// show gives each row as its line and its object, or as its error.
func show(r io.Reader, name string, wanted Wanted) string {
	table, err := Open(r, name, wanted)
	if err != nil {
		return "refused: " + err.Error()
	}
	var shown []string
	for row := range table.All() {
		if row.Err != nil {
			shown = append(shown, row.Err.Error())
		} else {
			shown = append(shown, Object(row.Fields).Text)
		}
	}
	if table.Err() != nil {
		shown = append(shown, "ended: "+table.Err().Error())
	}
	return strings.Join(shown, "\n")
}

func TestSavedForms(t *testing.T) {
	const want = `{"id":"007","ticket_text":"a, b; \"c\"\nd"}` + "\n" + `{"id":"2","ticket_text":"é"}`
	const clean = "id,ticket_text\n007,\"a, b; \"\"c\"\"\nd\"\n2,é\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	separated := func(by string) string {
		return strings.NewReplacer("id,", "id"+by, "007,", "007"+by, "2,", "2"+by).Replace(clean)
	}
	for name, text := range map[string]string{
		"clean":          clean,
		"bom":            "\uFEFF" + clean,
		"utf-16":         utf16,
		"crlf":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":             strings.ReplaceAll(clean, "\n", "\r"),
		"no last end":    strings.TrimSuffix(clean, "\n"),
		"semicolons":     separated(";"),
		"tabs":           separated("\t"),
		"spaces":         separated(", "),
		"sep line":       "sep=;\n" + separated(";"),
		"title":          "Open tickets\n" + clean,
		"padded title":   "Ticket text,\n,\n" + clean,
		"title of two":   "Exported,2 May\n\n" + clean,
		"empty rows":     "\n" + strings.Replace(clean, "2,", ",\n\n2,", 1) + ",\n \n",
		"empty columns":  "id,ticket_text,,\n007,\"a, b; \"\"c\"\"\nd\",,\n2,é,,\n",
		"headings":       strings.Replace(clean, "id,ticket_text", " ID ,Ticket Text", 1),
		"broken heading": strings.Replace(clean, "ticket_text", "\"Ticket\ntext\"", 1),
		"joined":         strings.Replace(clean, "2,", "\uFEFFid,ticket_text\n2,", 1),
		"json lines":     want + "\n\n",
		"json array":     "[" + strings.Replace(want, "\n", ",", 1) + "]",
		"json indented":  "\uFEFF[\r\n  {\r\n    \"ID\": \"007\",\r\n    \"ticketText\": \"a, b; \\\"c\\\"\\nd\"\r\n  },\r\n  {\"id\": \"2\", \"ticket_text\": \"\\u00e9\"}\r\n]",
		"json objects":   strings.ReplaceAll(want, "{", "{\n  "),
	} {
		for _, wanted := range []Wanted{tickets, {Names: []string{"id", "ticket_text"}}} {
			if got := show(strings.NewReader(text), "stdin", wanted); got != want {
				t.Errorf("%s, wanting %v:\n%s", name, wanted, got)
			}
		}
	}
}

func TestOddRows(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"t.csv", "id,ticket_text\n1,\"open\n2,b\n3,\"c\"\n", `t.csv:2: a quote on this line is not closed|{"id":"2","ticket_text":"b"}|{"id":"3","ticket_text":"c"}`},
		{"t.csv", "id,ticket_text\n1,\"open\n2,b\n", `t.csv:2: a quote|{"id":"2"`},
		{"t.csv", "id,ticket_text\n1,a,b\n2\n3,5\" disk\n", `t.csv:2: the header has 2 cells, and this row has 3|t.csv:3: the header has 2 cells, and this row has 1|{"id":"3","ticket_text":"5\" disk"}`},
		{"t.csv", "id,ticket_text\n1,\"a \"b\" c\"\n2,caf\xe9\n3, b \n", `t.csv:2: text follows|t.csv:3: this line is not UTF-8|{"id":"3","ticket_text":" b "}`},
		{"t.tsv", "id\tticket_text\n1\t\"Hi\" she said\n", `{"id":"1","ticket_text":"\"Hi\" she said"}`},
		{"t.csv", "Ticket Text\nhello, world\n\"a\nb\"\nc;d\n", `{"ticket_text":"hello, world"}|{"ticket_text":"a\nb"}|{"ticket_text":"c;d"}`},
		{"t.csv", "Ticket Text\nDear Ann,\n,,\n", `{"ticket_text":"Dear Ann,"}`},
		{"t.csv", "Ticket Text,,\nDear Ann,,\n", `{"ticket_text":"Dear Ann"}`},
		{"t.json", "\n", "refused: t.json: this file is empty"},
		{"t.csv", ",ticket_text,x,x\n0,ticket_text,1,2\n", `{"column_1":"0","ticket_text":"ticket_text","x":"1","x_4":"2"}`},
		{"t.csv", "a,b\n1,ticket_text\n2,c\n", `{"a":"1","b":"ticket_text"}|{"a":"2"`},
		{"t.csv", "Ticket Text,ticket_text\n1,2\n", `{"ticket_text_1":"1","ticket_text":"2"}`},
		{"t.csv", "Ticket Text,TICKET-TEXT\n1,2\n", `refused: t.csv:1: both "Ticket Text" and "TICKET-TEXT"`},
		{"t.csv", "\n,,\n", "refused: t.csv: there is no header"},
		{"t.xlsx", "PK\x03\x04rest", "refused: t.xlsx: the file is damaged"},
		{"t.csv", "ticket_text\n" + strings.Repeat("a", MaxRow+1) + "\nb", `t.csv:2: this row is over the limit|{"ticket_text":"b"}`},
		{"t.jsonl", "{\"id\": 1.10}\n{\"id\"\n[1]\n{\"ticket_text\": [12345678901234567890, null]}", `{"id":1.10}|t.jsonl:2: this row is not JSON|t.jsonl:3: this row is not a JSON object|{"ticket_text":[12345678901234567890,null]}`},
		{"t.json", "[\n{\"id\": \"1},\n{\"id\": 2,},\n7,\n{\"id\": \"]\\\\\"}\n]", `t.json:2: this row is not JSON|t.json:3: this row is not JSON|t.json:4: this row is not a JSON object|{"id":"]\\"}`},
		{"t.json", `[{"id": 1},`, `{"id":1}|ended: t.json:1: the file ends before its array does`},
	} {
		got, want := strings.Split(show(strings.NewReader(c.text), c.name, tickets), "\n"), strings.Split(c.want, "|")
		if !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%.80q gives\n%.500s", c.text, strings.Join(got, "\n"))
		}
	}
}

// A row that a pipe has brought is yielded before the pipe brings more.
func TestStream(t *testing.T) {
	for _, text := range []string{"id,ticket_text\n1,a\n", "id,ticket_text\r\n1,a\r\n", `{"id":"1","ticket_text":"a"}` + "\n", `[{"id":"1","ticket_text":"a"}`} {
		asked := false
		table, err := Open(io.MultiReader(strings.NewReader(text), readerFunc(func() { asked = true })), "stdin", tickets)
		if err != nil {
			t.Fatal(err)
		}
		var first Row
		for first = range table.All() {
			break
		}
		if asked || len(first.Fields) != 2 {
			t.Errorf("%q: the row is %v, and more was asked for: %v", text, first, asked)
		}
	}
}

type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

func TestReadsWhatCSVWrites(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	cell := rapid.StringOf(rapid.SampledFrom([]rune("a0é ,;\t|\"\n{[")))
	rapid.Check(t, func(t *rapid.T) {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		records, want := [][]string{{"id", "ticket_text", "more"}}, []string{}
		for i, cells := range rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 0, 70).Draw(t, "rows") {
			records = append(records, []string{fmt.Sprint(i), cells[0], cells[1]})
			text, _ := json.Marshal(cells[0])
			more, _ := json.Marshal(cells[1])
			want = append(want, fmt.Sprintf(`{"id":"%d","ticket_text":%s,"more":%s}`, i, text, more))
		}
		if err := writer.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		for _, wanted := range []Wanted{tickets, {}} {
			if got := show(iotest.OneByteReader(bytes.NewReader(file.Bytes())), "stdin", wanted); got != strings.Join(want, "\n") {
				t.Fatalf("%q gives\n%s", &file, got)
			}
		}
	})
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{"T\n\nid;Ticket Text\r\n1;\"a\n\"\"\"\n2;\"", "[\n{\"id\": [1]},\n{\"a\": \"\\\"\"}]", "{\n}\n{\"id\":1,\"id\":2}", "\xff\xfei\x00d\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Open(strings.NewReader(text), "stdin", tickets)
		if err != nil {
			return
		}
		last := 0
		for row := range table.All() {
			var object map[string]json.RawMessage
			if err := json.Unmarshal([]byte(Object(row.Fields).Text), &object); err != nil || len(object) != len(row.Fields) || row.Line < max(last, 1) {
				t.Fatalf("after line %d comes %+v: %v", last, row, err)
			}
			last = row.Line
		}
	})
}
