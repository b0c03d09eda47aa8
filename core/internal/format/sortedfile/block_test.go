package sortedfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/keys/keystest"
)

// Paimon Java wrote these blocks, each of one entry with a key of 64 letters.
var javaBlocks = []string{
	"49 28 b5 2f fd 00 48 85 00 00 50 40 61 02 01 00 44 00 00 00 00 01 00 94 00 16  01 5c 60 de 98",
	"49 0f 00 00 00 49 00 00 00 2f 40 61 01 00 2c 80 02 01 00 44 00 00 00 00  02 5b 15 41 98",
	"49 13 00 00 00 49 00 00 00 13 40 61 20 1e 00 00 05 02 01 00 44 00 00 00 00 11 00 00  03 12 dd fb fc",
}

func TestOpensJavasBlocks(t *testing.T) {
	want := append(AppendSized(nil, bytes.Repeat([]byte("a"), 64)), keystest.Hex("02 01 00 44 00 00 00 00")...)
	for _, block := range javaBlocks {
		if got, err := OpenBlock(keystest.Hex(block)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s opens as %x, %v", block, got, err)
		}
	}
}

func TestClaimedBlockSizesAreNotAllocated(t *testing.T) {
	fuzztest.LimitAllocation(t, 0)
	for _, id := range []byte{Zstd, LZ4, LZO} {
		_, stored, _ := bytes.Cut(Compression{ID: id}.compress(nil, make([]byte, 100)), []byte{100})
		for size, mentions := range map[uint64]string{MaxBlockSize: "sizes disagree", MaxBlockSize + 1: "limit of 1073741824"} {
			block := AppendTrailer(append(binary.AppendUvarint(nil, size), stored...), 0, id)
			if _, err := OpenBlock(block); err == nil || !strings.Contains(err.Error(), mentions) {
				t.Errorf("compression %d, %d bytes: got %v", id, size, err)
			}
		}
	}
	if err := CheckBlockSize(MaxBlockSize + 1); !errors.Is(err, errs.ErrInvalidInput) || CheckBlockSize(MaxBlockSize) != nil {
		t.Errorf("a writer gets %v", err)
	}
}

func TestBlocksAreCompressedOnlyWhereItPays(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noise, repeats := make([]byte, 70_000), []byte{1}
	for i := range noise {
		noise[i] = byte(rng.Uint32())
	}
	for len(repeats) < len(noise) {
		from := max(0, len(repeats)-rng.IntN(9000))
		repeats = append(repeats, repeats[from:min(from+rng.IntN(400), len(repeats))]...)
		repeats = append(repeats, noise[len(repeats)%1000:][:rng.IntN(22)]...)
	}
	for id := range byte(LZO + 1) {
		for _, c := range []struct {
			body []byte
			id   byte
		}{{nil, None}, {noise, None}, {repeats, id}, {make([]byte, 1<<20), id}} {
			block := Compression{ID: id, Level: 1}.AppendBlock([]byte("before"), c.body)[len("before"):]
			got, err := OpenBlock(block)
			if err != nil || !bytes.Equal(got, c.body) || block[len(block)-TrailerSize] != c.id {
				t.Errorf("compression %d of %d bytes: %v", id, len(c.body), err)
			}
		}
	}
}

func FuzzBlock(f *testing.F) {
	for _, text := range javaBlocks {
		block := keystest.Hex(text)
		f.Add(block[:len(block)-TrailerSize], block[len(block)-TrailerSize])
	}
	f.Fuzz(func(t *testing.T, data []byte, id byte) {
		fuzztest.LimitAllocation(t, len(data))
		_, _ = OpenBlock(AppendTrailer(bytes.Clone(data), 0, id))
		if got, err := OpenBlock(Compression{ID: id % 4}.AppendBlock(nil, data)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("comes back as %x, %v", got, err)
		}
	})
}
