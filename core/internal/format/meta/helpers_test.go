package meta

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/value/types"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err, kind error, mentions string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mentions) {
		t.Errorf("got %v; want %v that mentions %q", err, kind, mentions)
	}
}

// columns parses "name:TYPE name:TYPE".
func columns(list string) (fields []types.Field) {
	for column := range strings.FieldsSeq(list) {
		name, text, _ := strings.Cut(column, ":")
		parsed := new(types.Type)
		check(parsed.UnmarshalJSON([]byte(`"` + text + `"`)))
		fields = append(fields, types.Field{ID: len(fields), Name: name, Type: parsed})
	}
	return fields
}

// pairs parses "key=value key=value".
func pairs(list string) Options {
	o := Options{}
	for option := range strings.FieldsSeq(list) {
		key, value, _ := strings.Cut(option, "=")
		o[key] = value
	}
	return o
}

func create(fields, partitionBy, primaryKey, settings string) (*Schema, error) {
	parsed := columns(fields)
	return NewSchema(parsed, len(parsed)-1, strings.Fields(partitionBy), strings.Fields(primaryKey), pairs(settings))
}

// foreign returns a schema as another engine might have stored it, unvalidated.
func foreign(fields, partitionBy, settings string) *Schema {
	return &Schema{Fields: columns(fields), PartitionKeys: strings.Fields(partitionBy), Options: pairs(settings)}
}

func open(root string) *Store { return must(NewStore(storage.NewLocal(), root, "")) }

func newTable(t testing.TB, schema *Schema) *Store {
	s := open(t.TempDir())
	check(s.PublishSchema(t.Context(), schema))
	return s
}

func writeFile(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(content), 0o666))
}
