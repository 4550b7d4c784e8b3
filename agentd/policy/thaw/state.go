package thaw

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/thaw/thaw/agentd/policy"
)

// stateFormat must change with any field of learned. The state is this byte, the fields in order, and a checksum.
const stateFormat = 2

var _ policy.Stateful = (*scaler)(nil)

func (s *scaler) MarshalBinary() ([]byte, error) {
	data, err := binary.Append([]byte{stateFormat}, binary.LittleEndian, &s.learned)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), err
}

func (s *scaler) UnmarshalBinary(data []byte) error {
	end := 1 + binary.Size(&s.learned)
	switch {
	case len(data) > 0 && data[0] != stateFormat:
		return fmt.Errorf("thaw's state is not in format %d", stateFormat)
	case len(data) != end+crc32.Size || binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]):
		return errors.New("thaw's state is damaged")
	}
	s.predictor.forget()
	_, err := binary.Decode(data[1:end], binary.LittleEndian, &s.learned)
	return err
}
