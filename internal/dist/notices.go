package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preamble = `Thaw's programs include the software below, each under its own terms.

The built-in model of the policy thaw was trained on excerpts of the Azure Functions Trace 2019, which is licensed
CC BY 4.0: Shahrad et al., "Serverless in the Wild", USENIX ATC 2020.
`

// packageFormat gives each package's origin, that origin's folder, and its own. Go is the origin of the standard library.
const packageFormat = `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}	{{.Dir}}	{{$.Dir}}{{end}}{{else}}Go	{{.Root}}	{{.Dir}}{{end}}`

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-_][\w-]+)?(\.(txt|md|rst|mit|bsd|apache\w*))?$|^\w+-licen[cs]e$`)

// notices gathers the licences of all that is linked: a module's own, and any on the way down to a package.
func notices(ctx context.Context, t target) ([]byte, error) {
	listing, err := t.goCommand(ctx, append([]string{"list", "-deps", "-f", packageFormat}, commands...)...)
	if err != nil {
		return nil, err
	}
	origins := map[string]map[string][]byte{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			continue
		}
		origin, root := fields[0], fields[1]
		if origins[origin] == nil {
			origins[origin] = map[string][]byte{}
		}
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			if err := readNotices(root, dir, origins[origin]); err != nil {
				return nil, err
			}
		}
	}
	text := bytes.NewBufferString(preamble)
	for _, origin := range slices.Sorted(maps.Keys(origins)) {
		found := origins[origin]
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no licence file", origin)
		}
		for _, name := range slices.Sorted(maps.Keys(found)) {
			fmt.Fprintf(text, "\n==== %s: %s ====\n\n%s\n", origin, name, bytes.TrimRight(found[name], "\r\n"))
		}
	}
	return text.Bytes(), nil
}

// readNotices adds those in dir, by their paths from root.
func readNotices(root, dir string, found map[string][]byte) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if err == nil && !entry.IsDir() && noticeName.MatchString(entry.Name()) {
			found[strings.TrimPrefix(path, root+"/")], err = os.ReadFile(path)
		}
	}
	return err
}
