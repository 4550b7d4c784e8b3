package table

import "hash/maphash"

var surveySeed = maphash.MakeSeed()

// Survey is what a quick pass tells of a table. Within one process, copies of a table have equal surveys,
// whatever their compression, encoding and line ends.
type Survey struct {
	// Rows counts the lines that have any text, so Next gives no more.
	Rows   int
	digest uint64
}

// Survey uses up the rows without splitting them. It stops once it has counted more than most.
func (r *Reader) Survey(most int) Survey {
	var hash maphash.Hash
	hash.SetSeed(surveySeed)
	for _, key := range r.Header.Keys {
		maphash.WriteComparable(&hash, key)
	}
	rows := 0
	for rows <= most {
		line, ok := r.readLine()
		if !ok {
			break
		}
		for _, b := range line {
			if b != r.delimiter && b != ' ' {
				maphash.WriteComparable(&hash, maphash.Bytes(surveySeed, line))
				rows++
				break
			}
		}
	}
	return Survey{Rows: rows, digest: hash.Sum64()}
}
