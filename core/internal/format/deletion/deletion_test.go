package deletion

import (
	"bytes"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/keys/keystest"
)

const one = "3a300000 01000000 00000000 10000000 0100" // the 32-bit bitmap {1}

func read(t *testing.T, file []byte, at Span) (*roaring.Bitmap, error) {
	store := new(keystest.Store)
	return Read(t.Context(), store, store.Put(file), int64(len(file)), at.Offset, at.Length)
}

// frame returns the file of one payload, and its place.
func frame(payload []byte) ([]byte, Span) {
	file := append(big.AppendUint32([]byte{version}, uint32(len(payload))), payload...)
	at := Span{1, int32(len(payload))}
	if bytes.HasPrefix(payload, keystest.Hex("d1d33964")) {
		at.Length += 8
	}
	return big.AppendUint32(file, crc32.ChecksumIEEE(payload)), at
}

func TestFilesHaveJavasBytes(t *testing.T) {
	file, spans := Encode([]*roaring.Bitmap{roaring.BitmapOf(1)}, false)
	if !bytes.Equal(file, keystest.Hex("01 00000016 5e43f2d0"+one+"fa2b5192")) || spans[0] != (Span{1, 22}) {
		t.Errorf("wrote %x at %v", file, spans)
	}
	want, _ := frame(keystest.Hex("d1d33964 0100000000000000 00000000" + one))
	if file, spans = Encode([]*roaring.Bitmap{roaring.BitmapOf(1)}, true); !bytes.Equal(file, want) || spans[0] != (Span{1, 42}) {
		t.Errorf("wrote %x at %v", file, spans)
	}
}

func TestDeletionVectorsOfBothWidthsComeBack(t *testing.T) {
	dense, run := roaring.New(), roaring.New()
	for i := range uint32(20_000) {
		dense.Add(3 * i)
		run.Add(i)
	}
	bitmaps := []*roaring.Bitmap{roaring.BitmapOf(0, 1<<31, 1<<32-1), roaring.New(), dense, run}
	for _, wide := range []bool{false, true} {
		file, spans := Encode(bitmaps, wide)
		for i, want := range bitmaps {
			if got, err := read(t, file, spans[i]); err != nil || !got.Equals(want) {
				t.Errorf("deletion vector %d, wide %v: %v", i, wide, err)
			}
		}
	}
	if run.HasRunCompression() {
		t.Error("Encode changed its input")
	}
}

func TestPositionsPast32BitsAreRefused(t *testing.T) {
	file, at := frame(keystest.Hex("d1d33964 0100000000000000 01000000" + one))
	if _, err := read(t, file, at); !errors.Is(err, errs.ErrUnsupported) {
		t.Error(err)
	}
}

func TestDamageIsReported(t *testing.T) {
	for _, wide := range []bool{false, true} {
		file, spans := Encode([]*roaring.Bitmap{roaring.BitmapOf(1, 70_000)}, wide)
		for _, data := range keystest.Damaged(file) {
			if _, err := read(t, data, spans[0]); !errors.Is(err, errs.ErrCorrupt) && !bytes.Equal(data[1:], file[1:]) {
				t.Errorf("%x: %v", data, err)
			}
		}
		for _, at := range []Span{{-1, 22}, {1, -1}, {1, 1<<31 - 1}, {2, spans[0].Length}, {1, spans[0].Length - 1}} {
			if _, err := read(t, file, at); !errors.Is(err, errs.ErrCorrupt) {
				t.Errorf("%v: %v", at, err)
			}
		}
	}
}

func FuzzDeletionVector(f *testing.F) {
	f.Add(keystest.Hex("5e43f2d0" + one))
	f.Add(keystest.Hex("d1d33964 0100000000000000 00000000 3b300000 01 0000 0300 0100 0000 0300"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		fuzztest.LimitAllocation(t, len(payload))
		keystest.WithoutCache(t)
		file, at := frame(payload)
		bitmap, err := read(t, file, at)
		if err != nil {
			if errs.Kind(err) == nil {
				t.Error(err)
			}
			return
		}
		file, spans := Encode([]*roaring.Bitmap{bitmap}, false)
		if again, err := read(t, file, spans[0]); err != nil || !again.Equals(bitmap) {
			t.Errorf("does not come back: %v", err)
		}
	})
}
