package storage

import (
	"context"
	"os"
	"time"
)

// linker is a store that can give a file a second name without moving its bytes.
type linker interface {
	// link reports whether it made the name.
	link(ctx context.Context, from, to string) bool
}

// Copy creates a file with the content of another, whose size is given or -1. It is durable only after Sync.
func Copy(ctx context.Context, fs FS, from, to string, size int64) error {
	source, err := fs.Open(ctx, from, size)
	if err != nil {
		return err
	}
	defer source.Close()
	if l, ok := fs.(linker); ok && l.link(ctx, from, to) {
		return nil
	}
	w, err := fs.Create(ctx, to)
	if err != nil {
		return err
	}
	defer w.Abort()
	buffer := make([]byte, min(source.Size(), 8<<20))
	for done := int64(0); done < source.Size(); done += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), source.Size()-done)]
		if err := source.ReadAt(buffer, done); err != nil {
			return err
		}
		if _, err := w.Write(buffer); err != nil {
			return err
		}
	}
	return w.Close()
}

// link first sets the modification time to now, or orphan removal could take the new name before its commit.
func (*local) link(ctx context.Context, from, to string) bool {
	source, sourceErr := begin(ctx, from)
	target, targetErr := LocalPath(to)
	return sourceErr == nil && targetErr == nil &&
		os.Chtimes(source, time.Time{}, time.Now()) == nil && os.Link(source, target) == nil
}
