package table

import (
	"bufio"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/thaw/thaw/internal/progress"
)

const (
	bufferSize = 64 << 10
	// Past freelyUnpacked bytes, gzip may give only mostExpansion bytes for each of its own. Real tables give up to about 100.
	freelyUnpacked = 256 << 20
	mostExpansion  = 200
)

// buffers are used again, or a folder of many small files would leave more garbage than it has rows.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// textFile is an open file and the buffers that it has borrowed.
type textFile struct {
	file     *os.File
	borrowed []*bufio.Reader
}

func (t *textFile) buffer(from io.Reader) *bufio.Reader {
	buffered := buffers.Get().(*bufio.Reader)
	buffered.Reset(from)
	t.borrowed = append(t.borrowed, buffered)
	return buffered
}

func (t *textFile) Close() error {
	for _, buffered := range t.borrowed {
		buffered.Reset(nil)
		buffers.Put(buffered)
	}
	t.borrowed = nil
	return t.file.Close()
}

// openText gives a file's text as UTF-8.
func openText(ctx context.Context, path string) (*bufio.Reader, io.Closer, error) {
	// Opening a pipe could wait for ever, and a table may be read twice.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file: save the table in one", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	text, stored := &textFile{file: file}, &meter{ctx: ctx, from: file, size: Size(path)}
	buffered := text.buffer(stored)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			text.Close()
			return nil, nil, fmt.Errorf("%s: cannot be read to its end: %w", path, err)
		}
		content = &meter{ctx: ctx, from: unpacked, packed: stored}
	}
	return text.buffer(transform.NewReader(content, unicode.BOMOverride(transform.Nop))), text, nil
}

// Size is that of a file as it is stored, for sharing out progress. It is 0 if that cannot be told.
func Size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// meter stops a stream when its context ends, or when it has outgrown the one that it is unpacked from.
// If it knows the stream's size, it reports progress.
type meter struct {
	ctx         context.Context
	from        io.Reader
	packed      *meter
	bytes, size int64
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	if m.packed != nil && m.bytes > freelyUnpacked && m.bytes > mostExpansion*m.packed.bytes {
		return 0, fmt.Errorf("it unpacks to over %d MiB and %d times its size; if that is right, unpack it with gunzip first", freelyUnpacked>>20, mostExpansion)
	}
	n, err := m.from.Read(p)
	m.bytes += int64(n)
	progress.Report(m.ctx, m.bytes, m.size)
	return n, err
}
