// Package ooxml opens the files of Word, Excel and PowerPoint, which are zip archives of XML parts,
// and gives a workbook's cells as a spreadsheet shows them.
package ooxml

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
)

// A file may unpack to minUnpacked bytes and maxRatio times its own size, up to maxUnpacked. Real ones pack about 10 to 1.
const (
	minUnpacked = 32 << 20
	maxRatio    = 100
	maxUnpacked = 2 << 30
)

// ErrNotOffice is the error for a zip archive of other files.
var ErrNotOffice = errors.New("it is a zip archive, and not a Word, Excel or PowerPoint file")

// Archive is an open Office file. It is for one goroutine.
type Archive struct {
	Main     string // the name of the main part
	parts    map[string]*zip.File
	limit    uint64
	unpacked uint64 // counts a part each time it is opened
}

// Open reads an archive's list of parts.
func Open(data []byte) (*Archive, error) {
	if bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")) {
		return nil, errors.New("it needs a password, or has the format of Office 2003; save a copy without a password as .docx, .xlsx or .pptx")
	}
	zipped, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	a := &Archive{parts: map[string]*zip.File{}, limit: min(minUnpacked+maxRatio*uint64(len(data)), maxUnpacked)}
	for _, file := range zipped.File {
		a.parts[partKey(file.Name)] = file
	}
	links, err := a.Links("")
	if err != nil {
		return nil, err
	}
	if a.Main = links.First("officeDocument"); a.Main == "" {
		return nil, ErrNotOffice
	}
	return a, nil
}

func damaged(cause error) error { return fmt.Errorf("the file is damaged (%w)", cause) }

func partKey(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, `\`, "/"), "/"))
}

// Stream opens a part. It refuses a zip bomb by the size that the part declares, which package zip holds it to.
func (a *Archive) Stream(part string) (*Stream, error) {
	file := a.parts[partKey(part)]
	if file == nil {
		return nil, damaged(fmt.Errorf("it lacks %s", part))
	}
	if file.UncompressedSize64 > a.limit-a.unpacked {
		return nil, fmt.Errorf("it unpacks to more than %d MiB, the limit for a file of its size", a.limit>>20)
	}
	a.unpacked += file.UncompressedSize64
	content, err := file.Open()
	if err != nil {
		return nil, damaged(err)
	}
	return newStream(content), nil
}

// Tree reads the whole of a part. For the empty name, which Links gives for an absent part, it returns nil.
func (a *Archive) Tree(part string) (*Node, error) {
	if part == "" {
		return nil, nil
	}
	stream, err := a.Stream(part)
	if err != nil {
		return nil, err
	}
	return stream.Next("")
}

// Link leads from a part to another, or to a URL.
type Link struct {
	Kind   string // the last word of its type: "styles", "notesSlide"
	Target string
}

// Links are those of one part.
type Links struct {
	All  []Link
	ByID map[string]Link
}

// First returns the target of the first link of a kind, or "".
func (l Links) First(kind string) string {
	for _, link := range l.All {
		if link.Kind == kind {
			return link.Target
		}
	}
	return ""
}

// Links returns what a part refers to or, for the empty name, what the archive does.
func (a *Archive) Links(part string) (Links, error) {
	dir, base := path.Split(part)
	links, name := Links{ByID: map[string]Link{}}, dir+"_rels/"+base+".rels"
	if a.parts[partKey(name)] == nil {
		return links, nil
	}
	root, err := a.Tree(name)
	for n := range root.All("Relationship") {
		link := Link{path.Base(n.Attr("Type")), n.Attr("Target")}
		if n.Attr("TargetMode") != "External" && !strings.HasPrefix(link.Target, "/") {
			link.Target = path.Join(dir, link.Target)
		}
		links.All, links.ByID[n.Attr("Id")] = append(links.All, link), link
	}
	return links, err
}
