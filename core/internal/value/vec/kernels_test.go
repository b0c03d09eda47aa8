package vec_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

// forRandomVectors runs check on vectors of many types and lengths, with an arena of unzeroed memory.
func forRandomVectors(t *testing.T, check func(r *rand.Rand, a *vec.Arena, v *vec.Vector)) {
	for seed := 0; seed < 300 && !t.Failed(); seed++ {
		r := vectest.Seeded(seed)
		v := vectest.RandomVector(r, vectest.RandomType(r, 2), r.IntN(40))
		before := vectest.Rows(v)
		check(r, vec.NewArena(vectest.Dirty{}), v)
		expect(t, before)(v, nil)
		if t.Failed() {
			t.Logf("seed %d, type %s", seed, v.Type)
		}
	}
}

// expect returns a check that a kernel's result has these rows.
func expect(t *testing.T, want []string) func(*vec.Vector, error) {
	return func(v *vec.Vector, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got := vectest.Rows(v); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", v.Type, got, want)
		}
		if (v.Nulls != nil) != slices.Contains(want, "NULL") {
			t.Errorf("Nulls is %v for %q", v.Nulls, want)
		}
	}
}

func single(v *vec.Vector) vec.Batch { return vec.Batch{Len: v.Len, Columns: []*vec.Vector{v}} }

func only(b vec.Batch, err error) (*vec.Vector, error) {
	if err != nil || b.Len != b.Columns[0].Len {
		return nil, errors.Join(errors.New("no batch of its column's length"), err)
	}
	return b.Columns[0], nil
}

func TestSliceAndAllNull(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, a *vec.Arena, v *vec.Vector) {
		end := r.IntN(v.Len + 1)
		start := r.IntN(end + 1)
		expect(t, vectest.Rows(v)[start:end])(only(single(v).Slice(start, end), nil))
		nulls := vec.AllNull(a, v.Type, end)
		expect(t, slices.Repeat([]string{"NULL"}, end))(nulls, nil)
		if nulls.NullCount() != end {
			t.Errorf("%d of %d rows are NULL", nulls.NullCount(), end)
		}
	})
}

func TestSizeCountsOnlyTheRowsOfASlice(t *testing.T) {
	v := vec.FromValues(vectest.Type("STRING"), []types.Value{{Bytes: "outside"}, {Bytes: "abc"}, types.Null})
	if got, want := single(v).Slice(1, 3).Size(), int64(3+2+3*4); got != want {
		t.Errorf("size %d, want %d", got, want)
	}
}

func TestTake(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, a *vec.Arena, v *vec.Vector) {
		model := append([]string{"NULL"}, vectest.Rows(v)...)
		lowest := min(r.IntN(2), v.Len)
		var rows []int32
		var want []string
		for range r.IntN(50) {
			i := lowest + r.IntN(len(model)-lowest)
			rows, want = append(rows, int32(i-1)), append(want, model[i])
		}
		expect(t, want)(only(vec.TakeBatch(a, single(v), rows)))
	})
}

func TestConcatAndGather(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, a *vec.Arena, v *vec.Vector) {
		parts := []vec.Batch{single(v), single(vectest.RandomVector(r, v.Type, r.IntN(9))), single(v)}
		var all []string
		var everyRef []vec.Ref
		for p, part := range parts {
			all = append(all, vectest.Rows(part.Columns[0])...)
			for row := range part.Len {
				everyRef = append(everyRef, vec.Ref{Part: int32(p), Row: int32(row)})
			}
		}
		expect(t, all)(only(vec.ConcatBatches(a, parts)))

		all, everyRef = append(all, "NULL"), append(everyRef, vec.Ref{Part: -1})
		var refs []vec.Ref
		var want []string
		for range r.IntN(50) {
			i := r.IntN(len(all))
			refs, want = append(refs, everyRef[i]), append(want, all[i])
		}
		expect(t, want)(only(vec.GatherBatch(a, parts, refs)))
	})
}

func TestPatchAndDiffer(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, a *vec.Arena, v *vec.Vector) {
		var rows []int32
		for row := range v.Len {
			if r.IntN(3) == 0 {
				rows = append(rows, int32(row))
			}
		}
		values := vectest.RandomVector(r, v.Type, len(rows))
		old, want := vectest.Rows(v), vectest.Rows(v)
		for i, row := range rows {
			want[row] = vectest.Row(values, i)
		}
		patched, err := vec.Patch(a, v, rows, values)
		expect(t, want)(patched, err)

		flags := make([]bool, v.Len)
		for row := 0; row < v.Len; row += 7 {
			flags[row] = true
		}
		if found := vec.Differ(v, patched, flags); found == slices.Equal(old, want) {
			t.Errorf("Differ is %t for %q and %q", found, old, want)
		}
		for row, flag := range flags {
			if flag != (row%7 == 0 || old[row] != want[row]) {
				t.Errorf("row %d is flagged %t for %s and %s", row, flag, old[row], want[row])
			}
		}
	})
}

func TestResultsPastTheOffsetRangeAreRefused(t *testing.T) {
	const size = 1 << 20
	v := &vec.Vector{Type: vectest.Type("BYTES"), Len: 1, Data: make([]byte, size), Offsets: []int32{0, size}}
	n := math.MaxInt32/size + 1
	_, takeErr := vec.Take(nil, v, make([]int32, n))
	_, gatherErr := vec.Gather(nil, []*vec.Vector{v}, make([]vec.Ref, n))
	_, concatErr := vec.Concat(nil, slices.Repeat([]*vec.Vector{v}, n))
	for _, err := range []error{takeErr, gatherErr, concatErr} {
		if !errors.Is(err, vec.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func TestExportThenImportKeepsEveryRow(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, _ *vec.Arena, v *vec.Vector) {
		allocator := memory.NewCheckedAllocator(vectest.Dirty{})
		defer allocator.AssertSize(t, 0)
		a := vec.NewArena(allocator)
		inArena, _ := vec.Concat(a, []*vec.Vector{v})
		field := types.Field{Name: "c", Type: v.Type}
		schema := types.ArrowSchema([]types.Field{field, field, field})
		batch := vec.Export(schema, vec.Batch{Len: v.Len, Columns: []*vec.Vector{v, inArena, inArena}}, a, allocator)
		defer batch.Release()
		a.Free()
		for _, column := range batch.Columns() {
			if err := array.ValidateFull(column); err != nil {
				t.Error(err)
			}
			start := r.IntN(v.Len + 1)
			slice := array.NewSlice(column, int64(start), int64(v.Len))
			expect(t, vectest.Rows(v)[start:])(vec.Import(slice, field, 0))
			slice.Release()
		}
	})
}

func TestExportHandsOverArenaBuffers(t *testing.T) {
	allocator := memory.NewGoAllocator()
	a := vec.NewArena(allocator)
	values := vec.Make[int64](a, 3)
	copy(values, []int64{7, 8, 9})
	v := vec.Of(vectest.Type("BIGINT"), values)
	v.Nulls = []bool{false, true, false}
	column := vec.Export(types.ArrowSchema([]types.Field{{Type: v.Type}}), single(v), a, allocator).Column(0)
	if column.String() != "[7 (null) 9]" || &column.(*array.Int64).Int64Values()[0] != &values[0] {
		t.Errorf("%v is wrong or was copied", column)
	}
	if rows := vec.Export(arrow.NewSchema(nil, nil), vec.Batch{Len: 5}, nil, allocator).NumRows(); rows != 5 {
		t.Errorf("a batch without columns has %d rows", rows)
	}
}

func TestScratchBuffersNeverOverlap(t *testing.T) {
	r := vectest.Seeded(1)
	for range 20 {
		a := vec.Scratch()
		buffers := make([][]byte, 50)
		for i := range buffers {
			n := 1 + r.IntN(1<<r.IntN(14))
			if buffers[i] = a.Bytes(n); len(buffers[i]) != n {
				t.Fatalf("got %d bytes for %d", len(buffers[i]), n)
			}
			memory.Set(buffers[i], byte(i))
		}
		for i, b := range buffers {
			if slices.Min(b) != byte(i) || slices.Max(b) != byte(i) {
				t.Fatalf("buffer %d was overwritten", i)
			}
		}
		a.Free()
	}
}

func TestEncodedFormKeepsEveryRow(t *testing.T) {
	forRandomVectors(t, func(r *rand.Rand, _ *vec.Arena, v *vec.Vector) {
		prefix, ts := r.IntN(9), []*types.Type{v.Type}
		data := vec.AppendEncoded(make([]byte, prefix), single(v))[prefix:]
		expect(t, vectest.Rows(v))(only(vec.DecodeBatch(data, ts)))
		if _, err := vec.DecodeBatch(data[:r.IntN(len(data))], ts); err == nil {
			t.Error("a truncated batch was accepted")
		}
	})
}

func FuzzDecodeBatch(f *testing.F) {
	for seed := range 20 {
		r := vectest.Seeded(seed)
		f.Add(seed, vec.AppendEncoded(nil, single(vectest.RandomVector(r, vectest.RandomType(r, 2), 3))))
	}
	f.Fuzz(func(t *testing.T, seed int, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		ts := []*types.Type{vectest.RandomType(vectest.Seeded(seed), 2)}
		if b, err := vec.DecodeBatch(data, ts); err == nil {
			expect(t, vectest.Rows(b.Columns[0]))(only(vec.DecodeBatch(vec.AppendEncoded(nil, b), ts)))
		}
	})
}
