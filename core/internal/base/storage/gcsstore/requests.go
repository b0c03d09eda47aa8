package gcsstore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strconv"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
)

// resource is an object's description.
type resource struct {
	Name     string            `json:"name"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Size     int64             `json:"size,string,omitempty"`
	Updated  time.Time         `json:"updated,omitzero"`
}

// call is a request, and how its reply is taken.
type call struct {
	method, path string
	query        url.Values
	header       []string
	body         []byte
	read         func(*http.Response) error
	refuse       func(*http.Response, []byte) error
}

func (d *driver) send(ctx context.Context, c call) error {
	request, err := remote.NewRequest(ctx, c.method, d.endpoint+c.path, c.query, c.body, c.header...)
	if err != nil {
		return err
	}
	return d.client.SendAs(d.bearer, request, c.read, c.refuse)
}

func objectsPath(bucket string) string { return "/storage/v1/b/" + bucket + "/o" }

// objectPath has the whole key as one segment, slashes included.
func objectPath(o remote.Object) string { return objectsPath(o.Bucket) + "/" + remote.Escape(o.Key) }

func into(value any) func(*http.Response) error {
	return func(reply *http.Response) error { return json.NewDecoder(reply.Body).Decode(value) }
}

func (d *driver) Get(ctx context.Context, o remote.Object, r remote.Range, read func(remote.Content) error) error {
	c := call{method: http.MethodGet, path: objectPath(o), query: url.Values{"alt": {"media"}}, refuse: refusal(remote.Missing)}
	if header := r.Header(); header != nil {
		c.header = []string{"Range", *header}
	}
	c.read = func(reply *http.Response) error {
		content := remote.ContentOf(reply.Body, reply.Header.Get("Content-Range"), reply.ContentLength, "")
		content.Writer = func() (string, error) { // a download does not bring the metadata
			var found resource
			err := d.send(ctx, call{method: http.MethodGet, path: c.path, read: into(&found), refuse: c.refuse})
			return found.Metadata[remote.WriterKey], err
		}
		return read(content)
	}
	return d.send(ctx, c)
}

func (d *driver) List(ctx context.Context, dir remote.Object, token string) (entries []storage.Entry, next string, err error) {
	query := url.Values{"prefix": {dir.Prefix()}, "delimiter": {"/"}, "fields": {"items(name,size,updated),prefixes,nextPageToken"}}
	if token != "" {
		query.Set("pageToken", token)
	}
	var page struct {
		Items         []resource
		Prefixes      []string
		NextPageToken string
	}
	err = d.send(ctx, call{method: http.MethodGet, path: objectsPath(dir.Bucket), query: query, read: into(&page), refuse: refusal(remote.NoBucket)})
	for _, file := range page.Items {
		entries = append(entries, storage.Entry{Name: file.Name, Size: file.Size, Modified: file.Updated})
	}
	for _, prefix := range page.Prefixes {
		entries = append(entries, storage.Entry{Name: prefix, Dir: true})
	}
	return entries, page.NextPageToken, err
}

// Put asks for generation 0 for a writer, which means no object. The loser gets 412.
func (d *driver) Put(ctx context.Context, o remote.Object, data []byte, writer string) error {
	query, object := url.Values{"uploadType": {"multipart"}, "name": {o.Key}}, resource{Name: o.Key}
	if writer != "" {
		query.Set("ifGenerationMatch", "0")
		object.Metadata = map[string]string{remote.WriterKey: writer}
	}
	body := bytes.NewBuffer(make([]byte, 0, len(data)+2048))
	parts := multipart.NewWriter(body) // whose methods fail only if the buffer does
	description, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/json; charset=UTF-8"}})
	_ = json.NewEncoder(description).Encode(object)
	content, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/octet-stream"}})
	_, _ = content.Write(data)
	_ = parts.Close()
	return d.send(ctx, call{
		method: http.MethodPost, path: "/upload" + objectsPath(o.Bucket), query: query, body: body.Bytes(),
		header: []string{"Content-Type", "multipart/related; boundary=" + parts.Boundary()}, refuse: refusal(remote.NoBucket),
	})
}

func (d *driver) Delete(ctx context.Context, o remote.Object) error {
	return d.send(ctx, call{method: http.MethodDelete, path: objectPath(o), refuse: refusal(remote.Missing)})
}

// StartUpload opens a resumable upload. Its handle is the session's query: the rest of
// the address that the store returns is dropped, so that the token stays with the endpoint.
func (d *driver) StartUpload(ctx context.Context, o remote.Object) (any, error) {
	var session url.Values
	description, _ := json.Marshal(resource{Name: o.Key})
	err := d.send(ctx, call{
		method: http.MethodPost, path: "/upload" + objectsPath(o.Bucket), query: url.Values{"uploadType": {"resumable"}, "name": {o.Key}},
		body: description, header: []string{"Content-Type", "application/json; charset=UTF-8"}, refuse: refusal(remote.NoBucket),
		read: func(reply *http.Response) error {
			if address, err := reply.Location(); err == nil {
				session = address.Query()
			}
			if !session.Has("upload_id") {
				return errs.Storage("cannot write %s: the store did not open a resumable upload", o)
			}
			return nil
		},
	})
	return session, err
}

// PutPart may send a part again, since the store skips the bytes that it has. The last part makes the object.
func (d *driver) PutPart(ctx context.Context, u remote.Upload, p remote.Part) (string, error) {
	end, total := p.Offset+int64(len(p.Data)), "*"
	if p.Last {
		total = strconv.FormatInt(end, 10)
	}
	return "", d.send(ctx, call{
		method: http.MethodPut, path: "/upload" + objectsPath(u.Bucket), query: u.Handle.(url.Values), body: p.Data,
		header: []string{"Content-Range", fmt.Sprintf("bytes %d-%d/%s", p.Offset, end-1, total)},
		refuse: func(reply *http.Response, body []byte) error {
			switch {
			case reply.StatusCode != http.StatusPermanentRedirect: // which here means "go on"
				return refusal(remote.Other)(reply, body)
			case p.Last || reply.Header.Get("Range") != fmt.Sprintf("bytes=0-%d", end-1):
				return &remote.Failure{Cause: remote.Transient, Text: "the store kept only some of a part"}
			}
			return nil
		},
	})
}

func (*driver) FinishUpload(context.Context, remote.Upload, []string) error { return nil }

func (d *driver) AbortUpload(ctx context.Context, u remote.Upload) error {
	return d.send(ctx, call{
		method: http.MethodDelete, path: "/upload" + objectsPath(u.Bucket), query: u.Handle.(url.Values), refuse: refusal(remote.Missing),
	})
}
