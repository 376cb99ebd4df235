package rows

import (
	"fmt"
	"strings"
	"testing"

	"praison/internal/document/documenttest"
)

func TestXLSX(t *testing.T) {
	book := documenttest.Workbook
	for _, c := range []struct{ file, sheet, want string }{
		{book("Empty\n", "Data\n,Report\n\n,Id,Full name\n,007\n\n,8,Bo"), "", `4 {"id":"007","full_name":""} 6 {"id":"8","full_name":"Bo"} `},
		{book("A\nid\n1", "B\nid\n2"), "b", `2 {"id":"2"} `},
		{book("A\nid\n1", "B\nid\n2"), "", `several sheets have rows: "A", "B"`},
		{book("A\nid\n1"), "C", `there is no sheet "C" with rows`},
		{book("A\nid,n\n1,=A2\n2,3"), "", `t.xlsx:2: the formula in B2 has no stored value; open the file in a spreadsheet and save it 3 {"id":"2","n":"3"}`},
		{book("A\nid,n\n1,2,3\n4,5"), "", `t.xlsx:2: this row has a cell in a column with no heading 3 {"id":"4","n":"5"}`},
		{book("A\nid,n" + strings.Repeat("\n1,2", 60) + "\nlast,"), "", `62 {"id":"last","n":""}`},
		{documenttest.Word("id"), "", "not an Excel workbook"},
		{"id\n1\n", "A", "so it has no sheet"},
	} {
		table, err := Open(strings.NewReader(c.file), "t.xlsx", Wanted{Required: []string{"id"}, Names: []string{"id", "full_name"}, Sheet: c.sheet})
		got := fmt.Sprint(err)
		if err == nil {
			for row := range table.All() {
				if row.Err != nil {
					got += row.Err.Error() + " "
				} else {
					got += fmt.Sprint(row.Line, " ", Object(row.Fields).Text, " ")
				}
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}
