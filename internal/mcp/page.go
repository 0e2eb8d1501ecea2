package mcp

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// pageBytes stays below the 50,000 characters from which Claude Code moves a result to a file.
const pageBytes = 40_000

// split cuts text into pages at line ends. Only a line longer than a page is cut inside.
func split(text string, size int) (pages []string) {
	for len(text) > size {
		end := strings.LastIndexByte(text[:size], '\n') + 1
		if end == 0 {
			for end = size; end > size-utf8.UTFMax && !utf8.RuneStart(text[end]); {
				end--
			}
		}
		pages, text = append(pages, text[:end]), text[end:]
	}
	return append(pages, text)
}

// page returns the page of text that the call asks for. If there are several, its first line says
// how to get the next.
func (c *call) page(tool, text string) (string, error) {
	n, err := c.Page.number("page", 1, 1)
	pages := split(text, pageBytes)
	switch {
	case err != nil:
		return "", err
	case n > len(pages):
		return "", invalid("page", fmt.Sprintf("the last page is %d", len(pages)))
	case len(pages) == 1:
		return text, nil
	case n == len(pages):
		return fmt.Sprintf("[Page %d of %d, the last.]\n%s", n, n, pages[n-1]), nil
	}
	return fmt.Sprintf("[Page %d of %d. For the next, call %s again with page %d.]\n%s", n, len(pages), tool, n+1, pages[n-1]), nil
}
