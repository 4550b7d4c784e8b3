// Package docs holds the manual to the programs: its commands, files and links, and the commands' own help.
package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// excerpt is a part of a page.
type excerpt struct {
	// place is the page and line.
	place string
	// label is what follows a block's opening fence.
	label, text string
}

type page struct {
	path   string
	blocks []excerpt
	// prose has the lines outside the blocks.
	prose []excerpt
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readPage(path string) page {
	p, inBlock := page{path: path}, false
	for i, line := range strings.Split(string(must(os.ReadFile(path))), "\n") {
		place := fmt.Sprintf("%s:%d", strings.TrimPrefix(path, "../"), i+1)
		switch label, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case fence:
			if inBlock = !inBlock; inBlock {
				p.blocks = append(p.blocks, excerpt{place: place, label: label})
			}
		case inBlock:
			p.blocks[len(p.blocks)-1].text += line + "\n"
		default:
			p.prose = append(p.prose, excerpt{place: place, text: line})
		}
	}
	return p
}

func pages(more ...string) (all []page) {
	for _, pattern := range append(more, "../README.md", "../docs/*.md") {
		for _, path := range must(filepath.Glob(pattern)) {
			all = append(all, readPage(path))
		}
	}
	return all
}

var (
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)|<(?:img|a|source)\b[^>]*\b(?:src|srcset|href)="([^"]+)"`)
	heading   = regexp.MustCompile(`^#+ +(.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors are made as GitHub makes them.
func (p page) anchors() map[string]bool {
	anchors, repeats := map[string]bool{}, map[string]int{}
	for _, line := range p.prose {
		if title := heading.FindStringSubmatch(line.text); title != nil {
			slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(link.ReplaceAllString(title[1], "")), ""), " ", "-")
			anchors[strings.TrimSuffix(fmt.Sprint(slug, "-", repeats[slug]), "-0")] = true
			repeats[slug]++
		}
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	checked := 0
	for _, p := range pages("../CHANGELOG.md", "../examples/*/README.md") {
		for _, line := range p.prose {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line.text, ""), -1) {
				target := match[1] + match[2]
				if strings.Contains(target, "://") {
					continue
				}
				checked++
				name, anchor, _ := strings.Cut(target, "#")
				path := p.path
				if name != "" {
					path = filepath.Join(filepath.Dir(p.path), name)
				}
				if _, err := os.Stat(path); err != nil {
					t.Errorf("%s: %s: there is no such file", line.place, target)
				} else if anchor != "" && strings.HasSuffix(path, ".md") && !readPage(path).anchors()[anchor] {
					t.Errorf("%s: %s: there is no such heading", line.place, target)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no link was found")
	}
}
