package docker

import (
	"archive/tar"
	"bytes"
	"io"
)

// archive packs files, owned by root, in the form that the engine takes.
func archive(files map[string][]byte, mode int64) (io.Reader, error) {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for name, content := range files {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(content); err != nil {
			return nil, err
		}
	}
	return &packed, writer.Close()
}
