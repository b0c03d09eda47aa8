package remotetest

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"paimonidx/core/internal/base/storage/remote"
)

// Refuse answers with an error as S3, OSS and Azure write it.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(message))
}

// Dialect is where S3 and OSS differ in the calls that they share.
type Dialect struct {
	Metadata     string    // the prefix of its headers
	Condition    [2]string // the header and value of a create-if-absent
	ExistsStatus int
	ExistsCode   string
}

// ServeXML answers a request in the path style of S3 or OSS, whose credentials have been checked.
func (s *Server) ServeXML(d Dialect, w http.ResponseWriter, r *http.Request, body []byte) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	object, exists := s.Objects[key]
	conditional := r.Header.Get(d.Condition[0]) == d.Condition[1]
	switch {
	case bucket != "bucket":
		Refuse(w, http.StatusNotFound, "NoSuchBucket", "")
	case query.Has("list-type"):
		s.list(w, query)
	case query.Has("uploads"):
		fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%s</UploadId></InitiateMultipartUploadResult>", s.StartUpload())
	case query.Has("uploadId"):
		s.upload(w, r, key, body)
	case query.Has("delete"):
		s.deleteObjects(w, r, body)
	case r.Method == http.MethodDelete && key == s.Undeletable:
		Refuse(w, http.StatusForbidden, "AccessDenied", "")
	case r.Method == http.MethodDelete:
		delete(s.Objects, key)
	case r.Method == http.MethodPut:
		if !s.Put(w, key, Stored{body, r.Header.Get(d.Metadata + remote.WriterKey)}, conditional) {
			Refuse(w, d.ExistsStatus, d.ExistsCode, "")
		}
	case !exists:
		Refuse(w, http.StatusNotFound, "NoSuchKey", "")
	default:
		w.Header().Set(d.Metadata+remote.WriterKey, object.Writer)
		object.Serve(w, r)
	}
}

func (s *Server) deleteObjects(w http.ResponseWriter, r *http.Request, body []byte) {
	var request struct{ Object []struct{ Key string } }
	sum := md5.Sum(body)
	switch {
	case s.NoBatches:
		Refuse(w, http.StatusNotImplemented, "NotImplemented", "")
	case r.Header.Get("Content-Md5") != base64.StdEncoding.EncodeToString(sum[:]):
		Refuse(w, http.StatusBadRequest, "MissingContentMD5", "")
	case xml.Unmarshal(body, &request) != nil || len(request.Object) > 1000:
		Refuse(w, http.StatusBadRequest, "MalformedXML", "")
	default:
		fmt.Fprint(w, "<DeleteResult>")
		for _, o := range request.Object {
			if o.Key == s.Undeletable {
				fmt.Fprintf(w, "<Error><Key>%s</Key><Code>AccessDenied</Code></Error>", html.EscapeString(o.Key))
				continue
			}
			delete(s.Objects, o.Key)
			fmt.Fprintf(w, "<Deleted><Key>%s</Key></Deleted>", html.EscapeString(o.Key))
		}
		fmt.Fprint(w, "</DeleteResult>")
	}
}

func (s *Server) list(w http.ResponseWriter, query url.Values) {
	files, dirs, next := s.Page(query.Get("prefix"), query.Get("continuation-token"))
	fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>%t</IsTruncated>", next != "")
	fmt.Fprintf(w, "<NextContinuationToken>%s</NextContinuationToken>", next)
	for _, key := range files {
		fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>",
			url.QueryEscape(key), len(s.Objects[key].Data))
	}
	for _, key := range dirs {
		fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", url.QueryEscape(key))
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func (s *Server) upload(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	id := r.URL.Query().Get("uploadId")
	tag := func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
	switch parts := s.Uploads[id]; {
	case parts == nil:
		Refuse(w, http.StatusNotFound, "NoSuchUpload", "")
	case r.Method == http.MethodPut:
		number, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
		parts[number] = body
		w.Header().Set("ETag", tag(body))
	case r.Method == http.MethodDelete:
		delete(s.Uploads, id)
	default:
		var request struct {
			Part []struct {
				PartNumber int
				ETag       string
			}
		}
		_ = xml.Unmarshal(body, &request)
		var whole []byte
		for i, part := range request.Part {
			if part.PartNumber != i+1 || part.ETag != tag(parts[i+1]) || len(whole) < i*PartSize {
				Refuse(w, http.StatusBadRequest, "InvalidPart", cmp.Or(part.ETag, "no tag"))
				return
			}
			whole = append(whole, parts[i+1]...)
		}
		s.Objects[key] = Stored{Data: whole}
		delete(s.Uploads, id)
		fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	}
}
