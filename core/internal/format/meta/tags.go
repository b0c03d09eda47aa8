package meta

import (
	"context"
	"errors"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
)

func (s *Store) tagPath(name string) (string, error) {
	return s.dir + "/tag/tag-" + name, checkName("tag", name)
}

func (s *Store) noTag(name string) error {
	return errs.NotFound("the table at %s has no tag %q", s.dir, name)
}

// Tag returns the snapshot that a tag preserves.
func (s *Store) Tag(ctx context.Context, name string) (*Snapshot, error) {
	path, err := s.tagPath(name)
	if err != nil {
		return nil, err
	}
	data, err := readIfPresent(ctx, s.FS, path)
	if err != nil {
		return nil, err
	}
	if data == nil {
		return nil, s.noTag(name)
	}
	return parseSnapshot(path, data)
}

// Tags returns all tags by name.
func (s *Store) Tags(ctx context.Context) (map[string]*Snapshot, error) {
	return readNamed(ctx, newSeries(s.FS, s.dir, "tag"), parseSnapshot)
}

// CreateTag preserves a snapshot under a new name.
func (s *Store) CreateTag(ctx context.Context, name string, snap *Snapshot) error {
	path, err := s.tagPath(name)
	if err != nil {
		return err
	}
	data, err := snap.encode()
	if err != nil {
		return err
	}
	if err = s.publish(ctx, path, data); errors.Is(err, errs.ErrAlreadyExists) {
		return errs.AlreadyExists("the table at %s already has a tag %q", s.dir, name)
	}
	return err
}

// DeleteTag removes a tag, but none of the files that only it refers to.
func (s *Store) DeleteTag(ctx context.Context, name string) error {
	path, err := s.tagPath(name)
	if err != nil {
		return err
	}
	exists, err := s.FS.Exists(ctx, path)
	if err != nil {
		return err
	}
	if !exists {
		return s.noTag(name)
	}
	if err := s.FS.Remove(ctx, path); err != nil {
		return err
	}
	// Its files may go next, and a crash must not bring the tag back without them.
	return s.FS.Sync(ctx, []string{s.dir + "/tag"})
}

// Branches returns the names of the table's branches besides MainBranch, sorted.
func (s *Store) Branches(ctx context.Context) ([]string, error) {
	return newSeries(s.FS, s.Root, "branch").names(ctx, true)
}

// Consumers returns the next snapshot that each streaming consumer will read.
func (s *Store) Consumers(ctx context.Context) (map[string]int64, error) {
	return readNamed(ctx, newSeries(s.FS, s.dir, "consumer"), func(path string, data []byte) (int64, error) {
		var consumer struct {
			Next *int64 `json:"nextSnapshot"`
		}
		if err := json.Unmarshal(data, &consumer); err != nil || consumer.Next == nil {
			return 0, errs.Corrupt(path, "it names no next snapshot")
		}
		return *consumer.Next, nil
	})
}

// readNamed parses each file of a directory, leaving out those that vanish while it reads.
func readNamed[T any](ctx context.Context, files series, parse func(string, []byte) (T, error)) (map[string]T, error) {
	names, err := files.names(ctx, false)
	if err != nil {
		return nil, err
	}
	parsed := make(map[string]T, len(names))
	for _, name := range names {
		path := files.dir + "/" + files.prefix + name
		data, err := readIfPresent(ctx, files.fs, path)
		if err == nil && data != nil {
			parsed[name], err = parse(path, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return parsed, nil
}
