package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"praison/internal/template"
	"praison/internal/yamldoc"
)

// environment holds the functions that a rewritten expression calls.
func (c *Condition) environment(variables template.Lookup) map[string]any {
	lookup := func(name string) (template.Value, bool, error) { return variables(c.variable(name)) }
	variable := func(as func(template.Value) any) func(string) (any, error) {
		return func(name string) (any, error) {
			value, ok, err := lookup(name)
			if !ok && err == nil {
				err = &MissingError{name}
			}
			return as(value.Cached()), err
		}
	}
	return map[string]any{
		varFunc:     variable(operand),
		dataFunc:    variable(template.Value.Decoded),
		textFunc:    func(i int) (any, error) { return c.texts[i].Render(lookup) },
		fieldFunc:   field,
		compareFunc: compare,
		truthFunc:   truth,
		stringFunc:  func(value any) string { return strings.TrimSpace(textOf(value)) },
		numberFunc: func(value any) (any, error) {
			if number := numberOf(value); number != nil {
				return number, nil
			}
			return nil, fmt.Errorf("%s is not a number", excerpt(value))
		},
	}
}

// operand returns a value as an expression sees it. A text that is nothing but a JSON list or object is that.
func operand(value template.Value) any {
	if data, ok := value.Data(); value.JSON || ok && len(data.Raw) == len(strings.TrimSpace(value.Text)) {
		return value.Decoded()
	}
	return value.Text
}

func textOf(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return yamldoc.Encode(value)
}

func excerpt(value any) string { return template.Value{Text: textOf(value)}.Excerpt() }

// numberOf returns an int or a float64 for a number, or for a text that is one, and else nil.
func numberOf(value any) any {
	switch v := value.(type) {
	case int, float64:
		return v
	case string:
		if whole, err := strconv.Atoi(strings.TrimSpace(v)); err == nil {
			return whole
		}
		if number, ok := parseNumber(strings.TrimSpace(v)); ok {
			return number
		}
	}
	return nil
}

// truth is false for nothing, zero, an empty list or text, and the words for no.
func truth(value any) bool {
	switch v := value.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		word := strings.ToLower(trimMarks(v))
		if on, ok := yamldoc.ParseBool(word); ok {
			return on
		}
		return strings.TrimSpace(v) != "" && word != "none" && word != "null"
	}
	if v := reflect.ValueOf(value); v.Kind() == reflect.Map || v.Kind() == reflect.Slice {
		return v.Len() > 0
	}
	return !reflect.ValueOf(value).IsZero()
}

// field returns a field or an item of the value that messages call owner. A missing one is an error unless optional.
func field(value, key any, optional bool, owner string) (any, error) {
	if text, ok := value.(string); ok {
		value = template.Value{Text: text}.Cached().Decoded()
	}
	object, isObject := value.(map[string]any)
	list, isList := value.([]any)
	if found, ok := object[textOf(key)]; ok {
		return found, nil
	}
	if i, ok := numberOf(key).(int); ok && i >= -len(list) && i < len(list) {
		return list[(i+len(list))%len(list)], nil
	}
	var detail string
	switch {
	case optional:
		return nil, nil
	case isObject:
		detail = "it has " + cmp.Or(strings.Join(slices.Sorted(maps.Keys(object)), ", "), "none")
	case isList:
		detail = "it is a list of " + strconv.Itoa(len(list))
	default:
		detail = "it is not a JSON object but " + excerpt(value)
	}
	return nil, fmt.Errorf("%s has no field %s (%s)", owner, excerpt(key), detail)
}

func compare(operator string, a, b any) (bool, error) {
	switch operator {
	case "==", "!=":
		return equal(a, b) == (operator == "=="), nil
	case "contains":
		return strings.Contains(fold(textOf(a)), fold(textOf(b))), nil
	case "in":
		switch list := reflect.ValueOf(b); list.Kind() {
		case reflect.Map:
			return slices.ContainsFunc(list.MapKeys(), func(key reflect.Value) bool { return equal(a, key.Interface()) }), nil
		case reflect.Slice:
			for _, item := range list.Seq2() {
				if equal(a, item.Interface()) {
					return true, nil
				}
			}
			return false, nil
		}
		return compare("contains", b, a)
	}
	order, ok := compareNumbers(a, b)
	if !ok {
		x, isText := a.(string)
		y, bothText := b.(string)
		if !isText || !bothText || numberOf(a) != nil || numberOf(b) != nil {
			return false, fmt.Errorf("%s %s %s compares a number with something else", excerpt(a), operator, excerpt(b))
		}
		order = strings.Compare(strings.TrimSpace(x), strings.TrimSpace(y))
	}
	return order == 0 && len(operator) == 2 || order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>', nil
}

func compareNumbers(a, b any) (order int, ok bool) {
	a, b = numberOf(a), numberOf(b)
	if a == nil || b == nil {
		return 0, false
	}
	x, isWhole := a.(int)
	if y, bothWhole := b.(int); isWhole && bothWhole {
		return cmp.Compare(x, y), true
	}
	float := func(number any) float64 { return reflect.ValueOf(number).Convert(reflect.TypeFor[float64]()).Float() }
	return cmp.Compare(float(a), float(b)), true
}

// equal compares two texts as texts, so that "007" is not "7", and a text with anything else as that thing.
func equal(a, b any) bool {
	if _, ok := b.(string); ok {
		a, b = b, a
	}
	text, isText := a.(string)
	switch other := b.(type) {
	case string:
		return strings.TrimSpace(text) == strings.TrimSpace(other)
	case bool:
		if on, ok := yamldoc.ParseBool(trimMarks(text)); isText {
			return ok && on == other
		}
	case nil:
		if isText {
			return slices.Contains([]string{"", "none", "null"}, strings.ToLower(strings.TrimSpace(text)))
		}
	}
	if order, ok := compareNumbers(a, b); ok {
		return order == 0
	}
	return reflect.DeepEqual(a, b)
}
