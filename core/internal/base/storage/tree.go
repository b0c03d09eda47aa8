package storage

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"paimonidx/core/internal/base/errs"
)

// Tree is a store that handles a directory as a whole.
type Tree interface {
	// MoveTree atomically and durably renames a directory. It is errs.ErrAlreadyExists if to is taken.
	MoveTree(ctx context.Context, from, to string) error
	// RemoveTree deletes a directory with all that it holds. It removes a link, but never follows one.
	RemoveTree(ctx context.Context, dir string) error
}

func (l *local) MoveTree(ctx context.Context, from, to string) error {
	from, err := begin(ctx, from)
	if err == nil {
		to, err = begin(ctx, to)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o777)
	}
	if err == nil {
		err = syscall.Rename(from, to) // unlike os.Rename, it takes the place of an empty directory
	}
	switch {
	case errors.Is(err, os.ErrExist) || errors.Is(err, syscall.ENOTDIR):
		return errs.AlreadyExists("%s already exists", to)
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return ioError("rename", from, err)
	}
	return errs.WithOutcome(errs.Committed, l.Sync(context.WithoutCancel(ctx), []string{filepath.Dir(from), filepath.Dir(to)}))
}

func (*local) RemoveTree(ctx context.Context, dir string) error {
	dir, err := begin(ctx, dir)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return ioError("remove", dir, err)
	}
	return nil
}
