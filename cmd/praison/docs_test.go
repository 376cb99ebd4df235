package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

const checkoutRoot = "../.."

// page is what the tests need of one Markdown file.
type page struct {
	name                  string // from the top of the checkout
	anchors, links, spans []string
	blocks                []codeBlock
}

type codeBlock struct {
	line           int
	language, text string
}

func readManual(t *testing.T) (pages []page) {
	files, _ := filepath.Glob(checkoutRoot + "/docs/*.md")
	deeper, _ := filepath.Glob(checkoutRoot + "/docs/*/*.md")
	for _, file := range slices.Concat(files, deeper, []string{checkoutRoot + "/README.md", checkoutRoot + "/CHANGELOG.md"}) {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		p := page{name: strings.TrimPrefix(filepath.ToSlash(file), checkoutRoot+"/")}
		document := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
		p.collect(document, source)
		pages = append(pages, p)
	}
	return pages
}

func (p *page) collect(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Heading: // as GitHub makes an anchor of it
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(plainText(node, source)), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(words, " ", "-"))
	case *ast.Link:
		p.links = append(p.links, node.Destination.Value(source))
	case *ast.Image:
		p.links = append(p.links, node.Destination.Value(source))
	case *ast.CodeSpan:
		p.spans = append(p.spans, plainText(node, source))
	case *ast.CodeBlock:
		block := codeBlock{line: strings.Count(string(source[:node.Value.Segments()[0].Start]), "\n"), text: node.Value.Str(source)}
		block.language, _ = node.Language(source)
		p.blocks = append(p.blocks, block)
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		p.collect(child, source)
	}
}

func plainText(node ast.Node, source []byte) (all string) {
	switch leaf := node.(type) {
	case *ast.Text:
		return leaf.Value.Value(source)
	case *ast.CodeSpan:
		return leaf.Value.Value(source)
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += plainText(child, source)
	}
	return all
}

func TestDocsLinks(t *testing.T) {
	pages := readManual(t)
	anchors, listed := map[string][]string{}, map[string]bool{"README.md": true}
	for _, p := range pages {
		anchors[p.name] = p.anchors
	}
	for _, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			if err != nil {
				t.Fatalf("%s: %v", p.name, err)
			}
			if address.IsAbs() {
				continue
			}
			target := p.name
			if address.Path != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(p.name), address.Path))
			}
			listed[target] = listed[target] || p.name == "README.md"
			if _, err := os.Stat(filepath.Join(checkoutRoot, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.name, link)
			} else if address.Fragment != "" && !slices.Contains(anchors[target], address.Fragment) {
				t.Errorf("%s links to %s, but %s has no such heading", p.name, link, target)
			}
		}
	}
	for _, p := range pages {
		if !listed[p.name] {
			t.Errorf("README.md does not link to %s", p.name)
		}
	}
}

// helpTree is a command, as its --help describes it.
type helpTree struct {
	path, example string
	flags         []string
	commands      map[string]*helpTree
}

func readHelp(t *testing.T, path ...string) *helpTree {
	output, err := exec.Command(binary(t), append(path, "--help")...).Output()
	if err != nil {
		t.Fatalf("%s --help: %v", path, err)
	}
	section := func(title string) string {
		_, rest, _ := strings.Cut(string(output), "\n"+title+":\n")
		body, _, _ := strings.Cut(rest, "\n\n")
		return body
	}
	tree := &helpTree{path: strings.Join(append([]string{"praison"}, path...), " "), example: section("Examples"), commands: map[string]*helpTree{}}
	for _, flag := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`).FindAllStringSubmatch(section("Flags"), -1) {
		tree.flags = append(tree.flags, flag[1:]...)
	}
	for line := range strings.Lines(section("Available Commands")) {
		name := strings.Fields(line)[0]
		tree.commands[name] = readHelp(t, append(slices.Clip(path), name)...)
	}
	return tree
}

// check fails the test unless the arguments name a command and only flags that it has. A word in capitals is a placeholder.
func (tree *helpTree) check(t *testing.T, args []string) {
	t.Helper()
	for len(args) > 0 && len(tree.commands) > 0 && !strings.HasPrefix(args[0], "-") && args[0] != strings.ToUpper(args[0]) {
		if tree.commands[args[0]] == nil {
			t.Errorf("%s has no command %s", tree.path, args[0])
			return
		}
		tree, args = tree.commands[args[0]], args[1:]
	}
	for _, arg := range args {
		if flag := regexp.MustCompile(`^--?[a-z][\w-]*`).FindString(arg); flag != "" && !slices.Contains(tree.flags, flag) {
			t.Errorf("%s has no flag %s", tree.path, flag)
		}
	}
}

func TestDocsHelp(t *testing.T) {
	root := readHelp(t)
	if len(root.commands) == 0 {
		t.Fatal("the help lists no commands")
	}
	for rest := []*helpTree{root}; len(rest) > 0; rest = rest[1:] {
		command := rest[0]
		if !strings.Contains(strings.ReplaceAll(command.example, "praison-temporal", "praison"), command.path) {
			t.Errorf("%s --help has no example of it", command.path)
		}
		root.checkScript(t, command.example)
		for _, sub := range command.commands {
			rest = append(rest, sub)
		}
	}

	// A command in running text may leave out the program's name.
	for _, p := range readManual(t) {
		t.Run(p.name, func(t *testing.T) {
			for _, span := range p.spans {
				words := strings.Fields(strings.TrimPrefix(span, "praison "))
				if strings.HasPrefix(span, "praison ") || len(words) > 1 && root.commands[words[0]] != nil {
					root.check(t, words)
				}
			}
		})
	}
}
