package eval

import (
	"fmt"
	"strings"
	"unicode"

	"praison/internal/recipe"
	"praison/internal/recipetest"
	"praison/internal/template"
	"praison/internal/yamldoc"
)

// checks are a test case's expectations, whose texts may hold a row's values.
type checks struct {
	source recipe.Args
	fixed  *recipetest.Checks // if there is no placeholder
}

func readChecks(n yamldoc.Node) *checks {
	if !n.Present() {
		return nil
	}
	c := &checks{recipe.ReadArgs(n), recipetest.ReadChecks(n)}
	if len(c.source.Refs()) > 0 {
		c.fixed = nil
	}
	return c
}

// fill returns the checks of one row, or nil if the eval has none.
func (c *checks) fill(row template.Lookup) (*recipetest.Checks, error) {
	if c == nil {
		return nil, nil
	}
	if c.fixed != nil {
		return c.fixed, nil
	}
	filled, err := c.source.Render(row)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, r := range string(filled) {
		if r > '~' && !unicode.IsPrint(r) { // JSON may hold characters that YAML wants escaped
			fmt.Fprintf(&text, `\U%08x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	doc, err := yamldoc.Parse("checks", []byte(text.String()))
	if err != nil {
		return nil, err
	}
	return recipetest.ReadChecks(doc.Root()), doc.Err()
}
