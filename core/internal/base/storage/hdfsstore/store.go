// Package hdfsstore is the storage.FS of HDFS.
//
// A file is written under a temporary name and then renamed. A commit is the rename
// that refuses an existing target, as it is for Paimon, so the two are safe side by side.
package hdfsstore

import (
	"context"
	"errors"
	"os"
	"path"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
)

var service = remote.Service{
	Name: "HDFS", Schemes: []string{"hdfs"}, Form: "hdfs://host:port/path or hdfs://nameservice/path",
	Authority: `|([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?`, Server: func(authority string) string { return authority },
	Vocabulary: vocabulary, Connect: connect,
	Condition: "a rename's refusal to overwrite", Directories: true, PartsInTurn: true,
}

// store is a storage.Tree as well.
type store struct{ *remote.Store }

// Open returns a store for the table at an hdfs:// location, and that location in its clean form. It makes no request.
func Open(ctx context.Context, location string, access storage.Access) (fs storage.FS, root string, err error) {
	if fs, root, err = service.Open(ctx, location, access); err != nil {
		return nil, "", err
	}
	return store{fs.(*remote.Store)}, root, nil
}

// pathOf returns the name by which HDFS knows an object.
func pathOf(o remote.Object) string { return path.Clean("/" + o.Key) }

func (s store) MoveTree(ctx context.Context, from, to string) error {
	source, err := s.Locate(from)
	if err != nil {
		return err
	}
	target, err := s.Locate(to)
	if err != nil {
		return err
	}
	return s.Do(ctx, "rename", source, 0, func(ctx context.Context, d remote.Driver) error {
		return d.(*driver).with(ctx, func(c *session) error {
			if err := c.MkdirAll(path.Dir(pathOf(target)), d.(*driver).mode(0o777)); err != nil {
				return err
			}
			err := c.rename(pathOf(source), pathOf(target), false)
			switch f, _ := errors.AsType[*remote.Failure](explain(err)); {
			case err == nil || errs.Kind(err) != nil:
			case f == nil: // another attempt could not tell our rename from a rival's
				c.broken.Store(true)
				return errs.WithOutcome(errs.Unknown, errs.Storage("it is unknown whether %s was renamed: %v", source, err))
			case f.Cause == remote.Exists:
				return errs.AlreadyExists("%s already exists", target)
			}
			return err
		})
	})
}

func (s store) RemoveTree(ctx context.Context, dir string) error {
	o, err := s.Locate(dir)
	if err != nil {
		return err
	}
	return s.Do(ctx, "remove", o, 0, func(ctx context.Context, d remote.Driver) error {
		return d.(*driver).with(ctx, func(c *session) error { return c.RemoveAll(pathOf(o)) })
	})
}

// missing reports whether a call failed because its path does not exist.
func missing(err error) bool {
	return errors.Is(err, os.ErrNotExist) || exceptionOf(err) == "FileNotFoundException"
}
