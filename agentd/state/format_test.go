package state

import (
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"testing"
)

// The fuzzer could not find a checksum, so it gives what follows one: as it is, or as JSON to be packed.
func FuzzFile(f *testing.F) {
	f.Add(encoded(f, "learned")[prefixSize:], false, uint(0), byte(1))
	f.Add([]byte("2\nanything"), false, uint(prefixSize), byte(3))
	f.Add([]byte(`{"function":"f","saved":{}}`), true, uint(40), byte(0x80))
	packer := gzip.NewWriter(nil)
	f.Fuzz(func(t *testing.T, rest []byte, pack bool, at uint, flip byte) {
		if pack {
			packed := bytes.NewBufferString("1\n")
			packer.Reset(packed)
			_, err := packer.Write(rest)
			must(t, errors.Join(err, packer.Close()))
			rest = packed.Bytes()
		}
		file := append(prefix(rest), rest...)
		changed := slices.Clone(file)
		changed[at%uint(len(file))] ^= max(flip, 1)
		if _, err := decode(changed); !errors.Is(err, errDamaged) {
			t.Fatalf("with a byte changed, got %v", err)
		}

		saved, err := decode(file)
		if err != nil {
			if errors.Is(err, errDamaged) == errors.Is(err, errNewer) {
				t.Fatalf("want it damaged or newer, got %v", err)
			}
			return
		}
		first, err := encode(packer, record{Saved: saved})
		must(t, err)
		saved, err = decode(first)
		must(t, err)
		if second, err := encode(packer, record{Saved: saved}); !bytes.Equal(first, second) {
			t.Fatalf("it changed on being saved and read again: %+v, %v", saved, err)
		}
	})
}
