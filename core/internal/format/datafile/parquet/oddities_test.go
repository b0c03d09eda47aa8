package parquet

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/format/datafile/parquet/internal/format"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec/vectest"
)

func TestReadsOddSchemas(t *testing.T) {
	required, optional, repeated := parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	group := func(name string, r parquet.Repetition, child schema.Node) schema.Node {
		return must(schema.NewGroupNode(name, r, schema.FieldList{child}, -1))
	}
	number := func(name string, r parquet.Repetition) schema.Node { return schema.NewInt32Node(name, r, -1) }
	logical := func(name string, l schema.LogicalType) schema.Node {
		return must(schema.NewPrimitiveNodeLogical(name, optional, l, parquet.Types.Int32, -1, -1))
	}
	row := func(name, member string) *types.Type {
		return &types.Type{Kind: types.Row, Children: []types.Field{{Name: name, Type: vectest.Type(member)}}}
	}
	lists, twoLevels, threeLevels := []int16{0, 1, 0, 0}, []int16{1, 1, 0, 1}, []int16{2, 2, 1, 2}
	for name, c := range map[string]struct {
		stored     schema.Node
		defs, reps []int16
		typ        *types.Type
		want       string
	}{
		"a repeated value":  {number("c", repeated), twoLevels, lists, vectest.Type("ARRAY<INT>"), "[1, 2] [] [-3]"},
		"a repeated group":  {group("c", repeated, number("a", required)), twoLevels, lists, types.ArrayOf(row("a", "INT")), "[(1), (2)] [] [(-3)]"},
		"a repeated member": {group("c", optional, number("a", repeated)), threeLevels, lists, row("a", "ARRAY<INT>"), "([1, 2]) ([]) ([-3])"},
		"a list of rows in two levels": {group("c", optional, group("item", repeated, number("a", required))), threeLevels, lists,
			types.ArrayOf(row("a", "INT")), "[(1), (2)] [] [(-3)]"},
		"a list of lists in two levels": {group("c", required, group("array", repeated, number("array", repeated))),
			[]int16{2, 2, 0, 2}, []int16{0, 2, 0, 0}, vectest.Type("ARRAY<ARRAY<INT>>"), "[[1, 2]] [] [[-3]]"},
		"a row of other members": {group("c", optional, number("a", required)), twoLevels, nil, row("b", "STRING"), "(NULL) (NULL) NULL (NULL)"},
		"an unsigned decimal": {logical("c", schema.NewIntLogicalType(32, false)), twoLevels, nil, vectest.Type("DECIMAL(10, 0)"),
			"1 2 NULL 4294967293"},
		"no type":                 {logical("c", schema.NullLogicalType{}), []int16{0, 0}, nil, vectest.Type("STRING"), "NULL NULL"},
		"a member without a type": {group("c", optional, logical("a", schema.NullLogicalType{})), []int16{1, 0}, nil, row("a", "STRING"), "(NULL) NULL"},
	} {
		r := writeLeaves(t, c.stored, func(w file.ColumnChunkWriter) {
			must(w.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, -3}, c.defs, c.reps))
		})
		vectors, err := r.Read(nil, []datafile.Column{{Name: "c", Type: c.typ}}, datafile.Rows{End: r.NumRows()})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := strings.Join(vectest.Rows(vectors[0]), " "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestReadsUnsigned64(t *testing.T) {
	leaf := must(schema.NewPrimitiveNodeLogical("c", parquet.Repetitions.Required,
		schema.NewIntLogicalType(64, false), parquet.Types.Int64, -1, -1))
	r := writeLeaves(t, leaf, func(w file.ColumnChunkWriter) {
		must(w.(*file.Int64ColumnChunkWriter).WriteBatch([]int64{7, -1}, nil, nil))
	})
	if got := must(readTexts(r, "DECIMAL(20, 0)")); got != "7 18446744073709551615" {
		t.Errorf("got %s", got)
	}
	above := func(s types.Stats) bool { return s.Max.Null || s.Max.Compare(types.IntValue(7)) > 0 }
	if rows := must(r.Matching(datafile.Column{Name: "c", Type: vectest.Type("DECIMAL(20, 0)")}, datafiletest.Condition(above))); rows.Count() != 2 {
		t.Errorf("the bounds leave %v", rows)
	}
	if _, err := readTexts(r, "BIGINT"); !errors.Is(err, errs.ErrUnsupported) {
		t.Errorf("a value beyond BIGINT gave %v", err)
	}
}

// oddFile is a file of one chunk, which has a dictionary, taken apart.
type oddFile struct {
	*format.Footer
	chunk *format.Chunk
	pages []format.Location
}

func TestReadsOddFooters(t *testing.T) {
	data := tableOf(sequence("STRING", 500, func(i int) types.Value { return types.BytesValue(strconv.Itoa(i % 7)) }))
	path := arrowWrite(t, data, 1000, parquet.WithPageIndexEnabled(true), parquet.WithBatchSize(50), parquet.WithDataPageSize(20))
	content := must(os.ReadFile(path))
	for name, change := range map[string]func(f *oddFile){
		"no count of rows":                 func(f *oddFile) { f.Rows = 0 },
		"the dictionary as the first page": func(f *oddFile) { f.chunk.DataOffset = f.chunk.Offset },
		"a size without a page header":     func(f *oddFile) { f.chunk.Size -= 13 },
		"the dictionary in the offset index": func(f *oddFile) {
			dictionary := format.Extent{Offset: f.chunk.Offset, Size: f.chunk.DataOffset - f.chunk.Offset}
			f.pages = slices.Insert(f.pages, 0, format.Location{Extent: dictionary})
		},
		"an offset index that forgets the dictionary": func(f *oddFile) {
			for i := range f.pages {
				f.pages[i].Offset -= f.chunk.DataOffset - f.chunk.Offset
			}
		},
		"an empty offset index":         func(f *oddFile) { f.pages = nil },
		"a column index of other bytes": func(f *oddFile) { f.chunk.ColumnIndex.Offset = 0 },
		"a column index past the end":   func(f *oddFile) { f.chunk.ColumnIndex.Offset = 1 << 40 },
	} {
		t.Run(name, func(t *testing.T) {
			footer, _, err := open(t, path).readFooter()
			check(err)
			f := oddFile{Footer: must(format.ParseFooter(footer))}
			f.chunk = &f.Groups[0].Chunks[0]
			f.pages = must(format.ParseOffsetIndex(content[f.chunk.OffsetIndex.Offset:f.chunk.OffsetIndex.End()]))
			change(&f)
			odd := format.AppendOffsetIndex(slices.Clone(content), f.pages, 0)
			f.chunk.OffsetIndex = format.Extent{Offset: int64(len(content)), Size: int64(len(odd) - len(content))}
			start := len(odd)
			odd = f.Append(odd)
			r := open(t, save(t, append(binary.LittleEndian.AppendUint32(odd, uint32(len(odd)-start)), format.Magic...)))
			expectContent(t, vectest.Seeded(1), r, data)
			if rows := must(r.Matching(data.columns()[0], datafiletest.Condition(func(types.Stats) bool { return true }))); rows.Count() != 500 {
				t.Errorf("%v match", rows)
			}
		})
	}
}
