package meta

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// MainBranch is the branch whose metadata lies in the table's root.
const MainBranch = "main"

// Store is one branch of a table. It is safe for concurrent use.
type Store struct {
	FS     storage.FS
	Root   string
	Branch string // MainBranch for the root

	dir                string // the branch's directory
	schemas, snapshots series

	mu    sync.Mutex
	known memory
}

// memory is what a Store has read. It is dropped whole when history turns out to have been replaced.
type memory struct {
	schemas      map[int64]*schemaFile
	latestSchema *schemaFile
	latest       *Snapshot
	// Time travel does not displace the state that the next commit builds on.
	newestState, olderState *State
	indexRuns               map[*IndexFile]indexRun // of the index manifest written last, by their first file
}

// NewStore returns the store of a branch; "" means MainBranch. It reads nothing.
func NewStore(fs storage.FS, root, branch string) (*Store, error) {
	s := &Store{FS: fs, Root: root, Branch: MainBranch, dir: root}
	if branch != "" && branch != MainBranch {
		if err := checkName("branch", branch); err != nil {
			return nil, err
		}
		s.Branch, s.dir = branch, root+"/branch/branch-"+branch
	}
	s.schemas, s.snapshots = newSeries(fs, s.dir, "schema"), newSeries(fs, s.dir, "snapshot")
	return s, nil
}

func checkName(kind, name string) error {
	const longest = 200 // leaves room for the affixes of a temporary file
	if isBlank(name) || !isFileName(name) || len(name) > longest {
		return errs.Invalid("%q cannot name a %s: it must not be blank, hold a slash or pass %d bytes",
			name, kind, longest)
	}
	return nil
}

func (s *Store) recall() memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

func (s *Store) update(change func(*memory)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.known)
}

func (s *Store) forget() { s.update(func(m *memory) { *m = memory{} }) }

// Schema returns the schema with the given id.
func (s *Store) Schema(ctx context.Context, id int64) (*Schema, error) {
	s.mu.Lock()
	file := s.known.schemas[id]
	s.mu.Unlock()
	if file != nil {
		return file.schema, nil
	}
	data, err := s.FS.ReadFile(ctx, s.schemas.path(id))
	if err != nil {
		return nil, err
	}
	if file, err = s.learnSchema(id, data); err != nil {
		return nil, err
	}
	return file.schema, nil
}

// learnSchema parses and remembers a schema file.
func (s *Store) learnSchema(id int64, data []byte) (*schemaFile, error) {
	path := s.schemas.path(id)
	file, err := parseSchema(path, data)
	if err != nil {
		return nil, err
	}
	if file.schema.ID != id {
		return nil, errs.Corrupt(path, "it holds schema %d", file.schema.ID)
	}
	s.update(func(m *memory) {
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

// LatestSchema returns the newest schema: the same pointer while that is unchanged.
// It reads the file each time, since a table that is made again starts from the same name.
func (s *Store) LatestSchema(ctx context.Context) (*Schema, error) {
	guess := int64(-1)
	if known := s.recall().latestSchema; known != nil {
		data, followed, err := s.schemas.probe(ctx, known.schema.ID)
		switch {
		case err != nil:
			return nil, err
		case string(data) != known.data:
			s.forget()
		case !followed:
			return known.schema, nil
		default:
			guess = known.schema.ID + 1
		}
	}
	id, data, err := s.schemas.newest(ctx, guess)
	switch {
	case err != nil:
		return nil, err
	case data == nil && s.Branch != MainBranch:
		return nil, errs.NotFound("no branch %q of a Paimon table at %s", s.Branch, s.Root)
	case data == nil:
		return nil, errs.NotFound("no Paimon table at %s: it has no schema/schema-0", s.Root)
	}
	file, err := s.learnSchema(id, data)
	if err != nil {
		return nil, err
	}
	s.update(func(m *memory) { m.latestSchema = file })
	return file.schema, nil
}

// PublishSchema stores a new schema. It is errs.ErrAlreadyExists if the id is taken.
func (s *Store) PublishSchema(ctx context.Context, schema *Schema) error {
	compact, err := schema.MarshalJSON()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := json.Indent(&text, compact, "", "  "); err != nil {
		return err
	}
	// A schema that cannot be read back would make the table unusable for good.
	if err := new(Schema).UnmarshalJSON(text.Bytes()); err != nil {
		return errs.Invalid("the schema cannot be stored: %w", err)
	}
	return s.publish(ctx, s.schemas.path(schema.ID), text.Bytes())
}

// publish creates a file unless it exists, and settles a lost reply by looking at the file.
func (s *Store) publish(ctx context.Context, path string, data []byte) error {
	err := s.FS.Publish(ctx, path, data)
	if errors.Is(err, errs.ErrStorage) {
		if found, _ := s.FS.ReadFile(ctx, path); bytes.Equal(found, data) {
			return s.FS.Sync(ctx, []string{path})
		}
	}
	return err
}
