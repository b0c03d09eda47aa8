package avrofile

import "encoding/binary"

// Input is a cursor that, once past the end, stays there and returns zeros.
type Input struct {
	Rest  []byte
	Short bool
}

// Take removes n bytes.
func (in *Input) Take(n int64) []byte {
	if n < 0 || n > int64(len(in.Rest)) {
		in.Rest, in.Short = nil, true
		return nil
	}
	taken := in.Rest[:n]
	in.Rest = in.Rest[n:]
	return taken
}

// Long removes an int or a long.
func (in *Input) Long() int64 {
	value, n := binary.Varint(in.Rest)
	if n <= 0 {
		in.Rest, in.Short = nil, true
		return 0
	}
	in.Rest = in.Rest[n:]
	return value
}

// Bytes removes a length and that many bytes.
func (in *Input) Bytes() []byte { return in.Take(in.Long()) }
