package core_test

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core"
)

func TestABlobStreams(t *testing.T) {
	ctx := t.Context()
	schema := must(core.ParseSchema("id INT, film BLOB"))
	table := must(core.Create(ctx, t.TempDir(), schema, core.CreateOptions{}))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"film": "YSBsb25nIGZpbG0="}]`))
	must(table.Append(ctx, must(array.NewRecordReader(schema, []arrow.RecordBatch{must(batch, err)})), core.AppendOptions{}))

	rows := must(must(table.Scan(ctx, core.ScanOptions{BlobDescriptors: true})).Read(ctx, memory.DefaultAllocator))
	defer rows.Close()
	film := must(table.OpenBlob(ctx, must(rows.Next()).Column(1).(*array.LargeBinary).Value(0))).Reader(ctx)
	must(film.Seek(2, io.SeekStart))
	if rest := must(io.ReadAll(film)); string(rest) != "long film" {
		t.Errorf("got %q", rest)
	}
}
