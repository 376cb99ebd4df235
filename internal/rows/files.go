package rows

import (
	"path"

	"praison/internal/template"
)

// OfFiles returns a table with a row for each of some paths, which has the path and the file's name.
// The text is too large for a row, so the caller reads it when it is needed, and gives it to the third column.
func OfFiles(paths []string, wanted Wanted) (t *Table, text Column, err error) {
	t = &Table{names: newNamer(wanted), next: func() (Row, bool) { return Row{}, false }}
	columns, err := t.names.columns([]string{"path", "name", "text"})
	if err != nil {
		return nil, text, err
	}
	t.Columns, text = columns[:2:2], columns[2]
	for _, name := range paths {
		t.ahead = append(t.ahead, Row{Fields: []Field{
			{columns[0].Name, template.Value{Text: name}}, {columns[1].Name, template.Value{Text: path.Base(name)}}}})
	}
	return t, text, nil
}
