package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// Key derives random bits from a seed and a name, so that adding a function leaves the others' draws alone.
func Key(seed uint64, name string) (words [4]uint64) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, name))
	for i := range words {
		words[i] = binary.BigEndian.Uint64(sum[8*i:])
	}
	return words
}
