package gcsstore

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // the mock verifies what the client signed with it

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
	"paimonidx/core/internal/base/storage/remote/remotetest"
	"paimonidx/core/internal/base/storage/storagetest"
)

const table = "gs://bucket/" + remotetest.Dir

// mock follows the JSON API's reference. tests/stores runs the driver against an emulator too.
var mock = remotetest.Protocol{
	Service: Service, Table: table, Serve: serve,
	Options: func(endpoint, token string) map[string]string {
		return map[string]string{"gcs.endpoint": endpoint, "gcs.access-token": token}
	},
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error": {"code": %d, "message": %q}}`, status, message)
}

func serve(s *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
	_, place, _ := strings.Cut(r.URL.EscapedPath(), "/storage/v1/b/")
	segments, query := append(strings.Split(place, "/"), ""), r.URL.Query()
	key, _ := url.PathUnescape(segments[2])
	object, exists := s.Objects[key]
	switch token := r.Header.Get("Authorization"); {
	case token != "Bearer "+s.Token:
		refuse(w, http.StatusUnauthorized, "Invalid Credentials: "+token)
	case segments[0] != "bucket":
		refuse(w, http.StatusNotFound, "The specified bucket does not exist.")
	case query.Has("upload_id"):
		resume(s, w, r, body)
	case query.Get("uploadType") == "resumable":
		// No client must go to this host.
		w.Header().Set("Location", "http://127.0.0.1:1"+r.URL.RequestURI()+"&upload_id="+s.StartUpload())
	case query.Get("uploadType") == "multipart":
		_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
		var described resource
		part, _ := parts.NextPart()
		_ = json.NewDecoder(part).Decode(&described)
		part, _ = parts.NextPart()
		data, _ := io.ReadAll(part)
		if !s.Put(w, described.Name, remotetest.Stored{Data: data, Writer: described.Metadata[remote.WriterKey]}, query.Get("ifGenerationMatch") == "0") {
			refuse(w, http.StatusPreconditionFailed, "At least one of the pre-conditions you specified did not hold.")
		}
	case key == "":
		files, dirs, next := s.Page(query.Get("prefix"), query.Get("pageToken"))
		var items []resource
		for _, key := range files {
			items = append(items, resource{Name: key, Size: int64(len(s.Objects[key].Data)), Updated: time.Now()})
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"items": items, "prefixes": dirs, "nextPageToken": next})
	case !exists:
		refuse(w, http.StatusNotFound, "No such object: "+key)
	case r.Method == http.MethodDelete:
		delete(s.Objects, key)
	case query.Get("alt") == "media":
		object.Serve(w, r)
	default:
		_ = json.NewEncoder(w).Encode(resource{Name: key, Metadata: map[string]string{remote.WriterKey: object.Writer}})
	}
}

// resume keeps only half of the second part when it first comes, as the service may.
func resume(s *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
	id := r.URL.Query().Get("upload_id")
	upload := s.Uploads[id]
	if upload == nil {
		return // it is complete
	} else if r.Method == http.MethodDelete {
		delete(s.Uploads, id)
		w.WriteHeader(499)
		return
	}
	var first, total int
	_, _ = fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, new(int), &total)
	if first > len(upload[0]) || total == 0 && len(body)%(256<<10) != 0 {
		refuse(w, http.StatusBadRequest, "Invalid request")
		return
	}
	if first == remotetest.PartSize && first == len(upload[0]) && total == 0 {
		body = body[:len(body)/2]
	}
	if upload[0] = append(upload[0][:first], body...); len(upload[0]) == total {
		s.Objects[r.URL.Query().Get("name")] = remotetest.Stored{Data: upload[0]}
		delete(s.Uploads, id)
		return
	}
	w.Header().Set("Range", fmt.Sprint("bytes=0-", len(upload[0])-1))
	w.WriteHeader(http.StatusPermanentRedirect)
}

func TestDriver(t *testing.T) { remotetest.Run(t, mock) }

func TestServiceAccount(t *testing.T) {
	s := remotetest.Start(t, mock)
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	storagetest.Must(t, err)
	tokens := remotetest.Start(t, remotetest.Protocol{Serve: func(_ *remotetest.Server, w http.ResponseWriter, _ *http.Request, body []byte) {
		form, _ := url.ParseQuery(string(body))
		if claims, err := jws.Decode(form.Get("assertion")); err != nil || claims.Scope != scope || jws.Verify(form.Get("assertion"), &private.PublicKey) != nil {
			refuse(w, http.StatusBadRequest, "invalid_grant")
			return
		}
		s.Locked(func() { fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, s.Token) })
	}})
	key, _ := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "lake@example.com", "token_uri": tokens.URL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)})),
	})
	file := t.TempDir() + "/key.json"
	storagetest.Must(t, os.WriteFile(file, key, 0o600))
	open := func(option, value string) storage.FS {
		return s.OpenWith(t, storage.Access{Options: map[string]string{"fs.gs.storage.root.url": s.URL + "/", option: value}})
	}
	for option, value := range map[string]string{"fs.gs.auth.service.account.json.keyfile": file, "google_service_account_key": string(key)} {
		remotetest.Exercise(t, open(option, value), table)
		s.Locked(func() { s.Token += "-new" })
		remotetest.Exercise(t, open(option, value), table)
		if requests := tokens.Requests.Swap(0); requests != 2 {
			t.Errorf("%s: two tokens took %d requests", option, requests)
		}
	}
	for _, bad := range [][2]string{
		{"service_account_path", file + ".missing"}, {"service_account_path", `{"private_key": "` + remotetest.Secret + `"}`},
		{"service_account_key", remotetest.Secret}, {"service_account_key", `{"type": "external_account"}`},
	} {
		_, err := open(bad[0], bad[1]).List(t.Context(), table)
		remotetest.WantError(t, err, errs.ErrStorage, "no usable Google credentials")
	}
	_, _, err = Service.Open(t.Context(), table, s.Access("fs.gs.auth.type", "ACCESS_TOKEN_PROVIDER"))
	remotetest.WantError(t, err, errs.ErrUnsupported, "auth.type")
}
