// Package inmemory is a catalog that commits as a server would. It is for tests.
//
// Schemas, snapshots and tags live in the Server alone, so a table's directory has none of
// them. There is no lock, any request or reply can be lost, and a commit that is sent again
// is refused although its first try landed.
package inmemory

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/catalog"
	"paimonidx/core/internal/format/meta"
)

// Server holds tables by their root. Its zero value holds none.
type Server struct {
	mu     sync.Mutex
	tables map[string]branches
}

// branches is one table.
type branches map[string]*stored

// stored is one branch. It holds bytes, so that clients share no memory with it.
type stored struct {
	schemas    [][]byte // by id
	snapshots  map[int64][]byte
	changelogs map[int64][]byte
	latest     int64
	tags       map[string][]byte
	consumers  map[string]catalog.Consumer
}

// Copy makes the table at to a copy of the one at from. The caller copies the directory.
func (s *Server) Copy(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tables[to] = branches{}
	for name, t := range s.tables[from] {
		s.tables[to][name] = &stored{slices.Clone(t.schemas), maps.Clone(t.snapshots), maps.Clone(t.changelogs), t.latest, maps.Clone(t.tags), maps.Clone(t.consumers)}
	}
}

// Drop forgets a table. The caller removes the directory.
func (s *Server) Drop(root string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tables, root)
}

func (s *Server) create(root string, schema []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[root] != nil {
		return errs.AlreadyExists("the server already has a table at %s", root)
	}
	if s.tables == nil {
		s.tables = map[string]branches{}
	}
	s.tables[root] = branches{catalog.MainBranch: newStored([][]byte{schema})}
	return nil
}

func newStored(schemas [][]byte) *stored {
	return &stored{
		schemas: schemas, snapshots: map[int64][]byte{}, changelogs: map[int64][]byte{}, tags: map[string][]byte{},
		consumers: map[string]catalog.Consumer{},
	}
}

// handle runs one request on a branch, atomically.
func (s *Server) handle(root, branch string, request func(*stored) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables[root] == nil {
		return errs.NotFound("the server has no table at %s", root)
	}
	if s.tables[root][branch] == nil {
		return catalog.NoBranch(branch)
	}
	return request(s.tables[root][branch])
}

func (t *stored) snapshot(id int64) (*meta.Snapshot, error) {
	if t.snapshots[id] == nil {
		return nil, errs.NotFound("the server has no snapshot %d; it may have expired", id)
	}
	return meta.ParseSnapshot(snapshotName(id), t.snapshots[id])
}

func (t *stored) newest() (*meta.Snapshot, error) {
	if t.latest == 0 {
		return nil, nil
	}
	return t.snapshot(t.latest)
}

func (t *stored) schema(id int64) (*meta.Schema, error) {
	if id < 0 || id >= int64(len(t.schemas)) {
		return nil, errs.NotFound("the server has no schema %d", id)
	}
	return meta.ParseSchema("the server's schema", t.schemas[id])
}

func (t *stored) tag(name string) (*meta.Snapshot, error) {
	if t.tags[name] == nil {
		return nil, errs.NotFound("the server has no tag %q", name)
	}
	return meta.ParseSnapshot("the server's tag "+name, t.tags[name])
}

func (t *stored) commit(c catalog.Commit) error {
	latest, err := t.newest()
	if err != nil {
		return err
	}
	if !latest.Same(c.Base) {
		return catalog.ErrStale
	}
	data, err := c.Snapshot.Encode()
	if err == nil {
		t.snapshots[c.Snapshot.ID], t.latest = data, c.Snapshot.ID
	}
	return err
}

func snapshotName(id int64) string { return fmt.Sprintf("the server's snapshot %d", id) }
