package fault

import "errors"

// Reword returns err with each of its texts passed through edit. Statuses, positions and causes stay.
func Reword(err error, edit func(string) string) error {
	var all []error
	for _, each := range Split(err) {
		e, ok := Outermost(each)
		if !ok {
			all = append(all, &reworded{edit(each.Error()), each})
			continue
		}
		pos := e.Pos
		pos.Text = edit(pos.Text)
		all = append(all, &Error{Status: e.Status, Pos: pos, Hint: edit(e.Hint), Err: &reworded{edit(e.Err.Error()), e.Err}})
	}
	if len(all) == 1 {
		return all[0]
	}
	return errors.Join(all...)
}

// Within puts a prefix, such as a step's name, before the cause of an error.
func Within(prefix string, err error) error {
	e, ok := Outermost(err)
	if !ok {
		return &reworded{prefix + ": " + err.Error(), err}
	}
	return &Error{Status: e.Status, Pos: e.Pos, Hint: e.Hint, Err: &reworded{prefix + ": " + e.Err.Error(), e.Err}}
}

// WithoutSnippets keeps err from showing the lines of a file, any of which may hold a secret.
func WithoutSnippets(err error) error {
	for _, each := range Split(err) {
		if e, ok := errors.AsType[*Error](each); ok {
			e.Pos.Text = ""
		}
	}
	return err
}

type reworded struct {
	text  string
	cause error
}

func (r *reworded) Error() string { return r.text }
func (r *reworded) Unwrap() error { return r.cause }

// Causes returns the text of each error in err without its position and its hint, for a reader to whom those would not apply.
func Causes(err error) (causes []string) {
	for _, each := range Split(err) {
		if e, ok := errors.AsType[*Error](each); ok {
			each = e.Err
		}
		causes = append(causes, each.Error())
	}
	return causes
}
