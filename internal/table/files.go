package table

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	mostFiles     = 100_000
	deepestFolder = 8
)

var (
	tableName   = regexp.MustCompile(`(?i)\.(csv|tsv|psv)(\.gz)?$`)
	textName    = regexp.MustCompile(`(?i)(\.(txt|log|tab|dat|gz)|\.([ctp]sv|txt|log)[._-]\d[\d_-]*|^[^.]+)$`)
	ignoredName = regexp.MustCompile(`(?i)^(\.|(__MACOSX|_SUCCESS)$|~\$|(readme|licen[cs]e)\b)`)
	recordsName = regexp.MustCompile(`(?i)\.(parquet|jsonl?|ndjson)$`)

	// advice is for files that hold a table in a form that is not read.
	advice = []struct {
		name *regexp.Regexp
		text string
	}{
		{regexp.MustCompile(`(?i)\.(tar(\.\w+)?|t[gx]z)$`), "is an archive: unpack it with tar -xf, and name the folder"},
		{regexp.MustCompile(`(?i)\.rar$`), "is an archive: unpack it with unrar x or bsdtar -xf, and name the file inside"},
		{regexp.MustCompile(`(?i)\.(zip|7z)$`), "is an archive: unpack it with unzip or 7z x, and name the folder"},
		{regexp.MustCompile(`(?i)\.(xz|bz2|zst)$`), "is compressed, but not with gzip: unpack it first"},
		{regexp.MustCompile(`(?i)\.(xls[xmb]?|ods|numbers)$`), "is a workbook: save the sheet as CSV"},
	}
)

// NamedAsTable says whether a file's name promises a table.
func NamedAsTable(name string) bool { return tableName.MatchString(name) }

// NamedAsText says whether a file's name allows one.
func NamedAsText(name string) bool { return NamedAsTable(name) || textName.MatchString(name) }

// Unreadable says what to do with a file whose name shows a form that is not read, and is nil for any other.
// The columns are those that an export should have.
func Unreadable(path, columns string) error {
	for _, form := range advice {
		if form.name.MatchString(path) {
			return fmt.Errorf("%s %s", path, form.text)
		}
	}
	if recordsName.MatchString(path) {
		return fmt.Errorf("%s is not delimited text: export it as CSV, with the columns %s", path, columns)
	}
	return nil
}

// InArchive says whether the header was found among an archive's own bytes.
func (r *Reader) InArchive() bool {
	return Unreadable(r.Path, "") != nil && strings.ContainsRune(strings.Join(r.Titles, "")+strings.Join(r.Header.Names, ""), 0)
}

// Walk visits the files under some folders of root in order of name, by their paths from root. It passes over
// hidden files and what archivers, editors and Spark leave behind.
func Walk(root string, folders []string, visit func(inside string) error) error {
	w := walker{root: root, visit: visit}
	for _, folder := range folders {
		if err := w.walk(folder, 0); err != nil {
			return err
		}
	}
	return nil
}

type walker struct {
	root    string
	visit   func(inside string) error
	visited int
}

func (w *walker) walk(folder string, depth int) error {
	if depth > deepestFolder {
		return fmt.Errorf("%s has folders over %d deep: name the one that holds the trace", w.root, deepestFolder)
	}
	entries, err := os.ReadDir(filepath.Join(w.root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if w.visited++; w.visited > mostFiles {
			return fmt.Errorf("%s holds over %d files: name the folder that holds the trace", w.root, mostFiles)
		}
		if ignoredName.MatchString(entry.Name()) {
			continue
		}
		inside := filepath.Join(folder, entry.Name())
		info, err := os.Stat(filepath.Join(w.root, inside))
		if err == nil && info.IsDir() {
			err = w.walk(inside, depth+1)
		} else if err == nil && !isEmptyPart(info) {
			err = w.visit(inside)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isEmptyPart is true of the files that Spark leaves for a partition with no rows.
func isEmptyPart(info os.FileInfo) bool {
	return info.Size() == 0 && strings.HasPrefix(info.Name(), "part-")
}
