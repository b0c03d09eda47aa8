package meta

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/fuzztest"
	"paimonidx/core/internal/base/storage"
)

func snapshotText(id int64, list string) string {
	return fmt.Sprintf(`{"version":3,"id":%d,"schemaId":0,"baseManifestList":%q,"deltaManifestList":"d",
		"changelogManifestList":null,"commitUser":"u","commitIdentifier":9223372036854775807,"commitKind":"APPEND",
		"timeMillis":%d,"logOffsets":{},"watermark":-9223372036854775808}`, id, list, id*100)
}

func putSnapshots(s *Store, first, last int64, list string) {
	for id := first; id <= last; id++ {
		writeFile(s.SnapshotPath(id), snapshotText(id, list))
	}
}

func removeSnapshots(s *Store, first, last int64) {
	for id := first; id <= last; id++ {
		check(os.Remove(s.SnapshotPath(id)))
	}
}

type remoteFS struct{ storage.FS }

func (remoteFS) Capabilities() storage.Capabilities { return storage.Capabilities{HighLatency: true} }

func TestLatestFollowsTheTable(t *testing.T) {
	for _, fs := range []storage.FS{storage.NewLocal(), remoteFS{storage.NewLocal()}} {
		ctx, s := t.Context(), must(NewStore(fs, t.TempDir(), ""))
		want := func(after string, earliest, id int64, list string) {
			t.Helper()
			for _, store := range []*Store{s, open(s.Root)} {
				got := must(store.Latest(ctx))
				if got.ID != id || got.BaseManifestList != list || must(store.Latest(ctx)) != got ||
					must(store.EarliestID(ctx)) != earliest {
					t.Errorf("after %s: got %+v", after, got)
				}
			}
		}
		if must(s.Latest(ctx)) != nil || must(s.EarliestID(ctx)) != 0 {
			t.Error("an empty table has a snapshot")
		}
		putSnapshots(s, 1, 3, "a")
		want("commits without hints", 1, 3, "a")
		writeFile(s.Root+"/snapshot/LATEST", "3")
		writeFile(s.Root+"/snapshot/EARLIEST", "2")
		putSnapshots(s, 4, 40, "a")
		want("stale hints", 1, 40, "a")
		putSnapshots(s, 41, 45, "a")
		removeSnapshots(s, 1, 42)
		want("expiry", 43, 45, "a")
		putSnapshots(s, 45, 45, "b")
		want("an id was reused", 43, 45, "b")
		writeFile(s.Root+"/snapshot/LATEST", "45")
		removeSnapshots(s, 44, 45)
		wantError(t, second(s.Latest(ctx)), errs.ErrCorrupt, "snapshot-45 is missing")
		writeFile(s.Root+"/snapshot/LATEST", "43")
		want("rollback", 43, 43, "a")
		writeFile(s.Root+"/snapshot/LATEST", "\x00junk")
		want("a garbled hint", 43, 43, "a")
		writeFile(s.SnapshotPath(44), "")
		wantError(t, second(s.Latest(ctx)), errs.ErrCorrupt, "snapshot-44")
	}
}

func TestSchemasOfAReplacedTable(t *testing.T) {
	ctx, s := t.Context(), open(t.TempDir())
	wantError(t, second(s.LatestSchema(ctx)), errs.ErrNotFound, "no Paimon table at "+s.Root)
	first := must(create("a:INT", "", "", ""))
	check(s.PublishSchema(ctx, first))
	wantError(t, s.PublishSchema(ctx, first), errs.ErrAlreadyExists, "schema-0")
	if known := must(s.LatestSchema(ctx)); known != must(s.LatestSchema(ctx)) {
		t.Error("an unchanged schema has a new pointer")
	}
	check(open(s.Root).PublishSchema(ctx, must(first.RenameColumn("a", "b"))))
	if must(s.LatestSchema(ctx)).Fields[0].Name != "b" {
		t.Error("missed a new schema")
	}
	check(os.RemoveAll(s.Root))
	check(open(s.Root).PublishSchema(ctx, must(create("c:INT", "", "", ""))))
	if must(s.LatestSchema(ctx)).Fields[0].Name != "c" || must(s.Schema(ctx, 0)).Fields[0].Name != "c" {
		t.Error("kept the old table's schema")
	}
}

func TestTimeTravel(t *testing.T) {
	ctx, s := t.Context(), open(t.TempDir())
	wantError(t, second(s.AsOf(ctx, 0)), errs.ErrNotFound, "no snapshot")
	putSnapshots(s, 3, 12, "a")
	for millis := int64(300); millis < 1400; millis += 50 {
		if got := must(s.AsOf(ctx, millis)); got.ID != min(millis/100, 12) {
			t.Errorf("as of %d: snapshot %d", millis, got.ID)
		}
	}
	wantError(t, second(s.AsOf(ctx, 299)), errs.ErrNotFound, "no snapshot")
	wantError(t, second(s.Snapshot(ctx, 2)), errs.ErrNotFound, "snapshot 2")
	if all := must(s.Snapshots(ctx)); len(all) != 10 || all[9].ID != 12 || all[0].CommitIdentifier != 1<<63-1 {
		t.Errorf("got %+v", all)
	}
}

func TestTagsBranchesAndConsumers(t *testing.T) {
	ctx, s := t.Context(), open(t.TempDir())
	writeFile(s.Root+"/tag/tag-theirs", `{"tagCreateTime":[2026,12,25],"tagTimeRetained":86400.0,`+snapshotText(4, "a")[1:])
	writeFile(s.Root+"/consumer/consumer-job", `{"nextSnapshot":5}`)
	writeFile(s.Root+"/branch/branch-b/snapshot/snapshot-9", snapshotText(9, "b"))
	theirs := must(s.Tag(ctx, "theirs"))
	check(s.CreateTag(ctx, "ours", theirs))
	wantError(t, s.CreateTag(ctx, "ours", theirs), errs.ErrAlreadyExists, "ours")
	check(s.DeleteTag(ctx, "theirs"))
	wantError(t, s.DeleteTag(ctx, "theirs"), errs.ErrNotFound, "theirs")
	if tags := must(s.Tags(ctx)); len(tags) != 1 || !tags["ours"].Same(theirs) {
		t.Errorf("tags: %v", tags)
	}
	branch := must(NewStore(s.FS, s.Root, "b"))
	if !slices.Equal(must(s.Branches(ctx)), []string{"b"}) || must(branch.Latest(ctx)).ID != 9 ||
		branch.ManifestPath("m") != s.ManifestPath("m") {
		t.Error("the branch is not where Java puts it")
	}
	if got := must(s.Consumers(ctx)); !maps.Equal(got, map[string]int64{"job": 5}) {
		t.Errorf("consumers: %v", got)
	}
}

func TestBadSnapshots(t *testing.T) {
	wantError(t, second(parseSnapshot("p", []byte(`{"version":4}`))), errs.ErrUnsupported, "version 4")
	for _, text := range []string{"{}", snapshotText(1, "../x"), snapshotText(0, "a"), snapshotText(1, "a")[:80]} {
		wantError(t, second(parseSnapshot("the/path", []byte(text))), errs.ErrCorrupt, "the/path")
	}
}

func TestEndlessNestingInJSONIsDamage(t *testing.T) {
	for _, start := range []string{`{"unknown":`, `{"properties":`, `{"fields":[{"id":0,"name":"a","type":`} {
		for _, opener := range []string{"[", `{"a":`} {
			text := []byte(start + strings.Repeat(opener, 1<<20))
			wantError(t, second(parseSnapshot("the/path", text)), errs.ErrCorrupt, "the/path")
			wantError(t, second(parseSchema("the/path", text)), errs.ErrCorrupt, "the/path")
		}
	}
}

func FuzzSnapshot(f *testing.F) {
	f.Add([]byte(snapshotText(1, "a")))
	f.Add([]byte(`{"properties":{"k":"\u00e9"},"operation":"WRITE",` + snapshotText(1, "a")[1:]))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.LimitAllocation(t, len(data))
		if snap, err := parseSnapshot("p", data); err == nil {
			if again, err := parseSnapshot("p", must(snap.encode())); err != nil || again.ID != snap.ID {
				t.Fatalf("%+v became %+v, %v", snap, again, err)
			}
		}
	})
}

func TestApply(t *testing.T) {
	file := func(name string, level int32) *DataFile {
		return &DataFile{Partition: unpartitioned, Name: name, Level: level}
	}
	a, b, raised, c, d := file("a", 0), file("b", 0), file("b", 5), file("c", 0), file("d", 0)
	files, unmatched, _ := Apply([]*DataFile{a, b}, []Entry{
		{true, c}, {false, raised}, {true, file("b", 0)}, {false, c}, {true, d},
	})
	if !slices.Equal(files, []*DataFile{a, raised}) || !slices.Equal(unmatched, []*DataFile{d}) {
		t.Errorf("live %v, unmatched %v", files, unmatched)
	}
	if _, _, twice := Apply([]*DataFile{a}, []Entry{{false, file("a", 0)}}); twice == nil {
		t.Error("a file is live twice")
	}
}
