package s3store

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

var must, wantKind = storagetest.Must, storagetest.WantKind

// wantError also checks that the text gives no secret away.
func wantError(t *testing.T, err, kind error, part string) {
	t.Helper()
	wantKind(t, err, kind)
	text := fmt.Sprintf("%v %+v %#v", err, err, err)
	if !strings.Contains(text, part) || strings.Contains(text, secretKey) || strings.Contains(text, sessionToken) {
		t.Errorf("got %v, want %q and no secret", err, part)
	}
}

func TestStore(t *testing.T) { storagetest.Run(t, newFake(t).open(t), table) }

func TestStoreSurvivesFaults(t *testing.T) {
	f := newFake(t)
	requests := 0
	f.inject = func(*http.Request) fault {
		requests++
		return []fault{none, slowDown, none, none, loseReply, none, cutReply}[requests%7]
	}
	storagetest.Run(t, f.open(t), table)
}

func TestWarmReadsTakeOneRequestOnOneConnection(t *testing.T) {
	f := newFake(t)
	f.objects["db.db/t/file"] = stored{data: storagetest.Noise(100_000)}
	f.objects["db.db/t/"] = stored{}
	for range 5 {
		_, err := storagetest.ReadAll(t.Context(), f.open(t), table+"/file", 100_000)
		must(t, err)
		if found, err := f.open(t).Exists(t.Context(), table+"/other"); found || err != nil {
			t.Fatalf("got %t, %v", found, err)
		}
	}
	if requests, connections := f.requests.Load(), f.connections.Load(); requests != 10 || connections != 1 {
		t.Errorf("%d requests on %d connections", requests, connections)
	}
	if entries, err := f.open(t).List(t.Context(), table); err != nil || len(entries) != 1 {
		t.Errorf("a directory marker is listed: %v, %v", entries, err)
	}
}

func TestPublish(t *testing.T) {
	for name, c := range map[string]struct {
		faults     []fault
		taken      bool
		noMetadata bool
		want       error
	}{
		"409 is retried":             {faults: []fault{conflict, conflict}},
		"409 and then a rival's":     {faults: []fault{conflict}, taken: true, want: errs.ErrAlreadyExists},
		"timeout":                    {faults: []fault{stall}},
		"lost reply":                 {faults: []fault{loseReply, slowDown}},
		"lost reply and no metadata": {faults: []fault{loseReply}, noMetadata: true},
		"lost reply and a rival's":   {faults: []fault{loseReply}, taken: true, want: errs.ErrAlreadyExists},
		"every reply lost":           {faults: slices.Repeat([]fault{loseReply}, 9), want: errs.ErrStorage},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			if f.noMetadata = c.noMetadata; c.taken {
				f.objects["db.db/t/snapshot-1"] = stored{[]byte("same"), "rival"}
			}
			f.failNext("snapshot-1?x-id=PutObject", c.faults...)
			s := f.open(t, "timeout", "500ms", "max_retries", "4")
			wantKind(t, s.Publish(t.Context(), table+"/snapshot-1", []byte("same")), c.want)
			f.locked(func() {
				if len(f.objects) != 1 || (f.objects["db.db/t/snapshot-1"].writer == "rival") != c.taken {
					t.Errorf("the bucket holds %v", f.objects)
				}
			})
		})
	}
}

func TestPublishCancelledInFlightHasAnUnknownOutcome(t *testing.T) {
	f := newFake(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.inject = func(r *http.Request) fault {
		if !strings.HasSuffix(r.URL.Path, "snapshot-1") {
			return none
		}
		cancel()
		return loseReply
	}
	err := f.open(t).Publish(ctx, table+"/snapshot-1", nil)
	wantKind(t, errs.Kind(err), errs.ErrStorage)
	wantKind(t, err, context.Canceled)
}

func TestAStoreWithoutConditionalPutsIsOnlyRead(t *testing.T) {
	for _, conditional := range []string{"ignores", "rejects"} {
		f, ctx := newFake(t), t.Context()
		f.conditional, f.objects["db.db/t/old"] = conditional, stored{data: []byte("old")}
		s := f.open(t)
		for _, err := range []error{
			storage.WriteFile(ctx, s, table+"/new", nil), s.Publish(ctx, table+"/old", nil),
			s.Replace(ctx, table+"/old", nil), s.Remove(ctx, table+"/old"),
			storage.RemoveAll(ctx, s, []string{table + "/old", table + "/new"}),
		} {
			wantError(t, err, errs.ErrUnsupported, conditional+" conditional puts")
		}
		data, err := s.ReadFile(ctx, table+"/old")
		if entries, _ := s.List(ctx, table); err != nil || string(data) != "old" || len(entries) != 1 {
			t.Errorf("got %q among %v, %v", data, entries, err)
		}
	}
}

func TestRemoveAll(t *testing.T) {
	const probe = 3
	for name, c := range map[string]struct {
		files, requests int
		noBatches       bool
		undeletable     string
	}{
		"batches":           {files: 2001, requests: 3},
		"a store without":   {files: 20, requests: 21, noBatches: true},
		"one key is denied": {files: 20, requests: 2, undeletable: "db.db/t/7"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			f.noBatches, f.undeletable = c.noBatches, c.undeletable
			paths := make([]string, c.files)
			for i := range paths {
				paths[i], f.objects[fmt.Sprint("db.db/t/", i)] = fmt.Sprint(table, "/", i), stored{}
			}
			err := storage.RemoveAll(t.Context(), f.open(t), paths)
			f.locked(func() {
				if c.undeletable == "" {
					must(t, err)
				} else {
					wantError(t, err, errs.ErrStorage, c.undeletable+": access is denied")
					delete(f.objects, c.undeletable)
				}
				if requests := int(f.requests.Load()) - probe; len(f.objects) > 0 || requests != c.requests {
					t.Errorf("%d objects remain after %d requests", len(f.objects), requests)
				}
			})
		})
	}
}

func TestFreshForgetsSizes(t *testing.T) {
	f := newFake(t)
	s := f.open(t)
	for i, content := range []string{"old", "longer"} {
		f.locked(func() { f.objects["db.db/t/file"] = stored{data: []byte(content)} })
		data, err := storagetest.ReadAll(t.Context(), []storage.FS{s, storage.Fresh(s)}[i], table+"/file", -1)
		if err != nil || string(data) != content {
			t.Errorf("got %q, %v", data, err)
		}
	}
}

func TestMultipartUploads(t *testing.T) {
	f, ctx := newFake(t), t.Context()
	s, data := f.open(t, "max_retries", "2"), storagetest.Noise(6*testPartSize+1)
	f.failNext("POST", none, loseReply) // that of the first upload's completion
	for _, size := range []int{0, testPartSize, 2 * testPartSize, len(data)} {
		path := fmt.Sprint(table, "/", size)
		w, err := s.Create(ctx, path)
		must(t, err)
		for piece := range slices.Chunk(data[:size], 700_000) {
			_, err = w.Write(piece)
			must(t, err)
		}
		must(t, w.Close())
		w.Abort()
		if got, err := storagetest.ReadAll(ctx, s, path, -1); err != nil || !bytes.Equal(got, data[:size]) {
			t.Errorf("%d bytes came back as %d: %v", size, len(got), err)
		}
	}

	f.failNext("partNumber=2", slowDown, slowDown, slowDown)
	wantError(t, storage.WriteFile(ctx, s, table+"/failed", data), errs.ErrStorage, "SlowDown")
	cancellable, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := s.Create(cancellable, table+"/cancelled")
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	cancel()
	wantKind(t, w.Close(), context.Canceled)
	f.locked(func() {
		if len(f.uploads) != 0 || len(f.objects) != 4 {
			t.Errorf("%d uploads and %d objects remain", len(f.uploads), len(f.objects))
		}
	})
}

func TestErrorsNameTheirCause(t *testing.T) {
	f, ctx := newFake(t), t.Context()
	check := func(s *store, root, part string) {
		t.Helper()
		_, readErr := s.ReadFile(ctx, root+"/file")
		_, existsErr := s.Exists(ctx, root+"/file")
		_, listErr := s.List(ctx, root)
		for _, err := range []error{readErr, existsErr, listErr, s.Publish(ctx, root+"/file", nil)} {
			wantError(t, err, errs.ErrStorage, part)
		}
		if printed := fmt.Sprintf("%v %+v %#v", s, s, s); strings.Contains(printed, "dummy") {
			t.Errorf("the store prints as %s", printed)
		}
	}
	check(f.open(t, "s3.access-key", "dummy-wrong"), table, "check the credentials")
	if requests := f.requests.Load(); requests > 5 {
		t.Errorf("wrong credentials were tried %d times", requests)
	}
	check(f.open(t), "s3://other/t", `the bucket "other" does not exist`)
	check(f.open(t, "s3.access-key", "", "s3.secret-key", "", "s3.session.token", ""), table, "no usable AWS credentials")
	f.failNext("GET", stall)
	_, err := f.open(t, "timeout", "20ms", "max_retries", "0").ReadFile(ctx, table+"/file")
	wantError(t, err, errs.ErrStorage, "timed out")
	f.Close()
	check(f.open(t), table, f.URL+" is unreachable")
}

func TestStandardChainAnonymousAccessAndRegions(t *testing.T) {
	f := newFake(t)
	f.region, f.objects["db.db/t/file"] = "eu-north-1", stored{}
	t.Setenv("AWS_ENDPOINT_URL", f.URL)
	read := func(options map[string]string) {
		t.Helper()
		fs, root, err := New(t.Context(), "S3A://bucket//db.db/./t/", storage.Access{Options: options})
		if must(t, err); root != "s3a://bucket/db.db/t" {
			t.Errorf("the root is %s", root)
		}
		_, err = fs.ReadFile(t.Context(), root+"/file")
		must(t, err)
	}
	read(map[string]string{"AWS_SKIP_SIGNATURE": "true"})
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	read(nil)
}

func TestOptionSpellings(t *testing.T) {
	want := settings{
		accessKey: "a", secretKey: "s", sessionToken: "t", region: "r", endpoint: "https://host:9000",
		timeout: 30 * time.Second, connectTimeout: 5 * time.Second, maxRetries: 10,
	}
	for _, text := range []string{
		"s3.access-key=a s3.secret-key=s s3.session.token=t s3.region=r s3.endpoint=host:9000 s3.path.style.access=false",
		"fs.s3.accessKeyId=a fs.s3.accessKeySecret=s fs.s3.securityToken=t fs.s3a.endpoint.region=r " +
			"fs.s3.endpoint=host:9000 s3.path-style-access=False",
		"AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=s AWS_SESSION_TOKEN=t AWS_REGION=r AWS_DEFAULT_REGION=x timeout=30 " +
			"aws_endpoint_url=https://host:9000 aws_virtual_hosted_style_request=true AWS_S3_ALLOW_UNSAFE_RENAME=true",
	} {
		if got, err := parseOptions(optionsOf(text)); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func optionsOf(text string) map[string]string {
	options := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		options[key] = value
	}
	return options
}

func TestBadOptionsAndLocations(t *testing.T) {
	for text, part := range map[string]string{
		"s3.secrt-key=" + secretKey:                 `unknown storage option "s3.secrt-key"`,
		"s3.secret-key=" + secretKey:                "access_key_id",
		"access_key_id=a":                           "secret_access_key",
		"token=x aws_session_token=" + sessionToken: "disagree",
		"endpoint=http://me:" + secretKey + "@host": "without credentials",
		"endpoint=http://host AWS_ALLOW_HTTP=false": "AWS_ALLOW_HTTP",
		"timeout=-1":       "a duration",
		"max_retries=many": "a whole number",
		"s3.path.style.access=" + sessionToken + "yes": "true or false",
	} {
		_, err := parseOptions(optionsOf(text))
		wantError(t, err, errs.ErrInvalidInput, part)
	}
	for _, location := range []string{"s3://", "s3:/bucket", "s3://key:" + secretKey + "@bucket/t"} {
		_, err := parseLocation(location)
		wantError(t, err, errs.ErrInvalidInput, "s3://bucket/path")
	}
	_, err := parseLocation("/local/file")
	wantKind(t, err, errs.ErrUnsupported)
}
