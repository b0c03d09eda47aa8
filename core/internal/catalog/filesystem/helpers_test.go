package filesystem_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/format/meta"
	"paimonidx/core/internal/table/metadata"
	"paimonidx/core/internal/table/tabletest"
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

func open(root string) *metadata.Branch { return tabletest.Open(storage.NewLocal(), root).Meta }

func schemaWith(column string) *meta.Schema {
	return must(meta.NewSchema([]types.Field{{Name: column, Type: &types.Type{Kind: types.Int}}}, 0, nil, nil, nil))
}

func writeFile(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(content), 0o666))
}
