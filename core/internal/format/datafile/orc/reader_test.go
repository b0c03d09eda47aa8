package orc

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/format/datafile"
	"paimonidx/core/internal/format/datafile/internal/datafiletest"
	"paimonidx/core/internal/format/datafile/internal/reading"
	"paimonidx/core/internal/value/types"
	"paimonidx/core/internal/value/vec"
	"paimonidx/core/internal/value/vec/vectest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestReadsAnySelectionOfAnyLayout(t *testing.T) {
	for seed := range 28 {
		r := vectest.Seeded(seed)
		ts := vectest.ScalarTypes()
		for range 6 {
			ts = append(ts, vectest.RandomType(r, 3))
		}
		rows := 1 + r.IntN(900)
		w := writer{
			compression: seed % 6, chunkSize: 200 + r.IntN(5000), groupRows: []int{0, 9, 100, 100}[r.IntN(4)],
			stripeRows: 1 + rows/(1+r.IntN(3)), version2: r.IntN(2) == 0, dictionary: r.IntN(2) == 0,
		}
		if seed < 2 { // several steps
			ts, rows, w.stripeRows, w.groupRows = ts[len(ts)-2:], 2*stepValues, 3*stepValues, 5000
		}
		data := vectest.RandomBatch(r, ts, rows)
		store := datafiletest.Store{Content: w.write(data), Remote: r.IntN(2) == 0}
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			datafiletest.ExpectContent(t, r, store.Reader(t, Open), datafiletest.Columns(data), data)
		})
	}
}

func decodeRuns(stored string, e runEncoding, signed bool, skip, n int) ([]int64, error) {
	content := must(hex.DecodeString(strings.ReplaceAll(stored, " ", "")))
	r := &Reader{footer: new(footer)}
	must(0, r.Open(context.Background(), &datafiletest.Store{Content: content}, "", -1, func() error { return nil }))
	d := newDecoder(r)
	defer d.release()
	var s stream
	s.open(d, reading.Extent{Size: int64(len(content))}, position{values: int64(skip)})
	var decoder runs[int64]
	values := make([]int64, n)
	return values, cmp.Or(decoder.start(&s, e, signed), decoder.read(values))
}

func TestEachKindOfRun(t *testing.T) {
	for _, c := range []struct {
		stored   string
		encoding runEncoding
		signed   bool
		want     []int64
	}{
		{"01 ff  fe 01 80", byteRuns, true, []int64{-1, -1, -1, -1, 1, -128}},
		{"00 fe 0a  fe 03 81 01", version1, true, []int64{5, 3, 1, -2, -65}},
		{"09 01 01  00 03", version2, true, []int64{-129, -129, -129, -129, -2, -2, -2}},
		{"44 04 29 ca  7e 00 ff ff ff ff ff ff ff ff", version2, false, []int64{1, 2, 3, 4, 5, -1}},
		{"86 03 03 21 85 12 34 a4", version2, true, []int64{-4, -3, 9<<4 + 3 - 5, -1}},
		{"c0 02 14 05", version2, true, []int64{10, 7, 4}},
		{"c2 04 14 01 6c", version2, true, []int64{10, 9, 8, 6, 3}},
	} {
		for skip := range c.want {
			if got, err := decodeRuns(c.stored, c.encoding, c.signed, skip, len(c.want)-skip); err != nil || !slices.Equal(got, c.want[skip:]) {
				t.Errorf("%s from %d: got %v, %v", c.stored, skip, got, err)
			}
		}
		if _, err := decodeRuns(c.stored[:len(c.stored)-2], c.encoding, c.signed, 0, len(c.want)); err == nil {
			t.Errorf("%s decodes without its last byte", c.stored)
		}
	}
}

func TestColumnsGoByName(t *testing.T) {
	row := func(names ...string) *types.Type {
		t := &types.Type{Kind: types.Row}
		for _, name := range names {
			t.Children = append(t.Children, types.Field{Name: name, Type: vectest.Type("INT")})
		}
		return t
	}
	numbers := vec.Of(vectest.Type("INT"), []int32{1, -2})
	data := vec.Batch{Len: 2, Columns: []*vec.Vector{numbers, {Type: row("a"), Len: 2, Children: []*vec.Vector{numbers}}}}
	store := datafiletest.Store{Content: (&writer{stripeRows: 2}).write(data)}
	r := store.Reader(t, Open)
	r.IgnoreCase()
	got := must(r.Read(nil, []datafile.Column{
		{Name: "c1", Type: row("new", "A")}, {Name: "C0", Type: vectest.Type("BIGINT")}, {Name: "new", Type: row("a")},
	}, datafile.Rows{End: 2}))
	if text := fmt.Sprint(vectest.Rows(got[0]), vectest.Rows(got[1]), vectest.Rows(got[2])); text != "[(NULL, 1) (NULL, -2)] [1 -2] [NULL NULL]" {
		t.Errorf("got %s", text)
	}
	if _, err := r.Read(nil, []datafile.Column{{Name: "c0", Type: vectest.Type("SMALLINT")}}, datafile.Rows{End: 2}); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("an INT read as a SMALLINT gave %v", err)
	}
}

func TestAReadStopsAtItsRoom(t *testing.T) {
	long := vec.FromValues(vectest.Type("STRING"), slices.Repeat([]types.Value{types.BytesValue(strings.Repeat("x", 1000))}, 100))
	data := vec.Batch{Len: 100, Columns: []*vec.Vector{long}}
	for _, dictionary := range []bool{false, true} {
		store := datafiletest.Store{Content: (&writer{stripeRows: 100, dictionary: dictionary}).write(data)}
		r := store.Reader(t, Open)
		must(r.Read(nil, datafiletest.Columns(data), datafile.Rows{End: 40, MaxBytes: 50_000}))
		if _, err := r.Read(nil, datafiletest.Columns(data), datafile.Rows{End: 60, MaxBytes: 50_000}); !errors.Is(err, vec.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func TestARemoteLookupMakesFewSmallRequests(t *testing.T) {
	const rows = 200_000
	data := vectest.RandomBatch(vectest.Seeded(1), []*types.Type{vectest.Type("BIGINT"), vectest.Type("DOUBLE")}, rows)
	for _, compression := range []int{0, 2} {
		w := writer{compression: compression, chunkSize: 16 << 10, groupRows: 1000, stripeRows: rows, version2: true}
		store := datafiletest.Store{Content: w.write(data), Remote: true}
		r := store.Reader(t, Open)
		for turn, most := range []int64{7, 4} { // the first has the tail and the row indexes to read too
			row := int64(rows / (turn + 2))
			must(r.Read(nil, datafiletest.Columns(data), datafile.Rows{Start: row + 999, End: row + 1000}))
			if requests := store.Requests.Swap(0); requests > most || store.Bytes.Swap(0) > int64(len(store.Content)/2) {
				t.Errorf("compression %d: lookup %d made %d requests", compression, turn, requests)
			}
		}
		if r.Pages() != 4 {
			t.Errorf("%d row groups were decoded", r.Pages())
		}
	}
}

func damageTargets() (files [][]byte, columns []datafile.Column) {
	data := datafiletest.DamageBatch()
	for i, compression := range []int{0, 0, 0, 0, 1, 2, 3, 4, 5} {
		w := writer{compression: compression, chunkSize: 900, groupRows: 30, stripeRows: 100, version2: i&1 == 0, dictionary: i&2 == 0}
		files = append(files, w.write(data))
	}
	return files, datafiletest.Columns(data)
}

func TestDamageGivesAnErrorOrWellFormedRows(t *testing.T) {
	files, columns := damageTargets()
	datafiletest.Damage(t, Open, files, columns)
}

func FuzzFile(f *testing.F) {
	files, columns := damageTargets()
	datafiletest.Fuzz(f, Open, files, columns)
}

// FuzzRuns checks that skipping and decoding agree on any bytes.
func FuzzRuns(f *testing.F) {
	f.Add([]byte("\x86\x03\x03\x21\x85\x12\x34\xa4\xc2\x04\x14\x01\x6c\x44\x04\x29\xca\x09\x01\x01"), uint8(version2), uint16(9))
	f.Fuzz(func(t *testing.T, stored []byte, e uint8, skip uint16) {
		all, err := decodeRuns(hex.EncodeToString(stored), runEncoding(e%3), true, 0, int(skip)+3)
		last, skipErr := decodeRuns(hex.EncodeToString(stored), runEncoding(e%3), true, int(skip), 3)
		if (err == nil) != (skipErr == nil) || err == nil && !slices.Equal(all[skip:], last) {
			t.Errorf("%v, %v; after a skip %v, %v", all[skip:], err, last, skipErr)
		}
	})
}
