package catalog

import (
	"context"
	"maps"
	"testing"

	"paimonidx/core/internal/base/storage"
)

func TestAStoreGetsVendedKeysAndNoneOfTheCatalogs(t *testing.T) {
	config := Config{Options: map[string]string{
		"token": "bearer", "header.X": "x", "jdbc.password": "p", "dlf.access-key-secret": "s",
		"hadoop.fs.s3a.endpoint": "own", "s3.region": "own", "s3.access-key": "own", "s3.session.token": "own",
		"s3.encryption.key": "own",
	}}
	vended := map[string]string{"s3.endpoint": "vended", "fs.s3a.access.key": "vended"}
	access := config.Access(true, func(context.Context) (storage.Credentials, error) { return storage.Credentials{Options: vended}, nil })
	got, err := access.Credentials.Get(t.Context())
	want := map[string]string{"s3.endpoint": "vended", "fs.s3a.access.key": "vended", "s3.region": "own", "s3.encryption.key": "own"}
	if err != nil || !maps.Equal(got.Options, want) {
		t.Fatalf("got %v, %v", got.Options, err)
	}
}
