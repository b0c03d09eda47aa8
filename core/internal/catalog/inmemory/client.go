package inmemory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
)

// Transport carries requests to the server. It may fail before or after it calls deliver.
type Transport interface {
	Request(name string, deliver func() error) error
}

// CommitRequest is the name of the request that publishes a snapshot.
const CommitRequest = "commit"

// Client implements catalog.Catalog.
type Client struct {
	Server    *Server
	Store     storage.FS
	Transport Transport // nil for one that never fails
}

// Table implements catalog.Catalog.
func (c Client) Table(_ context.Context, ref catalog.Ref) (catalog.Table, error) {
	return (&table{client: c, root: ref.Root}).Reopen(c.Store, ref.Branch)
}

// CreateTable implements catalog.Catalog.
func (c Client) CreateTable(ctx context.Context, ref catalog.Ref, first *meta.Schema) (catalog.Table, error) {
	data, err := first.Encode()
	if err == nil {
		err = inDoubt(c.send(ctx, "create table", func() error { return c.Server.create(ref.Root, data) }))
	}
	if err != nil {
		return nil, err
	}
	return c.Table(ctx, ref)
}

func (c Client) send(ctx context.Context, name string, deliver func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.Transport == nil {
		return deliver()
	}
	return c.Transport.Request(name, deliver)
}

// inDoubt marks a change whose request or reply was lost. The server itself gives no storage errors.
func inDoubt(err error) error {
	if errors.Is(err, errs.ErrStorage) {
		return errs.WithOutcome(errs.Unknown, err)
	}
	return err
}

type table struct {
	client       Client
	root, branch string
}

func get[T any](ctx context.Context, t *table, name string, read func(*stored) (T, error)) (T, error) {
	var value, none T
	err := t.request(ctx, name, func(s *stored) (err error) {
		value, err = read(s)
		return err
	})
	if err != nil {
		return none, err
	}
	return value, nil
}

func (t *table) request(ctx context.Context, name string, request func(*stored) error) error {
	return t.client.send(ctx, name, func() error { return t.client.Server.handle(t.root, t.branch, request) })
}

func (t *table) Ref() catalog.Ref           { return catalog.Ref{Root: t.root, Branch: t.branch} }
func (t *table) Store() storage.FS          { return t.client.Store }
func (*table) SnapshotName(id int64) string { return snapshotName(id) }

func (t *table) Reopen(fs storage.FS, branch string) (catalog.Table, error) {
	return &table{Client{t.client.Server, fs, t.client.Transport}, t.root, cmp.Or(branch, catalog.MainBranch)}, nil
}

func (*table) Duties() catalog.Duties                    { return catalog.Duties{Serializes: true} }
func (*table) Authorize(context.Context, []string) error { return nil }
func (*table) Hold(context.Context) (func(), error)      { return func() {}, nil }

// Nothing makes these on this server.

func (*table) HiddenBefore(context.Context) (int64, error)                      { return 0, nil }
func (*table) TemporaryFiles(context.Context) (map[string]storage.Entry, error) { return nil, nil }
func (*table) Lock(context.Context, bool, time.Duration) func()                 { return func() {} }

func (t *table) LatestSchema(ctx context.Context) (*meta.Schema, error) {
	return get(ctx, t, "latest schema", func(s *stored) (*meta.Schema, error) { return s.schema(int64(len(s.schemas) - 1)) })
}

func (t *table) Schema(ctx context.Context, id int64) (*meta.Schema, error) {
	return get(ctx, t, "schema", func(s *stored) (*meta.Schema, error) { return s.schema(id) })
}

func (t *table) Latest(ctx context.Context) (*meta.Snapshot, error) {
	return get(ctx, t, "latest snapshot", (*stored).newest)
}

func (t *table) EarliestID(ctx context.Context) (int64, error) {
	return get(ctx, t, "earliest snapshot", func(s *stored) (int64, error) {
		return min(s.latest, s.latest+1-int64(len(s.snapshots))), nil
	})
}

func (t *table) Snapshot(ctx context.Context, id int64) (*meta.Snapshot, error) {
	return get(ctx, t, "snapshot", func(s *stored) (*meta.Snapshot, error) { return s.snapshot(id) })
}

func (t *table) Snapshots(ctx context.Context) ([]*meta.Snapshot, error) {
	return get(ctx, t, "snapshots", func(s *stored) ([]*meta.Snapshot, error) { return parseAll(s.snapshots) })
}

func (t *table) Changelogs(ctx context.Context) ([]*meta.Snapshot, error) {
	return get(ctx, t, "changelogs", func(s *stored) ([]*meta.Snapshot, error) { return parseAll(s.changelogs) })
}

func parseAll(series map[int64][]byte) (all []*meta.Snapshot, _ error) {
	for _, id := range slices.Sorted(maps.Keys(series)) {
		snapshot, err := meta.ParseSnapshot(snapshotName(id), series[id])
		if err != nil {
			return nil, err
		}
		all = append(all, snapshot)
	}
	return all, nil
}

func (t *table) Tag(ctx context.Context, name string) (*meta.Snapshot, error) {
	return get(ctx, t, "tag", func(s *stored) (*meta.Snapshot, error) { return s.tag(name) })
}

func (t *table) Tags(ctx context.Context) (map[string]*meta.Snapshot, error) {
	return get(ctx, t, "tags", func(s *stored) (_ map[string]*meta.Snapshot, err error) {
		all := map[string]*meta.Snapshot{}
		for name := range s.tags {
			if all[name], err = s.tag(name); err != nil {
				return nil, err
			}
		}
		return all, nil
	})
}

func (t *table) Commit(ctx context.Context, c catalog.Commit) error {
	return inDoubt(t.request(ctx, CommitRequest, func(s *stored) error { return s.commit(c) }))
}

func (t *table) CommitSchema(ctx context.Context, next *meta.Schema) error {
	data, err := next.Encode()
	if err != nil {
		return err
	}
	return inDoubt(t.request(ctx, "commit schema", func(s *stored) error {
		if next.ID != int64(len(s.schemas)) {
			return catalog.ErrStale
		}
		s.schemas = append(s.schemas, data)
		return nil
	}))
}

func (t *table) CreateTag(ctx context.Context, name string, snap *meta.Snapshot) error {
	data, err := snap.Encode()
	if err != nil {
		return err
	}
	return inDoubt(t.request(ctx, "create tag", func(s *stored) error {
		if s.tags[name] != nil {
			return errs.AlreadyExists("the server already has a tag %q", name)
		}
		s.tags[name] = data
		return nil
	}))
}

func (t *table) DeleteTag(ctx context.Context, name string) error {
	return inDoubt(t.request(ctx, "delete tag", func(s *stored) error {
		_, err := s.tag(name)
		delete(s.tags, name)
		return err
	}))
}

func (t *table) RemoveSnapshots(ctx context.Context, first, end int64) error {
	return inDoubt(t.request(ctx, "remove snapshots", func(s *stored) error {
		maps.DeleteFunc(s.snapshots, func(id int64, _ []byte) bool { return id >= first && id < end })
		return nil
	}))
}

func (t *table) AdvanceChangelogs(ctx context.Context, first int64, added []*meta.Snapshot) error {
	return inDoubt(t.request(ctx, "advance changelogs", func(s *stored) (err error) {
		maps.DeleteFunc(s.changelogs, func(id int64, _ []byte) bool { return id < first })
		for _, snap := range added {
			if s.changelogs[snap.ID], err = snap.Encode(); err != nil {
				return err
			}
		}
		return nil
	}))
}
