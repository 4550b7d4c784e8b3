package trace

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"
)

// entry is one call, or the calls in the step that begins at its time. With a count of zero, it only tells how long
// that step's calls ran.
type entry struct {
	// at is on the source's clock.
	at    time.Duration
	count int64
	exec  time.Duration
}

func compareEntries(a, b entry) int {
	if a.at != b.at {
		return cmp.Compare(a.at, b.at)
	}
	return cmp.Or(cmp.Compare(a.exec, b.exec), cmp.Compare(a.count, b.count))
}

const (
	longestEntry = 3 * binary.MaxVarintLen64
	// readBuffer is small because every function has a cursor open at once.
	readBuffer = 2 << 10
)

// series is a function's entries: runs in the store's file, and then one in memory. In a run, an entry is the varints
// of its distance from the one before, of its count with a bit for having an exec, and of that exec.
type series struct {
	spilled []extent
	tail    []byte
	last    entry
	// disordered is set if the entries are yet to be sorted, or those of one step to be added up.
	disordered bool
}

type extent struct{ offset, size int64 }

func (s *series) empty() bool { return len(s.spilled) == 0 && len(s.tail) == 0 }

func (s *series) append(e entry, unit time.Duration) {
	distance := e.at
	if len(s.tail) > 0 {
		distance -= s.last.at
	}
	if distance == unit {
		s.tail = append(s.tail, 2) // The commonest varint, without a division.
	} else {
		s.tail = binary.AppendVarint(s.tail, int64(distance/unit))
	}
	if e.exec == 0 {
		s.tail = binary.AppendUvarint(s.tail, uint64(e.count)<<1)
	} else {
		s.tail = binary.AppendUvarint(binary.AppendUvarint(s.tail, uint64(e.count)<<1|1), uint64(e.exec))
	}
	s.last = e
}

// scanner reads a series back.
type scanner struct {
	store   *store
	spilled []extent
	tail    []byte
	// The current run is what is unread in memory, followed by the rest in the file.
	unread, buffer []byte
	rest           extent
	at             time.Duration
}

func (s *store) scan(spilled []extent, tail []byte) scanner {
	return scanner{store: s, spilled: spilled, tail: tail}
}

func (s *scanner) next() (entry, bool) {
	if len(s.unread) < longestEntry && !s.refill() {
		return entry{}, false
	}
	zigzag := s.uvarint()
	s.at += time.Duration(int64(zigzag>>1)^-int64(zigzag&1)) * s.store.unit
	count := s.uvarint()
	e := entry{at: s.at, count: int64(count >> 1)}
	if count&1 != 0 {
		e.exec = time.Duration(s.uvarint())
	}
	return e, true
}

func (s *scanner) uvarint() uint64 {
	value, size := binary.Uvarint(s.unread)
	s.unread = s.unread[size:]
	return value
}

// refill makes sure of a whole entry in memory, unless there are no more.
func (s *scanner) refill() bool {
	if s.rest.size == 0 {
		if len(s.unread) > 0 {
			return true
		}
		s.at = 0
		if len(s.spilled) == 0 {
			s.unread, s.tail = s.tail, nil
			return len(s.unread) > 0
		}
		s.rest, s.spilled = s.spilled[0], s.spilled[1:]
	}
	if s.buffer == nil {
		s.buffer = make([]byte, readBuffer)
	}
	kept := copy(s.buffer, s.unread)
	size := min(s.rest.size, int64(len(s.buffer)-kept))
	s.unread = s.buffer[:kept+int(size)]
	if _, err := s.store.file.ReadAt(s.unread[kept:], s.rest.offset); err != nil {
		s.store.fail(fmt.Errorf("reading the trace's calls back: %w", err))
		*s = scanner{store: s.store}
		return false
	}
	s.rest = extent{s.rest.offset + size, s.rest.size - size}
	return true
}
