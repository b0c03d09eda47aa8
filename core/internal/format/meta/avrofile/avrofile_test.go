package avrofile

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"paimonidx/core/internal/base/fuzztest"
)

type item struct {
	ID   int64  `avro:"id"`
	Text string `avro:"text"`
}

var schema = avro.MustParse(`{"type":"record","name":"item","fields":[
	{"name":"id","type":"long"},{"name":"text","type":"string"}]}`)

func items(n int) []item {
	list := make([]item, n)
	for i := range list {
		list[i] = item{int64(i), strings.Repeat("x", i%700)}
	}
	return list
}

func write(t testing.TB, codec Codec, list []item) []byte {
	file, err := Write(schema, codec, len(list), func(i int) *item { return &list[i] })
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func read(file []byte) (list []item, err error) {
	_, err = Read(file, func(i *item) error { list = append(list, *i); return nil })
	return list, err
}

func libraryFile(t testing.TB, list []item, options ...ocf.WriterOpt) []byte {
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema, options...)
	for i := 0; err == nil && i < len(list); i++ {
		err = w.Encode(&list[i])
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestTheLibraryReadsOurFiles(t *testing.T) {
	for _, codec := range []Codec{Null, Deflate, Snappy, Zstd} {
		for _, want := range [][]item{items(0), items(1), items(1500)} {
			r, err := ocf.NewReader(bytes.NewReader(write(t, codec, want)))
			var got []item
			for err == nil {
				var next item
				if err = r.Decode(&next); err == nil {
					got = append(got, next)
				}
			}
			if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
				t.Errorf("%s: read %d of %d records: %v", codec, len(got), len(want), err)
			}
		}
	}
}

func TestWeReadTheLibrarysFiles(t *testing.T) {
	want := items(1500)
	for _, codec := range []ocf.Codec{
		nil, ocf.DeflateCodec(flate.BestSpeed), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil),
	} {
		if got, err := read(libraryFile(t, want, ocf.WithCodec(codec))); err != nil || !slices.Equal(got, want) {
			t.Errorf("%T: read %d records: %v", codec, len(got), err)
		}
	}
}

func TestDamageNeverChangesTheRecords(t *testing.T) {
	want := items(5)
	for _, codec := range []Codec{Null, Zstd} {
		file := write(t, codec, want)
		for i := range file {
			if got, err := read(file[:i]); err == nil {
				t.Fatalf("%s: the first %d bytes read as %v", codec, i, got)
			}
			flipped := slices.Clone(file)
			flipped[i] ^= 1
			if got, err := read(flipped); err == nil && !slices.Equal(got, want) {
				t.Fatalf("%s: a flip at %d read as %v", codec, i, got)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(write(f, Zstd, items(3)))
	f.Add(libraryFile(f, items(3)))
	f.Add(libraryFile(f, items(3), ocf.WithCodec(ocf.SnappyCodec())))
	f.Add(libraryFile(f, items(3), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed))))
	f.Add(libraryFile(f, items(3), ocf.WithCodec(ocf.MustZstdCodec(nil, nil))))
	f.Fuzz(func(t *testing.T, file []byte) {
		fuzztest.LimitAllocation(t, len(file))
		if got, err := read(file); err == nil {
			if again, err := read(write(t, Null, got)); err != nil || !slices.Equal(again, got) {
				t.Fatalf("%v became %v, %v", got, again, err)
			}
		}
	})
}
