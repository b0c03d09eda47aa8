package ossstore

import (
	"bytes"
	"context"

	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss"

	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
)

func (d *driver) Get(ctx context.Context, o remote.Object, r remote.Range, read func(remote.Content) error) error {
	// By default OSS answers a range that passes the object's end with the whole object.
	reply, err := d.sdk.GetObject(ctx, &oss.GetObjectRequest{Bucket: &o.Bucket, Key: &o.Key, Range: r.Header(), RangeBehavior: new("standard")})
	if err != nil {
		return d.explain(err)
	}
	defer reply.Body.Close()
	if reply.Headers.Get("Content-Length") == "" {
		reply.ContentLength = -1
	}
	return read(remote.ContentOf(reply.Body, oss.ToString(reply.ContentRange), reply.ContentLength, reply.Metadata[remote.WriterKey]))
}

func (d *driver) List(ctx context.Context, dir remote.Object, token string) (entries []storage.Entry, next string, err error) {
	request := oss.ListObjectsV2Request{Bucket: &dir.Bucket, Prefix: new(dir.Prefix()), Delimiter: new("/"), MaxKeys: 1000}
	if token != "" {
		request.ContinuationToken = &token
	}
	page, err := d.sdk.ListObjectsV2(ctx, &request)
	if err != nil {
		return nil, "", d.explain(err)
	}
	for _, file := range page.Contents {
		entries = append(entries, storage.Entry{Name: oss.ToString(file.Key), Size: file.Size, Modified: oss.ToTime(file.LastModified)})
	}
	for _, prefix := range page.CommonPrefixes {
		entries = append(entries, storage.Entry{Name: oss.ToString(prefix.Prefix), Dir: true})
	}
	if page.IsTruncated {
		if next = oss.ToString(page.NextContinuationToken); next == "" {
			return nil, "", remote.CutShort(dir)
		}
	}
	return entries, next, nil
}

// Put forbids a writer to overwrite, as Paimon's own commits to OSS do. The loser gets 409 FileAlreadyExists.
func (d *driver) Put(ctx context.Context, o remote.Object, data []byte, writer string) error {
	request := oss.PutObjectRequest{
		Bucket: &o.Bucket, Key: &o.Key, Body: bytes.NewReader(data),
		ServerSideEncryption: &d.encryption, ServerSideEncryptionKeyId: &d.kmsKey, ServerSideDataEncryption: &d.dataEncryption,
	}
	if writer != "" {
		request.ForbidOverwrite, request.Metadata = new("true"), map[string]string{remote.WriterKey: writer}
	}
	_, err := d.sdk.PutObject(ctx, &request)
	return d.explain(err)
}

func (d *driver) Delete(ctx context.Context, o remote.Object) error {
	_, err := d.sdk.DeleteObject(ctx, &oss.DeleteObjectRequest{Bucket: &o.Bucket, Key: &o.Key})
	return d.explain(err)
}

func (d *driver) DeleteBatch(ctx context.Context, bucket string, keys []string) (deleted []string, err error) {
	request := oss.DeleteMultipleObjectsRequest{Bucket: &bucket, Delete: &oss.Delete{}}
	for _, key := range keys {
		request.Delete.Objects = append(request.Delete.Objects, oss.ObjectIdentifier{Key: &key})
	}
	reply, err := d.sdk.DeleteMultipleObjects(ctx, &request)
	if err != nil {
		return nil, d.explain(err)
	}
	for _, object := range reply.DeletedObjects {
		deleted = append(deleted, oss.ToString(object.Key))
	}
	return deleted, nil
}

func (d *driver) StartUpload(ctx context.Context, o remote.Object) (any, error) {
	reply, err := d.sdk.InitiateMultipartUpload(ctx, &oss.InitiateMultipartUploadRequest{
		Bucket: &o.Bucket, Key: &o.Key,
		ServerSideEncryption: &d.encryption, ServerSideEncryptionKeyId: &d.kmsKey, ServerSideDataEncryption: &d.dataEncryption,
	})
	if err != nil {
		return nil, d.explain(err)
	}
	return reply.UploadId, nil
}

func (d *driver) PutPart(ctx context.Context, u remote.Upload, p remote.Part) (string, error) {
	reply, err := d.sdk.UploadPart(ctx, &oss.UploadPartRequest{
		Bucket: &u.Bucket, Key: &u.Key, UploadId: u.Handle.(*string), PartNumber: int32(p.Number), Body: bytes.NewReader(p.Data),
	})
	if err != nil {
		return "", d.explain(err)
	}
	return oss.ToString(reply.ETag), nil
}

func (d *driver) FinishUpload(ctx context.Context, u remote.Upload, tags []string) error {
	parts := make([]oss.UploadPart, len(tags))
	for i, tag := range tags {
		parts[i] = oss.UploadPart{PartNumber: int32(i + 1), ETag: &tag}
	}
	_, err := d.sdk.CompleteMultipartUpload(ctx, &oss.CompleteMultipartUploadRequest{
		Bucket: &u.Bucket, Key: &u.Key, UploadId: u.Handle.(*string), CompleteMultipartUpload: &oss.CompleteMultipartUpload{Parts: parts},
	})
	return d.explain(err)
}

func (d *driver) AbortUpload(ctx context.Context, u remote.Upload) error {
	_, err := d.sdk.AbortMultipartUpload(ctx, &oss.AbortMultipartUploadRequest{Bucket: &u.Bucket, Key: &u.Key, UploadId: u.Handle.(*string)})
	return d.explain(err)
}
