package remotetest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

// vendor stands for a catalog that hands out the server's present token.
type vendor struct {
	*Server
	fetches     atomic.Int32
	stale, down bool
}

func (v *vendor) fetch(context.Context) (c storage.Credentials, err error) {
	v.fetches.Add(1)
	if v.down {
		return c, errs.NotFound("the catalog has no such table")
	}
	c = storage.Credentials{Expires: time.Now().Add(time.Hour), Options: v.Access("fs.cosn.userinfo.secretId", "for another client").Options}
	if v.stale {
		c.Options = v.Options(v.URL, Secret+"-stale")
	}
	return c, nil
}

func (v *vendor) rotate(n int) { v.Locked(func() { v.Token = fmt.Sprint(Secret, "-", n) }) }

func (v *vendor) open(t *testing.T, options map[string]string) storage.FS {
	return v.OpenWith(t, storage.Access{Options: options, Credentials: storage.NewCredentialSource(v.fetch)})
}

func testVendedOptions(t *testing.T, s *Server) {
	v, unused := &vendor{Server: s}, Start(t, s.Protocol)
	Exercise(t, v.open(t, s.Options(unused.URL, Secret+"-own")), s.Table)
	if v.fetches.Load() != 1 || unused.Requests.Load() != 0 {
		t.Errorf("%d fetches, and %d requests to the user's endpoint", v.fetches.Load(), unused.Requests.Load())
	}
}

func testRotation(t *testing.T, s *Server) {
	v, ctx := &vendor{Server: s}, t.Context()
	fs, data := v.open(t, map[string]string{"max_retries": "0"}), storagetest.Noise(800)
	w, err := fs.Create(ctx, s.Table+"/file")
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	v.rotate(0)
	must(t, w.Close())
	must(t, fs.Sync(ctx, []string{s.Table + "/file"}))
	v.rotate(1)
	must(t, fs.Publish(ctx, s.Table+"/snapshot-1", nil))
	file, err := fs.Open(ctx, s.Table+"/file", 800)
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
		t.Errorf("%d fetches for 6 tokens", fetches)
	}
}

func testNoRenewal(t *testing.T, s *Server) {
	v := &vendor{Server: s, stale: true}
	fs := v.open(t, nil)
	_, err := fs.ReadFile(t.Context(), s.Table+"/file")
	if WantError(t, err, errs.ErrStorage, "access is denied"); v.fetches.Load() != 2 || s.Requests.Load() > 3 {
		t.Errorf("refused credentials were fetched %d times and tried %d times", v.fetches.Load(), s.Requests.Load())
	}
	// The catalog's ErrNotFound must not read as that of the file.
	v.down = true
	_, err = fs.Exists(t.Context(), s.Table+"/file")
	WantError(t, err, errs.ErrStorage, "could not be refreshed: the catalog has no such table")
}
