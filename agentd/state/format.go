package state

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/thaw/thaw/agentd/loop"
)

// A file of any format is the line "thaw-state CHECKSUM FORMAT" and a body. The CRC-32 covers all that follows
// it, which tells a newer format from a damaged number. In format 1 the body is a record, as JSON in gzip.
const (
	format     = 1
	magic      = "thaw-state "
	prefixSize = len(magic + "01234567 ")
	// largest bounds a file, and its body when unpacked. The built-in policies need under a thousandth of it.
	largest = 64 << 20
)

var (
	errDamaged = errors.New("it is damaged")
	errNewer   = errors.New("a newer agentd wrote it")
)

type record struct {
	// Function is for people, since a file's name may be shortened.
	Function string     `json:"function"`
	Saved    loop.Saved `json:"saved"`
}

func prefix(rest []byte) []byte { return fmt.Appendf(nil, "%s%08x ", magic, crc32.ChecksumIEEE(rest)) }

// encode reuses the packer, which is large.
func encode(packer *gzip.Writer, r record) ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	if len(body) > largest {
		return nil, fmt.Errorf("it is larger than the limit, %d MiB", largest>>20)
	}
	rest := bytes.NewBufferString(strconv.Itoa(format) + "\n")
	packer.Reset(rest)
	_, err = packer.Write(body)
	err = errors.Join(err, packer.Close())
	return append(prefix(rest.Bytes()), rest.Bytes()...), err
}

// verify returns the body of a file that is whole and in this format.
func verify(content []byte) ([]byte, error) {
	if len(content) < prefixSize || !bytes.HasPrefix(content, prefix(content[prefixSize:])) {
		return nil, fmt.Errorf("%w: the checksum does not match", errDamaged)
	}
	number, body, _ := bytes.Cut(content[prefixSize:], []byte("\n"))
	switch found, _ := strconv.Atoi(string(number)); {
	case found > format:
		return nil, fmt.Errorf("%w, in format %d", errNewer, found)
	case found != format:
		return nil, fmt.Errorf("%w: it names no format", errDamaged)
	}
	return body, nil
}

func decode(content []byte) (loop.Saved, error) {
	body, err := verify(content)
	if err != nil {
		return loop.Saved{}, err
	}
	var r record
	unpacked, err := gzip.NewReader(bytes.NewReader(body))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unpacked, largest)).Decode(&r)
	}
	if err != nil {
		return loop.Saved{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return r.Saved, nil
}
