package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"time"
)

// modified is every file's time. Zero would make tar warn.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// pack puts the files in one folder of a .tar.gz, which says nothing of who made it or when.
func pack(folder string, files map[string]file) ([]byte, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if err := archive.WriteHeader(&tar.Header{Name: folder + "/" + name, Mode: f.mode, Size: int64(len(f.content)), ModTime: modified}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return packed.Bytes(), err
}
