//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// praison sends the first stage one order, and the stage answers with one report. Before that it may announce
// changes, each of which praison answers with one byte. Closing the line ends the command.
// A message is lists of strings, which unlike JSON keep a file name that is not UTF-8:
// each string stands between "+" and NUL, each list ends with ";" and the message with ".".

var errHungUp = errors.New("the process that supervises the command was killed")

type order struct {
	Process
	Confinement
	view     View
	standIns map[string]standIn // the stage works them out
}

func (o order) encode() []byte {
	v := o.view
	head := []string{string(o.Mode), strconv.FormatBool(o.Network), strconv.Itoa(o.ABI), o.Dir, v.Workspace, string(v.Scratch), o.Stopped}
	var texts []string
	for path, text := range v.StandIns {
		texts = append(texts, path, text)
	}
	return encode(append([][]string{head, o.Argv, o.Env, v.Readable, v.Hidden, texts, v.Pinned, v.Free, v.Git}, v.Rules...)...)
}

func readOrder(line *bufio.Reader) (o order, err error) {
	lists, err := decode(line)
	if err != nil {
		return o, err
	}
	head := lists[0]
	o.Mode = Mode(head[0])
	o.Network = head[1] == "true"
	o.Dir = head[3]
	o.Argv = lists[1]
	o.Env = lists[2]
	o.view = View{Workspace: head[4], Scratch: Scratch(head[5]), Readable: lists[3], Hidden: lists[4], StandIns: map[string]string{},
		Pinned: lists[6], Free: lists[7], Git: lists[8], Rules: lists[9:]}
	for pair := range slices.Chunk(lists[5], 2) {
		o.view.StandIns[pair[0]] = pair[1]
	}
	o.Stopped = head[6]
	o.ABI, err = strconv.Atoi(head[2])
	return o, err
}

// encodeReport takes an error apart into its kind, which is ErrNamespaces, ErrSetup or nil, and its cause.
func encodeReport(exit Exit, kind, cause error) []byte {
	switch {
	case cause == nil:
		return encode([]string{"exit", strconv.Itoa(exit.Code), exit.Refused})
	case kind == nil:
		return encode([]string{"error", cause.Error()})
	}
	return encode([]string{kind.Error(), cause.Error()})
}

// The answers to a change.
const (
	changeRefused byte = iota
	changeKept
)

func (c Change) encode() []byte { return encode([]string{"change", string(c.Kind), c.Path, c.To}) }

// readReport answers the stage's changes until its report comes.
func readReport(line io.ReadWriter, keep func(Change) bool) (Exit, error) {
	reader := bufio.NewReader(line)
	lists, err := decode(reader)
	for ; err == nil && lists[0][0] == "change"; lists, err = decode(reader) {
		answer := changeRefused
		if change := lists[0]; keep(Change{ChangeKind(change[1]), change[2], change[3]}) {
			answer = changeKept
		}
		_, _ = line.Write([]byte{answer}) // the next read finds out if the stage has gone
	}
	if err != nil {
		return Exit{}, err
	}
	report := lists[0]
	for _, kind := range []error{ErrNamespaces, ErrSetup} {
		if report[0] == kind.Error() {
			return Exit{}, fmt.Errorf("%w: %s", kind, report[1])
		}
	}
	if report[0] == "error" {
		return Exit{}, errors.New(report[1])
	}
	code, err := strconv.Atoi(report[1])
	return Exit{code, report[2]}, err
}

func encode(lists ...[]string) []byte {
	var message []byte
	for _, list := range lists {
		for _, item := range list {
			message = append(append(append(message, '+'), item...), 0)
		}
		message = append(message, ';')
	}
	return append(message, '.')
}

func decode(line *bufio.Reader) ([][]string, error) {
	var lists [][]string
	var list []string
	for {
		switch mark, _ := line.ReadByte(); mark {
		case '+':
			item, err := line.ReadString(0)
			if err != nil {
				return nil, errHungUp
			}
			list = append(list, item[:len(item)-1])
		case ';':
			lists, list = append(lists, list), nil
		case '.':
			return lists, nil
		default:
			return nil, errHungUp
		}
	}
}
