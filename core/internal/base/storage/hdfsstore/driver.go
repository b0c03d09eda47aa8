package hdfsstore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
)

type driver struct {
	*pool
	umask       os.FileMode
	replication int // 0 for the server's default
}

func (d *driver) Endpoint() string                          { return "hdfs://" + d.nameNodes }
func (*driver) Authorize(context.Context) ([]string, error) { return nil, nil }
func (d *driver) mode(full os.FileMode) os.FileMode         { return full &^ d.umask }

// checkReplicated refuses a striped file, which the client would take for plain blocks.
func checkReplicated(o remote.Object, info os.FileInfo) error {
	if policy := info.Sys().(*hdfs.FileStatus).GetEcPolicy(); policy != nil {
		return errs.Unsupported("%s is erasure-coded, which is not supported; keep the table in a replicated directory", o)
	}
	return nil
}

// underFile reports whether a call failed because a file stands where its path has a directory.
func underFile(err error) bool { return exceptionOf(err) == "ParentNotDirectoryException" }

func (d *driver) Get(ctx context.Context, o remote.Object, r remote.Range, read func(remote.Content) error) error {
	return d.with(ctx, func(s *session) error {
		file, err := s.Open(pathOf(o))
		if underFile(err) || err == nil && file.Stat().IsDir() {
			return os.ErrNotExist
		} else if err != nil {
			return err
		}
		defer file.Close()
		if err := checkReplicated(o, file.Stat()); err != nil {
			return err
		}
		size := file.Stat().Size()
		if _, err := file.Seek(min(r.Offset, size), io.SeekStart); err != nil {
			return err
		}
		return read(remote.Content{Body: file, First: r.Offset, Size: size})
	})
}

func (d *driver) List(ctx context.Context, dir remote.Object, _ string) (entries []storage.Entry, next string, err error) {
	err = d.with(ctx, func(s *session) error {
		var found []os.FileInfo
		file, err := s.Open(pathOf(dir))
		if err == nil && file.Stat().IsDir() {
			found, err = file.Readdir(0)
		}
		for _, info := range found {
			entries = append(entries, storage.Entry{Name: dir.Prefix() + info.Name(), Dir: info.IsDir(), Size: info.Size(), Modified: info.ModTime()})
		}
		if missing(err) || underFile(err) {
			return nil
		}
		return err
	})
	return entries, "", err
}

func (d *driver) Delete(ctx context.Context, o remote.Object) error {
	return d.with(ctx, func(s *session) error { return s.Remove(pathOf(o)) })
}

// draft is a file under its temporary name.
type draft struct {
	*session
	file      *hdfs.FileWriter
	temporary string
}

func (d *driver) create(s *session, o remote.Object) (*draft, error) {
	dir := path.Dir(pathOf(o))
	w := &draft{session: s, temporary: path.Join(dir, "."+uuid.NewString()+".tmp")}
	defaults, err := s.ServerDefaults()
	if err != nil {
		return nil, err
	}
	create := func() (err error) {
		w.file, err = s.CreateFile(w.temporary, cmp.Or(d.replication, defaults.Replication), defaults.BlockSize, d.mode(0o666))
		return err
	}
	if err = create(); missing(err) {
		if err = s.MkdirAll(dir, d.mode(0o777)); err == nil {
			err = create()
		}
	}
	// Another attempt is safe, but these causes would be taken for those of the file itself.
	if missing(err) || errors.Is(err, os.ErrExist) {
		return nil, &remote.Failure{Cause: remote.Transient, Text: "cannot make its directory: " + err.Error()}
	} else if err != nil {
		return nil, err
	}
	info, err := s.Stat(w.temporary)
	if err == nil {
		err = checkReplicated(o, info)
	}
	if err != nil {
		w.drop()
		return nil, err
	}
	return w, nil
}

// drop removes the draft if the session still can. What is left is an orphan.
func (w *draft) drop() {
	_ = w.file.Abandon()
	_ = w.Remove(w.temporary)
}

// finish puts the draft on the data nodes' disks, and gives it its name.
func (w *draft) finish(o remote.Object, overwrite bool) error {
	err := w.file.Sync()
	if err == nil {
		err = w.file.Close()
	}
	// The name node closes a file only once the data nodes have told it of the last block.
	for pause := time.Millisecond; hdfs.IsErrReplicating(err); pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
		err = w.file.Close()
	}
	if err == nil {
		err = w.rename(w.temporary, pathOf(o), overwrite)
	}
	if missing(err) {
		return &remote.Failure{Text: "its directory was removed meanwhile"}
	}
	return err
}

func (d *driver) Put(ctx context.Context, o remote.Object, data []byte, writer string) error {
	return d.with(ctx, func(s *session) error {
		w, err := d.create(s, o)
		if err != nil {
			return err
		}
		if len(data) > 0 { // or the file would get an empty block
			_, err = w.file.Write(data)
		}
		if err == nil {
			err = w.finish(o, writer == "")
		}
		if err != nil {
			w.drop()
		}
		return err
	})
}

// StartUpload returns a draft, which keeps its session until it is finished or aborted.
func (d *driver) StartUpload(ctx context.Context, o remote.Object) (any, error) {
	s, err := d.borrow(ctx)
	if err != nil {
		return nil, err
	}
	var w *draft
	if err = s.run(ctx, func() (err error) { w, err = d.create(s, o); return err }); err != nil {
		d.release(s)
	}
	return w, err
}

// step runs a call on an upload. Its failure is final, since a stream cannot take bytes a second time.
func step(ctx context.Context, u remote.Upload, call func(*draft) error) error {
	w := u.Handle.(*draft)
	err := w.run(ctx, func() error { return call(w) })
	if err != nil && errs.Kind(err) == nil && !errors.Is(err, context.Canceled) {
		return errs.Storage("cannot write %s: %v", u.Object, err)
	}
	return err
}

func (*driver) PutPart(ctx context.Context, u remote.Upload, p remote.Part) (string, error) {
	return "", step(ctx, u, func(w *draft) error {
		_, err := w.file.Write(p.Data)
		return err
	})
}

func (d *driver) FinishUpload(ctx context.Context, u remote.Upload, _ []string) error {
	err := step(ctx, u, func(w *draft) error { return w.finish(u.Object, true) })
	if err == nil {
		d.release(u.Handle.(*draft).session)
	}
	return err
}

// AbortUpload removes the draft by another session, since its own may have been interrupted.
func (d *driver) AbortUpload(ctx context.Context, u remote.Upload) error {
	w := u.Handle.(*draft)
	if w.file != nil { // on the first attempt
		w.close()
		_ = w.file.Abandon() // ends its goroutines
		w.file = nil
	}
	return d.with(ctx, func(s *session) error { return s.Remove(w.temporary) })
}
