package s3store

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

// vendor stands for a catalog that hands out the fake's present key.
type vendor struct {
	*fakeS3
	fetches     atomic.Int32
	stale, down bool
}

func (v *vendor) fetch(context.Context) (c storage.Credentials, err error) {
	v.fetches.Add(1)
	if v.down {
		return c, errs.NotFound("the catalog has no such table")
	}
	key := accessKey
	if !v.stale {
		v.locked(func() { key = v.accessKey })
	}
	return storage.Credentials{Expires: time.Now().Add(time.Hour), Options: map[string]string{
		"s3.access-key": key, "s3.secret-key": secretKey, "s3.session.token": sessionToken,
		"s3.endpoint": v.URL, "fs.oss.accessKeyId": "for another client",
	}}, nil
}

func (v *vendor) rotate(n int) { v.locked(func() { v.accessKey = fmt.Sprint("dummy-key-", n) }) }

func (v *vendor) open(t *testing.T, options map[string]string) storage.FS {
	fs, _, err := New(t.Context(), table, storage.Access{Options: options, Credentials: storage.NewCredentialSource(v.fetch)})
	must(t, err)
	return fs
}

func TestVendedOptionsOverrideTheUsers(t *testing.T) {
	v, unused := &vendor{fakeS3: newFake(t)}, newFake(t)
	fs := v.open(t, map[string]string{"endpoint_url": unused.URL, "access_key_id": "dummy-own", "secret_access_key": secretKey})
	storagetest.Run(t, fs, table)
	if v.fetches.Load() != 1 || unused.requests.Load() != 0 {
		t.Errorf("%d fetches, and %d requests to the user's endpoint", v.fetches.Load(), unused.requests.Load())
	}
}

func TestKeysRotateBetweenRequests(t *testing.T) {
	v, ctx := &vendor{fakeS3: newFake(t)}, t.Context()
	fs, data := v.open(t, map[string]string{"max_retries": "0"}), storagetest.Noise(800)
	w, err := fs.Create(ctx, table+"/file")
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	v.rotate(0)
	must(t, w.Close())
	v.rotate(1)
	must(t, fs.Publish(ctx, table+"/snapshot-1", nil))
	file, err := fs.Open(ctx, table+"/file", 800)
	must(t, err)
	for round := 2; round < 5; round++ {
		v.rotate(round)
		got := make([]byte, 800)
		must(t, par.EachOn(ctx, 8, 8, func(i int) error { return file.ReadAt(got[100*i:][:100], int64(100*i)) }))
		if string(got) != string(data) {
			t.Error("the file reads wrongly")
		}
	}
	if fetches := v.fetches.Load(); fetches != 6 {
		t.Errorf("%d fetches for 6 keys", fetches)
	}
}

func TestKeysThatCannotBeRenewed(t *testing.T) {
	v := &vendor{fakeS3: newFake(t), stale: true}
	fs := v.open(t, nil)
	v.rotate(0)
	_, err := fs.ReadFile(t.Context(), table+"/file")
	if wantError(t, err, errs.ErrStorage, "access is denied"); v.requests.Load() != 2 {
		t.Errorf("refused keys were tried %d times", v.requests.Load())
	}
	// The catalog's ErrNotFound must not read as that of the file.
	v.down = true
	_, err = fs.Exists(t.Context(), table+"/file")
	wantError(t, err, errs.ErrStorage, "could not be refreshed: the catalog has no such table")
	if printed := fmt.Sprintf("%v %+v %#v", fs, fs, fs); strings.Contains(printed, "dummy") {
		t.Errorf("the store prints as %s", printed)
	}
}
