package side

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/document"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/value/rowset"
)

// version1 is a listing as it is stored. Every later release must read it.
const version1 = `{"table":{"root":"/db.db/t","created":1700000000000,"columns":["id","n"]},"indexes":[` +
	`{"kind":"btree","fields":[1],"segments":[{"types":["BIGINT"],"files":[` +
	`{"name":"btree-0b0e7f0c-3d55-4f0e-9c39-5d1f0d3a6f11.index","size":200,"rows":5,"bounds":"AQ==","sums":"AQIDBA=="}],` +
	`"data":[{"rows":2},{"name":"data-0.parquet","partition":"AAAAAQ==","bucket":3,"size":900,"rows":3}],` +
	`"branch":"main","snapshot":7}]},{"kind":"bitmap","fields":[0],"segments":null}],` +
	`"retired":["btree-7a1c2f7e-8a55-4f0e-9c39-5d1f0d3a6f11.index"]}`

func sealed(body string) []byte { return document.Seal(listingKind, 1, []byte(body)) }

func TestVersion1KeepsItsBytes(t *testing.T) {
	stored := sealed(version1)
	l, err := parseListing("listing-1", stored)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := l.encode(); !bytes.Equal(again, stored) || l.Indexes[0].Segments[0].Rows() != 5 {
		t.Errorf("it became %s", again)
	}
	for at := range stored {
		damaged := slices.Clone(stored)
		damaged[at] ^= 1
		if _, err := parseListing("listing-1", damaged); err == nil {
			t.Errorf("a change of byte %d goes unnoticed", at)
		}
	}
}

func FuzzListing(f *testing.F) {
	f.Add(version1)
	f.Add(`{"indexes":[{"fields":[0],"segments":[null]}]}`)
	f.Add(`{"retired":["../../btree-7a1c2f7e-8a55-4f0e-9c39-5d1f0d3a6f11.index"]}`)
	f.Fuzz(func(t *testing.T, body string) {
		l, err := parseListing("listing-1", sealed(body))
		if err != nil {
			if !errors.Is(err, errs.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		for name := range l.fileNames() {
			if bytes.ContainsRune([]byte(name), '/') {
				t.Fatalf("%q lies outside the location", name)
			}
		}
		for _, x := range l.Indexes {
			for _, s := range x.Segments {
				if kept := s.keeping(func(f DataFile) bool { return f.Rows%2 == 1 }); kept != nil && !kept.Complete() {
					t.Fatalf("%+v became %+v", s, kept)
				}
			}
		}
		data, err := l.next().encode()
		if again, againErr := parseListing("listing-2", data); err != nil || againErr != nil || len(again.fileNames()) != len(l.fileNames()) {
			t.Fatalf("it cannot be written again: %v, %v", err, againErr)
		}
	})
}

func FuzzPayloadSources(f *testing.F) {
	payload := func(source []byte, rows int64) *meta.IndexFile {
		return &meta.IndexFile{Rows: rows, Global: &meta.GlobalIndex{Rows: rowset.Range{End: rows}, Source: source}}
	}
	sound, _ := encodeSources(5, []*meta.DataFile{{Name: "a", Rows: 2}, {Name: "b", Rows: 3}})
	if got := parseSources(payload(sound, 5)); !reflect.DeepEqual(got, []DataFile{{Name: "a", Rows: 2}, {Name: "b", Rows: 3}}) {
		f.Fatalf("got %v", got)
	}
	f.Add(sound, int64(5))
	f.Add(sound, int64(4))
	f.Fuzz(func(t *testing.T, source []byte, rows int64) {
		if sources := parseSources(payload(source, rows)); sources != nil && (&Segment{Data: sources}).Rows() != rows {
			t.Fatalf("%v do not make %d rows", sources, rows)
		}
	})
}

func TestEveryByteThatIsReadHasAChecksum(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, blockSize, blockSize + 1, mostPages*blockSize + 1} {
		data, dir := make([]byte, size), t.TempDir()
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		fs := &summingFS{FS: storage.NewLocal()}
		w, err := fs.Create(ctx, dir+"/sound")
		if err != nil {
			t.Fatal(err)
		}
		for piece := range slices.Chunk(data, 100_003) {
			_, _ = w.Write(piece)
		}
		file := &File{Size: int64(size), Sums: fs.sumsOf("sound")}
		at, damaged := random.IntN(size), slices.Clone(data)
		damaged[at]++
		if err := errors.Join(w.Close(), storage.WriteFile(ctx, fs.FS, dir+"/damaged", damaged)); err != nil || !file.hasAllSums() {
			t.Fatal(size, err)
		}
		read := func(name string, start, end int) error {
			f, err := checkingFS{fs.FS, file}.Open(ctx, dir+"/"+name, -1)
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			got := make([]byte, end-start)
			if err = f.ReadAt(got, int64(start)); err == nil && !bytes.Equal(got, data[start:end]) {
				t.Errorf("bytes %d to %d of %s are wrong", start, end, name)
			}
			return err
		}
		if err := errors.Join(read("sound", 0, size), read("sound", at, size), read("sound", at, at+1)); err != nil {
			t.Error(size, err)
		}
		if err := read("damaged", at, at+1); !errors.Is(err, errs.ErrCorrupt) {
			t.Error(size, err)
		}
	}
}
