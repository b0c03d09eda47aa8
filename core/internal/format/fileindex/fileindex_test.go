package fileindex

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/format/options"
	"paimonidx/core/internal/value/filter"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
)

var (
	intType   = &types.Type{Kind: types.Int}
	textType  = &types.Type{Kind: types.VarChar, Length: types.MaxLength}
	testTypes = []*types.Type{
		intType, textType, {Kind: types.Boolean}, {Kind: types.TinyInt}, {Kind: types.SmallInt}, {Kind: types.BigInt},
		{Kind: types.Float}, {Kind: types.Double}, {Kind: types.Decimal, Precision: 18, Scale: 2},
		{Kind: types.VarBinary, Length: types.MaxLength}, {Kind: types.Timestamp, Precision: 6}, {Kind: types.Timestamp, Precision: 9},
	}
	readKinds = []string{Bloom, Bitmap, RangeBitmap}
)

const columnName = "c\x00😀"

func build(kind string, t *types.Type, values []types.Value, settings ...string) Embedded {
	o := options.Map{options.FileIndex.Of(kind).Key(): columnName}
	for pair := range slices.Chunk(settings, 2) {
		o["file-index."+kind+"."+columnName+"."+pair[0]] = pair[1]
	}
	w := NewWriter(o, []types.Field{{Name: columnName, Type: t}})
	for part := range slices.Chunk(values, 37) {
		w.Add(vec.Batch{Len: len(part), Columns: []*vec.Vector{vec.FromValues(t, part)}})
	}
	return w.Finish()
}

func open(container Embedded, kind string, t *types.Type, stats types.Stats) (Index, error) {
	head, err := ReadHead(container)
	if err != nil {
		return nil, err
	}
	entry, found := head.Find(columnName, kind)
	if !found {
		return nil, fmt.Errorf("no %s index", kind)
	}
	return entry.Read(container, t, stats)
}

// withoutTrailer returns a container of one index as another engine would write it.
func withoutTrailer(container Embedded) Embedded {
	return container[:len(container)-8-len(trailerMagic)]
}

func bodyOf(t testing.TB, container Embedded) []byte {
	head, err := ReadHead(container)
	if err != nil {
		t.Fatal(err)
	}
	return container[head[0].Start:][:head[0].Length]
}

func randomValue(r *rand.Rand, t *types.Type, distinct int) types.Value {
	n := int64(r.IntN(distinct) - distinct/2)
	switch {
	case r.IntN(10) == 0:
		return types.Null
	case t.IsBytes():
		return types.BytesValue(strings.Repeat("é", int(n&3)) + fmt.Sprint(n)[1:])
	case t.IsFloat() && r.IntN(5) == 0:
		return types.FloatValue([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0}[r.IntN(4)])
	case t.IsFloat():
		return types.FloatValue(float64(n) / 4)
	case t.Kind == types.Boolean:
		return types.IntValue(n & 1)
	case t.Width() == 1:
		return types.IntValue(int64(int8(n)))
	case t.IsTimestamp():
		return types.IntValue(n * 300)
	}
	return types.IntValue(n)
}

func randomValues(r *rand.Rand, t *types.Type, rows, distinct int) []types.Value {
	values := make([]types.Value, rows)
	for i := range values {
		values[i] = randomValue(r, t, distinct)
	}
	return values
}

func randomDomain(r *rand.Rand, t *types.Type, distinct int) filter.Domain {
	if r.IntN(2) == 0 {
		return filter.Points(t, randomValues(r, t, 1+r.IntN(4), 2*distinct))
	}
	bounds := randomValues(r, t, 2, 2*distinct)
	return filter.Domain{Ranges: []filter.Range{{Lo: bounds[0], Hi: bounds[1], LoOpen: r.IntN(2) == 0, HiOpen: r.IntN(2) == 0}}}
}

func TestIndexesFindTheirRows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, kind := range readKinds {
		for _, typ := range slices.DeleteFunc(slices.Clone(testTypes), func(t *types.Type) bool { return !Takes(kind, t) }) {
			ruledOut := 0
			for round := range 12 {
				distinct := 1 << r.IntN(10)
				values := randomValues(r, typ, 1+r.IntN(400), distinct)
				if round == 0 {
					values = []types.Value{types.Null, types.Null}
				}
				container := build(kind, typ, values, "version", fmt.Sprint(1+round%2), "index-block-size", "60", "chunk-size", "30")
				index, err := open(withoutTrailer(container), kind, typ, types.UnknownStats(int64(len(values))))
				if err != nil && round == 0 && kind == Bloom { // only statistics could tell it from one that was wiped
					index, err = open(container, kind, typ, types.UnknownStats(2))
				}
				if err != nil {
					t.Fatal(kind, typ, err)
				}
				other := append(slices.Clone(values[1:]), randomValue(r, typ, 1))
				if !index.Agrees(columnOf(typ, values)) || kind != Bloom && !keyTypeOf(typ).nanos && index.Agrees(columnOf(typ, other)) != slices.Equal(values, other) {
					t.Fatalf("a %s index of %s mistakes whose it is", kind, typ)
				}
				for range 20 {
					ruledOut += checkRows(t, index, randomDomain(r, typ, distinct), values, kind != Bloom && !keyTypeOf(typ).nanos)
				}
			}
			if ruledOut == 0 {
				t.Errorf("no %s index of %s ruled out a row", kind, typ)
			}
		}
	}
}

func columnOf(t *types.Type, values []types.Value) Column {
	c, _ := ReadColumn(t, func(add func(*vec.Vector)) error {
		add(vec.FromValues(t, values))
		return nil
	})
	return c
}

func checkRows(t *testing.T, index Index, d filter.Domain, values []types.Value, exact bool) (ruledOut int) {
	rows, err := index.Rows(d)
	if err != nil || rows == nil && exact {
		t.Fatal(rows, err)
	}
	for row, v := range values {
		found := rows == nil || rows.ContainsInt(row)
		if want := d.Contains(v); want && !found || exact && found && !want {
			t.Fatalf("%T for %+v: row %d, which is %+v: found is %v", index, d, row, v, found)
		}
		if !found {
			ruledOut++
		}
	}
	return ruledOut
}

// The expected bytes are those of Paimon Java 2.1.0.
func TestBytesAreJavas(t *testing.T) {
	values := []types.Value{types.IntValue(5), types.Null, types.IntValue(-2), types.IntValue(5)}
	if got := hex.EncodeToString(bodyOf(t, build(Bloom, intType, values, "items", "4"))); got != "00000004682095" {
		t.Errorf("the Bloom filter is %s", got)
	}
	for want, got := range map[uint64]int64{
		0xcaf5148d95ea2900: keyTypeOf(intType).hash(types.IntValue(5)),
		0x7dd14ed758d381b6: keyTypeOf(&types.Type{Kind: types.Float}).hash(types.FloatValue(-1.5)),
		0x26c7827d889f6da3: keyTypeOf(textType).hash(types.BytesValue("hello")),
	} {
		if uint64(got) != want {
			t.Errorf("a hash is %x, not %x", uint64(got), want)
		}
	}
}

func TestBitmapVersionSuitsTheOldestReader(t *testing.T) {
	for release, want := range map[string]byte{"1.0.1": 1, "1.1": 2} {
		w := NewWriter(options.Map{"file-index.bitmap.columns": "c", options.ReadableBy.Key(): release}, []types.Field{{Name: "c", Type: intType}})
		w.Add(vec.Batch{Len: 1, Columns: []*vec.Vector{vec.Of(intType, []int32{1})}})
		if got := bodyOf(t, w.Finish())[0]; got != want {
			t.Errorf("Paimon %s gets version %d", release, got)
		}
	}
}

func TestEveryDamagedByteOfOursIsNoticed(t *testing.T) {
	values := randomValues(rand.New(rand.NewPCG(3, 4)), intType, 50, 20)
	for _, kind := range readKinds {
		container := build(kind, intType, values)
		for i := range container {
			damaged := bytes.Clone(container)
			damaged[i] ^= 1 << (i % 8)
			if _, err := open(damaged, kind, intType, types.UnknownStats(50)); err == nil {
				t.Errorf("%s: byte %d was changed unnoticed", kind, i)
			}
			if _, err := open(container[:i], kind, intType, types.UnknownStats(50)); err == nil && i != len(withoutTrailer(container)) {
				t.Errorf("%s: it was cut to %d bytes unnoticed", kind, i)
			}
		}
	}
}

func TestOverwrittenBodiesOfOthersAreNoticed(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	values := randomValues(r, textType, 300, 40)
	for _, kind := range readKinds {
		for name, fill := range map[string]func() byte{"zeros": func() byte { return 0 }, "noise": func() byte { return byte(r.Int()) }} {
			container := withoutTrailer(build(kind, textType, values, "items", "10000"))
			body := bodyOf(t, container)
			for i := 4; i < len(body); i++ {
				body[i] = fill()
			}
			if _, err := open(container, kind, textType, types.UnknownStats(300)); err == nil {
				t.Errorf("%s of %s went unnoticed", kind, name)
			}
		}
	}
}

func TestAnotherFilesIndexIsNoticed(t *testing.T) {
	values := []types.Value{types.IntValue(1), types.IntValue(2)}
	for _, kind := range readKinds {
		stats := types.Stats{Min: types.IntValue(7), Max: types.IntValue(8), Rows: 2}
		if _, err := open(withoutTrailer(build(kind, intType, values)), kind, intType, stats); err == nil {
			t.Errorf("a %s index that lacks the file's bounds was accepted", kind)
		}
	}
}

func FuzzHead(f *testing.F) {
	container := build(Bitmap, intType, []types.Value{types.IntValue(1)})
	f.Add([]byte(container))
	f.Add([]byte(withoutTrailer(container)))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		head, _ := ReadHead(Embedded(data))
		for _, e := range head {
			if e.Start < 0 || e.Length < 0 || e.Start+e.Length > int64(len(data)) {
				t.Fatalf("%+v lies outside %d bytes", e, len(data))
			}
		}
	})
}

func FuzzBloom(f *testing.F)       { fuzzBody(f, Bloom) }
func FuzzBitmap(f *testing.F)      { fuzzBody(f, Bitmap) }
func FuzzRangeBitmap(f *testing.F) { fuzzBody(f, RangeBitmap) }

func fuzzBody(f *testing.F, kind string) {
	const rows, distinct = 40, 16
	r := rand.New(rand.NewPCG(7, 8))
	for i, typ := range testTypes {
		if Takes(kind, typ) {
			values := randomValues(r, typ, rows, distinct)
			f.Add(bodyOf(f, build(kind, typ, values, "version", fmt.Sprint(1+i%2), "index-block-size", "60", "chunk-size", "30")), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, choice uint8) {
		fuzztest.LimitAllocation(t, len(body))
		typ, r := testTypes[int(choice)%len(testTypes)], rand.New(rand.NewPCG(uint64(choice), 0))
		index, err := parsers[kind](body, keyTypeOf(typ), rows)
		for i := 0; err == nil && i < 8; i++ {
			if found, _ := index.Rows(randomDomain(r, typ, distinct)); found != nil && !found.IsEmpty() && found.Maximum() >= rows {
				t.Fatalf("it found row %d", found.Maximum())
			}
		}
	})
}
