package parquet

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

// memoryFile is a store of one file, with a fresh identity each time it is opened.
type memoryFile struct {
	storage.FS
	content []byte
	id      uint64
}

var memoryFiles atomic.Uint64

func (m memoryFile) Open(context.Context, string, int64) (storage.File, error) {
	m.id = memoryFiles.Add(1)
	return m, nil
}
func (memoryFile) Capabilities() storage.Capabilities { return storage.Capabilities{} }
func (memoryFile) Path() string                       { return "damaged.parquet" }
func (m memoryFile) Size() int64                      { return int64(len(m.content)) }
func (m memoryFile) ID() uint64                       { return m.id }
func (memoryFile) Close()                             {}

// ReadAt panics beyond the end, which the reader must have ruled out.
func (m memoryFile) ReadAt(p []byte, offset int64) error {
	copy(p, m.content[offset:offset+int64(len(p))])
	return nil
}

const damagedRows = 150

// damageTargets returns a table, our file of it, and arrow-go's, which have no checksums to hide the decoders.
func damageTargets(t testing.TB) (table, [][]byte) {
	r := vectest.Seeded(7)
	var ts []*types.Type
	for _, name := range []string{"BOOLEAN", "SMALLINT", "BIGINT", "DECIMAL(20, 0)", "STRING", "BYTES", "FLOAT"} {
		ts = append(ts, vectest.Type(name))
	}
	entry := &types.Type{Kind: types.Row, Children: []types.Field{{Name: "a", Type: ts[1]}, {Name: "b", Type: ts[4]}}}
	data := randomTable(r, append(ts, types.MapOf(vectest.Type("INT NOT NULL"), entry)), damagedRows)
	ours, _ := write(t, data, Options{pageRows: 80})
	files := [][]byte{must(os.ReadFile(ours))}
	for range 5 {
		properties := append(randomProperties(r, data), parquet.WithCompression(0))
		files = append(files, must(os.ReadFile(arrowWrite(t, data, 100, properties...))))
	}
	return data, files
}

// exercise uses a file in every way, and returns the first error.
func exercise(t testing.TB, content []byte, data table) ([]*vec.Vector, error) {
	file, err := Open(t.Context(), memoryFile{content: content}, "", -1)
	if err != nil {
		return nil, err
	}
	if _, err := file.Read(nil, data.columns(), datafile.Rows{Start: 3, End: damagedRows, Picks: []int32{0, 70, 71, 140}}); err != nil {
		return nil, err
	}
	for _, c := range data.columns() {
		if _, err := file.Matching(c, condition(func(types.Stats) bool { return true })); err != nil {
			return nil, err
		}
	}
	return file.Read(nil, data.columns(), datafile.Rows{End: damagedRows})
}

func expectCleanOutcome(t *testing.T, content []byte, data table) {
	vectors, err := exercise(t, content, data)
	if err != nil && (errs.Kind(err) == nil || !strings.Contains(err.Error(), "damaged.parquet")) {
		t.Fatalf("the error lacks its kind or the file: %v", err)
	}
	for _, v := range vectors { // a vector that is inconsistent makes this panic
		if copied := must(vec.Concat(nil, []*vec.Vector{v})); copied.Len != damagedRows {
			t.Fatalf("%v has %d rows", v.Type, v.Len)
		}
	}
}

func TestDamageGivesAnErrorOrWellFormedRows(t *testing.T) {
	data, files := damageTargets(t)
	seeds(t, 4, func(t *testing.T, r *rand.Rand) {
		for range 400 {
			content := slices.Clone(oneOf(r, files...))
			at := r.IntN(len(content))
			content[at] = oneOf(r, 0, 0xff, content[at]^1<<r.IntN(8), byte(r.IntN(256)))
			if r.IntN(20) == 0 {
				content = content[:at]
			}
			expectCleanOutcome(t, content, data)
		}
	})
}

func TestChecksumsCatchDamagedValues(t *testing.T) {
	data, files := damageTargets(t)
	file := must(Open(t.Context(), memoryFile{content: files[0]}, "", -1))
	for _, c := range file.(*Reader).footer.Groups[0].Chunks {
		content := slices.Clone(files[0])
		content[c.End()-1] ^= 1
		if _, err := exercise(t, content, data); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("a flipped bit gave %v", err)
		}
	}
}

func FuzzFile(f *testing.F) {
	data, files := damageTargets(f)
	for _, content := range files {
		f.Add(content)
	}
	for _, codec := range []compress.Compression{
		compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Lz4Raw,
	} {
		f.Add(must(os.ReadFile(arrowWrite(f, data, damagedRows, parquet.WithCompression(codec)))))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		fuzztest.LimitAllocation(t, len(content))
		expectCleanOutcome(t, content, data)
	})
}
