package parquet

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec/vectest"
)

// damageTargets returns a table, our file of it, and arrow-go's, which have no checksums to hide the decoders.
func damageTargets(t testing.TB) (table, [][]byte) {
	r := vectest.Seeded(7)
	var ts []*types.Type
	for _, name := range []string{"BOOLEAN", "SMALLINT", "BIGINT", "DECIMAL(20, 0)", "STRING", "BYTES", "FLOAT"} {
		ts = append(ts, vectest.Type(name))
	}
	entry := &types.Type{Kind: types.Row, Children: []types.Field{{Name: "a", Type: ts[1]}, {Name: "b", Type: ts[4]}}}
	data := randomTable(r, append(ts, types.MapOf(vectest.Type("INT NOT NULL"), entry)), datafiletest.Rows)
	ours, _ := write(t, data, Options{pageRows: 80})
	files := [][]byte{must(os.ReadFile(ours))}
	for range 5 {
		properties := append(randomProperties(r, data), parquet.WithCompression(0))
		files = append(files, must(os.ReadFile(arrowWrite(t, data, 100, properties...))))
	}
	return data, files
}

func TestDamageGivesAnErrorOrWellFormedRows(t *testing.T) {
	data, files := damageTargets(t)
	datafiletest.Damage(t, Open, files, data.columns())
}

func TestChecksumsCatchDamagedValues(t *testing.T) {
	data, files := damageTargets(t)
	file := must(Open(t.Context(), &datafiletest.Store{Content: files[0]}, "", -1))
	for _, c := range file.(*Reader).footer.Groups[0].Chunks {
		content := slices.Clone(files[0])
		content[c.End()-1] ^= 1
		if _, err := datafiletest.Exercise(t, Open, content, data.columns()); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "checksum") {
			t.Errorf("a flipped bit gave %v", err)
		}
	}
}

func FuzzFile(f *testing.F) {
	data, files := damageTargets(f)
	for _, codec := range []compress.Compression{
		compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Lz4Raw,
	} {
		files = append(files, must(os.ReadFile(arrowWrite(f, data, datafiletest.Rows, parquet.WithCompression(codec)))))
	}
	datafiletest.Fuzz(f, Open, files, data.columns())
}
