package codec

import (
	"bytes"
	"testing"

	"paimonidx/core/internal/value/keys/keystest"
)

func TestLZOInstructionsThatWeDoNotWrite(t *testing.T) {
	want := make([]byte, 40_000)
	for i := range want {
		want[i] = byte(i * i / 7)
	}
	stream := appendLZOLiterals(nil, want, true)
	for _, c := range []struct {
		code             string
		length, distance int
		literals         string
	}{
		{"05 02", 3, 2049 + 9, "x"},
		{"0a 01", 2, 7, "yz"},
		{"ac 03", 6, 28, ""},
		{"13 0c 00", 5, 16384 + 3, ""},
		{"18 00 02 07 01", 2 + 7 + 255 + 2, 32768 + 65, "abc"},
	} {
		stream = append(append(stream, keystest.Hex(c.code)...), c.literals...)
		for range c.length {
			want = append(want, want[len(want)-c.distance])
		}
		want = append(want, c.literals...)
	}
	got := make([]byte, len(want))
	if _, err := decodeLZO(append(stream, 0x11, 0, 0), got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("wrong bytes: %v", err)
	}
}
