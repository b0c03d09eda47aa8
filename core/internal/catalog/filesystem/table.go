package filesystem

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
)

// table is one branch of a table.
type table struct {
	fs  storage.FS
	ref catalog.Ref

	dir                string // the branch's directory
	schemas, snapshots series

	mu    sync.Mutex
	known memory
}

// memory is what a table has read. It is dropped whole when history turns out to have been replaced.
type memory struct {
	schemas      map[int64]*schemaFile
	latestSchema *schemaFile
	latest       *snapshotFile
	hintRead     time.Time // when LATEST was
}

// A file's name can come back with other content, so schemas and snapshots are known by their bytes.
type (
	schemaFile struct {
		schema *meta.Schema
		data   string
	}
	snapshotFile struct {
		*meta.Snapshot
		data string
	}
)

// Open returns the table at an absolute root in fs. It reads nothing.
func Open(fs storage.FS, ref catalog.Ref) (catalog.Table, error) {
	t, err := open(fs, ref)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func open(fs storage.FS, ref catalog.Ref) (*table, error) {
	ref.Branch = cmp.Or(ref.Branch, catalog.MainBranch)
	t := &table{fs: fs, ref: ref, dir: ref.Root}
	if ref.Branch != catalog.MainBranch {
		if err := meta.CheckName("branch", ref.Branch); err != nil {
			return nil, err
		}
		t.dir += "/branch/branch-" + ref.Branch
	}
	t.schemas, t.snapshots = newSeries(fs, t.dir, "schema"), newSeries(fs, t.dir, "snapshot")
	return t, nil
}

func (t *table) Ref() catalog.Ref  { return t.ref }
func (t *table) Store() storage.FS { return t.fs }

func (t *table) Reopen(fs storage.FS, branch string) (catalog.Table, error) {
	ref := t.ref
	ref.Branch = branch
	return Open(fs, ref)
}

// A directory has nobody to ask.

func (*table) Duties() catalog.Duties                    { return catalog.Duties{} }
func (*table) Authorize(context.Context, []string) error { return nil }
func (*table) Hold(context.Context) (func(), error)      { return func() {}, nil }

func (t *table) TemporaryFiles(ctx context.Context) (map[string]storage.Entry, error) {
	found := map[string]storage.Entry{}
	for _, dir := range []string{t.snapshots.dir, t.schemas.dir, t.tags().dir, t.changelogs().dir, t.consumers().dir} {
		entries, err := t.fs.List(ctx, dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !e.Dir && strings.HasPrefix(e.Name, ".") && strings.HasSuffix(e.Name, ".tmp") {
				found[dir+"/"+e.Name] = e
			}
		}
	}
	return found, nil
}

func (t *table) recall() memory {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.known
}

func (t *table) update(change func(*memory)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.known)
}

func (t *table) forget() { t.update(func(m *memory) { *m = memory{} }) }

func (t *table) Schema(ctx context.Context, id int64) (*meta.Schema, error) {
	t.mu.Lock()
	file := t.known.schemas[id]
	t.mu.Unlock()
	if file != nil {
		return file.schema, nil
	}
	data, err := t.fs.ReadFile(ctx, t.schemas.path(id))
	if err != nil {
		return nil, err
	}
	if file, err = t.learnSchema(id, data); err != nil {
		return nil, err
	}
	return file.schema, nil
}

// learnSchema parses and remembers a schema file.
func (t *table) learnSchema(id int64, data []byte) (*schemaFile, error) {
	path := t.schemas.path(id)
	schema, err := meta.ParseSchema(path, data)
	if err != nil {
		return nil, err
	}
	file := &schemaFile{schema, string(data)}
	if file.schema.ID != id {
		return nil, errs.Corrupt(path, "it holds schema %d", file.schema.ID)
	}
	t.update(func(m *memory) {
		if known := m.schemas[id]; known != nil && known.data == file.data {
			file = known
		} else if known != nil {
			*m = memory{}
		}
		if m.schemas == nil {
			m.schemas = map[int64]*schemaFile{}
		}
		m.schemas[id] = file
	})
	return file, nil
}

// LatestSchema reads the file each time, since a table that is made again starts from the same name.
func (t *table) LatestSchema(ctx context.Context) (*meta.Schema, error) {
	guess := int64(-1)
	if known := t.recall().latestSchema; known != nil {
		data, followed, err := t.schemas.probe(ctx, known.schema.ID)
		switch {
		case err != nil:
			return nil, err
		case string(data) != known.data:
			t.forget()
		case !followed:
			return known.schema, nil
		default:
			guess = known.schema.ID + 1
		}
	}
	id, data, err := t.schemas.newest(ctx, guess)
	switch {
	case err != nil:
		return nil, err
	case data == nil && t.ref.Branch != catalog.MainBranch:
		return nil, errs.NotFound("no branch %q of a Paimon table at %s", t.ref.Branch, t.ref.Root)
	case data == nil:
		return nil, errs.NotFound("no Paimon table at %s: it has no schema/schema-0", t.ref.Root)
	}
	file, err := t.learnSchema(id, data)
	if err != nil {
		return nil, err
	}
	t.update(func(m *memory) { m.latestSchema = file })
	return file.schema, nil
}
