package azurestore

import (
	"context"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
)

const (
	// writerHeader stands for remote.WriterKey, since a name of metadata has no hyphen.
	writerHeader = "X-Ms-Meta-paimonidx_writer"
	// folderHeader marks the empty blob that stands for a directory, in a hierarchical namespace and for Hadoop's wasb.
	folderHeader = "X-Ms-Meta-hdi_isfolder"
)

func (d *driver) Get(ctx context.Context, o remote.Object, r remote.Range, read func(remote.Content) error) error {
	c := call{method: http.MethodGet, Object: o, read: func(reply *http.Response) error {
		if strings.EqualFold(reply.Header.Get(folderHeader), "true") {
			return &remote.Failure{Cause: remote.Missing}
		}
		return read(remote.ContentOf(reply.Body, reply.Header.Get("Content-Range"), reply.ContentLength, reply.Header.Get(writerHeader)))
	}}
	if header := r.Header(); header != nil {
		c.header = []string{"Range", *header}
	}
	err := d.send(ctx, c)
	if f, ok := errors.AsType[*remote.Failure](err); ok && f.Status == http.StatusRequestedRangeNotSatisfiable && r.Offset == 0 {
		c.header = nil // the blob is empty, and only its metadata says whether it is a file
		return d.send(ctx, c)
	}
	return err
}

// listed is a blob or a prefix in a listing.
type listed struct {
	Name struct {
		Encoded bool   `xml:",attr"` // if XML cannot carry it
		Text    string `xml:",chardata"`
	}
	Size     int64  `xml:"Properties>Content-Length"`
	Modified string `xml:"Properties>Last-Modified"`
	Metadata struct {
		Pairs []struct {
			XMLName xml.Name
			Value   string `xml:",chardata"`
		} `xml:",any"`
	}
}

func (l listed) entry(prefix bool) (e storage.Entry, err error) {
	e = storage.Entry{Name: l.Name.Text, Dir: prefix, Size: l.Size}
	for _, pair := range l.Metadata.Pairs { // whose names are in the case that their writer gave them
		e.Dir = e.Dir || strings.EqualFold(pair.XMLName.Local, "hdi_isfolder") && strings.EqualFold(pair.Value, "true")
	}
	if l.Name.Encoded {
		e.Name, err = url.PathUnescape(e.Name)
	}
	if err == nil && !e.Dir {
		e.Modified, err = http.ParseTime(l.Modified)
	}
	return e, err
}

func (d *driver) List(ctx context.Context, dir remote.Object, token string) (entries []storage.Entry, next string, err error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "delimiter": {"/"}, "include": {"metadata"}}
	if dir.Prefix() != "" {
		query.Set("prefix", dir.Prefix())
	}
	if token != "" {
		query.Set("marker", token)
	}
	var page struct {
		XMLName    xml.Name `xml:"EnumerationResults"`
		Blobs      []listed `xml:"Blobs>Blob"`
		Prefixes   []listed `xml:"Blobs>BlobPrefix"`
		NextMarker string
	}
	err = d.send(ctx, call{method: http.MethodGet, Object: remote.Object{Bucket: dir.Bucket}, query: query, read: func(reply *http.Response) error {
		return xml.NewDecoder(reply.Body).Decode(&page)
	}})
	if err != nil {
		return nil, "", err
	}
	for i, l := range append(page.Blobs, page.Prefixes...) {
		e, err := l.entry(i >= len(page.Blobs))
		if err != nil {
			return nil, "", errs.Storage("cannot list %s: %v", dir, err)
		}
		entries = append(entries, e)
	}
	return entries, page.NextMarker, nil
}

// blobOf returns the blob of o. That of a directory, whose key ends in a slash, lacks the slash.
func blobOf(o remote.Object) (blob remote.Object, directory bool) {
	o.Key, directory = strings.CutSuffix(o.Key, "/")
	return o, directory
}

// Put sends "If-None-Match: *" for a writer. The loser gets 409 BlobAlreadyExists, or 412.
func (d *driver) Put(ctx context.Context, o remote.Object, data []byte, writer string) error {
	blob, directory := blobOf(o)
	c := call{method: http.MethodPut, Object: blob, body: data, header: []string{"X-Ms-Blob-Type", "BlockBlob", writerHeader, writer}}
	if writer != "" || directory {
		c.header = append(c.header, "If-None-Match", "*")
	}
	if directory {
		c.header = append(c.header, folderHeader, "true")
	}
	err := d.send(ctx, c)
	if f, ok := errors.AsType[*remote.Failure](err); ok && directory && f.Cause == remote.Exists {
		return nil
	}
	return err
}

func (d *driver) Delete(ctx context.Context, o remote.Object) error {
	blob, _ := blobOf(o)
	if blob.Key == "" {
		return nil // a container's root has no blob
	}
	return d.send(ctx, call{method: http.MethodDelete, Object: blob})
}

// StartUpload sends nothing. The handle keeps this upload's blocks apart from those of any other.
func (*driver) StartUpload(context.Context, remote.Object) (any, error) { return uuid.NewString(), nil }

func (d *driver) PutPart(ctx context.Context, u remote.Upload, p remote.Part) (string, error) {
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%06d", u.Handle, p.Number)) // all of one length, as they must be
	return id, d.send(ctx, call{method: http.MethodPut, Object: u.Object, query: url.Values{"comp": {"block"}, "blockid": {id}}, body: p.Data})
}

func (d *driver) FinishUpload(ctx context.Context, u remote.Upload, ids []string) error {
	list := xml.Header + "<BlockList><Latest>" + strings.Join(ids, "</Latest><Latest>") + "</Latest></BlockList>"
	return d.send(ctx, call{method: http.MethodPut, Object: u.Object, query: url.Values{"comp": {"blocklist"}}, body: []byte(list)})
}

// AbortUpload has no request: Azure drops the blocks that no list has claimed after a week.
func (*driver) AbortUpload(context.Context, remote.Upload) error { return nil }
