// Package page has what surrounds a web page's text: its address and heading, the links in it and the meaning of its status.
// web_crawl and browser share it, so a page reads the same through either.
package page

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"praison/internal/fault"
)

// Address completes a URL as people write it: example.com/a is https, and localhost:8080 or a bare address is http.
func Address(link string) string {
	link = strings.TrimSpace(link)
	if u, err := url.Parse(link); err == nil && u.Host != "" {
		return link
	}
	u, err := url.Parse("//" + link)
	switch {
	case err != nil || u.User != nil || u.Host == "" || strings.HasSuffix(u.Host, ":"):
		return link
	case u.Hostname() == "localhost" || net.ParseIP(u.Hostname()) != nil:
		return "http://" + link
	}
	return "https://" + link
}

// Heading stands above the text of a page.
func Heading(title, address string) string {
	if title == "" {
		return fmt.Sprintf("URL: %s\n\n", address)
	}
	return fmt.Sprintf("Title: %s\nURL: %s\n\n", title, address)
}

// CheckStatus returns an answer for a page that is not there, and a failure for a site that blocks us or is down.
func CheckStatus(status int) error {
	if status < http.StatusMultipleChoices {
		return nil
	}
	err := fmt.Errorf("the site answered %d %s", status, http.StatusText(status))
	if status == http.StatusNotFound || status == http.StatusGone {
		return err
	}
	return fault.New(fault.Failed, "%w", err)
}

// Links lists the URLs that stand in prose, Markdown or JSON, each once.
func Links(text string) []string {
	text = strings.NewReplacer(`\/`, "/", `\u0026`, "&").Replace(text)
	var links []string
	seen := map[string]bool{}
	for {
		start := strings.Index(text, "http")
		if start < 0 {
			return links
		}
		text = text[start:]
		end := len("http")
		if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
			end = linkEnd(text)
			if link := text[:end]; !seen[link] {
				seen[link] = true
				links = append(links, strings.Clone(link)) // the guard keeps it, and must not keep the page
			}
		}
		text = text[end:]
	}
}

// linkEnd finds the first character that no URL holds, or a bracket that the URL did not open.
func linkEnd(text string) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if depth < 0 || c <= ' ' || strings.ContainsRune("\"<>`\\", c) {
			return i
		}
	}
	return len(text)
}
