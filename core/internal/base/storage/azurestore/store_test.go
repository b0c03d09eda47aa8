package azurestore

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
	"paimonidx/core/internal/base/storage/remote/remotetest"
	"paimonidx/core/internal/base/storage/storagetest"
)

const table = "abfss://bucket@acct.dfs.core.windows.net/" + remotetest.Dir

var must, wantError = storagetest.Must, remotetest.WantError

// mock follows the Blob API's reference. tests/stores runs the driver against Azurite, which also checks Shared Key signatures.
func mock(t *testing.T) remotetest.Protocol {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AZURE_") {
			t.Setenv(name, "")
		}
	}
	blocks := map[string][]byte{}
	return remotetest.Protocol{
		Service: Service, Table: table,
		Options: func(endpoint, token string) map[string]string {
			return map[string]string{"azure.endpoint": endpoint, "fs.azure.sas.fixed.token": "?sv=2021-02-12&sig=" + url.QueryEscape(token)}
		},
		Serve: func(s *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
			serve(s, blocks, w, r, body)
		},
	}
}

// folder is the writer of a blob that marks a directory.
const folder = "folder"

func serve(s *remotetest.Server, blocks map[string][]byte, w http.ResponseWriter, r *http.Request, body []byte) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	object, exists := s.Objects[key]
	switch token := query.Get("sig") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case token != s.Token && !query.Has("sig"):
		remotetest.Refuse(w, http.StatusUnauthorized, "InvalidAuthenticationInfo", token)
	case token != s.Token || s.IsSkewed(http.TimeFormat, r.Header.Get("X-Ms-Date")):
		remotetest.Refuse(w, http.StatusForbidden, "AuthenticationFailed", token+" in "+r.URL.String())
	case bucket != "bucket":
		remotetest.Refuse(w, http.StatusNotFound, "ContainerNotFound", "")
	case query.Get("comp") == "list":
		list(s, w, query)
	case query.Get("comp") == "block":
		blocks[query.Get("blockid")] = body
	case query.Get("comp") == "blocklist":
		var request struct{ Latest []string }
		_ = xml.Unmarshal(body, &request)
		var whole []byte
		for _, id := range request.Latest {
			whole = append(whole, blocks[id]...)
		}
		s.Objects[key] = remotetest.Stored{Data: whole}
	case r.Method == http.MethodPut:
		object = remotetest.Stored{Data: body, Writer: r.Header.Get(writerHeader)}
		if r.Header.Get(folderHeader) == "true" {
			object.Writer = folder
		}
		if !s.Put(w, key, object, r.Header.Get("If-None-Match") == "*") {
			remotetest.Refuse(w, http.StatusConflict, "BlobAlreadyExists", "")
		}
	case !exists:
		remotetest.Refuse(w, http.StatusNotFound, "BlobNotFound", "")
	case r.Method == http.MethodDelete:
		if files, dirs, _ := s.Page(key+"/", ""); object.Writer == folder && len(files)+len(dirs) > 0 {
			remotetest.Refuse(w, http.StatusConflict, "DirectoryIsNotEmpty", "")
		} else {
			delete(s.Objects, key)
		}
	default:
		w.Header().Set(writerHeader, object.Writer)
		w.Header().Set(folderHeader, fmt.Sprint(object.Writer == folder))
		object.Serve(w, r)
	}
}

func list(s *remotetest.Server, w http.ResponseWriter, query url.Values) {
	files, dirs, next := s.Page(query.Get("prefix"), query.Get("marker"))
	fmt.Fprint(w, "\uFEFF"+xml.Header+"<EnumerationResults><Blobs>")
	for _, key := range files {
		fmt.Fprintf(w, `<Blob><Name Encoded="true">%s</Name><Properties><Last-Modified>Mon, 01 Jan 2024 00:00:00 GMT</Last-Modified>`+
			"<Content-Length>%d</Content-Length></Properties><Metadata><Hdi_isfolder>%t</Hdi_isfolder></Metadata></Blob>",
			remote.Escape(key), len(s.Objects[key].Data), s.Objects[key].Writer == folder)
	}
	for _, key := range dirs {
		fmt.Fprintf(w, `<BlobPrefix><Name Encoded="true">%s</Name></BlobPrefix>`, remote.Escape(key))
	}
	fmt.Fprintf(w, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", next)
}

func TestDriver(t *testing.T) { remotetest.Run(t, mock(t)) }

func TestSkewedClock(t *testing.T) { remotetest.CheckSkewIsCorrected(t, remotetest.Start(t, mock(t))) }

func TestDirectoryMarkers(t *testing.T) {
	s, ctx := remotetest.Start(t, mock(t)), t.Context()
	fs := s.Open(t)
	for _, name := range []string{"/empty/", "/full/", "/full/", "/full/file", "/zero"} {
		must(t, fs.Replace(ctx, table+name, nil))
	}
	for name, want := range map[string]bool{"/empty": false, "/full": false, "/zero": true} {
		if found, err := fs.Exists(ctx, table+name); found != want || err != nil {
			t.Errorf("Exists(%s) gives %t, %v", name, found, err)
		}
	}
	wantListing := func(want string) {
		t.Helper()
		entries, err := fs.List(ctx, table)
		got := map[string]bool{}
		for _, e := range entries {
			got[e.Name] = e.Dir
		}
		if err != nil || fmt.Sprint(got) != want || len(got) != len(entries) {
			t.Errorf("got %v, %v", entries, err)
		}
	}
	wantListing("map[empty:true full:true zero:false]")
	must(t, storage.RemoveAll(ctx, fs, []string{table + "/empty/", table + "/full/"}))
	wantListing("map[full:true zero:false]")
}

func TestOAuth(t *testing.T) {
	s := remotetest.Start(t, mock(t))
	assertion := t.TempDir() + "/token"
	must(t, os.WriteFile(assertion, []byte("signed\n"), 0o600))
	var asked string
	tokens := remotetest.Start(t, remotetest.Protocol{Serve: func(_ *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
		form, _ := url.ParseQuery(string(body) + r.URL.RawQuery)
		asked = strings.Join([]string{
			r.URL.Path, form.Get("client_id"), form.Get("client_secret") + form.Get("client_assertion") + r.Header.Get("Metadata"), form.Get("scope") + form.Get("resource"),
		}, " ")
		if w.Header().Set("Content-Type", "application/json"); form.Get("client_id") != "app" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, asked)
			return
		}
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": "3600"}`, s.Token)
	}})
	open := func(options string) storage.FS {
		options = strings.NewReplacer("URL", tokens.URL, "OAUTH.", "fs.azure.account.oauth2.").Replace(options)
		return s.OpenWith(t, storage.Access{Options: remotetest.OptionsOf(options + " endpoint=" + s.URL)})
	}
	const provider = " fs.azure.account.oauth.provider.type=org.apache.hadoop.fs.azurebfs.oauth2."
	for options, want := range map[string]string{
		"azure_client_id=app azure_client_secret=s azure_tenant_id=t azure_authority_host=URL": "/t/oauth2/v2.0/token app s " + audience + ".default",
		"fs.azure.account.auth.type=OAuth azure_storage_account_key=a2V5 OAUTH.client.id=app OAUTH.client.secret.acct.dfs.core.windows.net=s " +
			"OAUTH.client.endpoint=URL/t/oauth2/token" + provider + "ClientCredsTokenProvider": "/t/oauth2/token app s " + audience,
		"OAUTH.client.id=app OAUTH.msi.tenant=t OAUTH.msi.authority=URL/ OAUTH.token.file=" + assertion + provider +
			"WorkloadIdentityTokenProvider": "/t/oauth2/v2.0/token app signed " + audience + ".default",
		"OAUTH.client.id=app OAUTH.msi.endpoint=URL/identity" + provider + "MsiTokenProvider": "/identity app true " + audience,
	} {
		remotetest.Exercise(t, open(options), table)
		tokens.Locked(func() {
			if requests := tokens.Requests.Swap(0); asked != want || requests != 1 {
				t.Errorf("%s: %d requests for %q", options, requests, asked)
			}
		})
	}
	_, err := open("").List(t.Context(), table)
	wantError(t, err, errs.ErrStorage, "no usable Azure credentials for the account acct")
	for name, value := range map[string]string{"CLIENT_ID": "wrong", "CLIENT_SECRET": remotetest.Secret, "TENANT_ID": "t", "AUTHORITY_HOST": tokens.URL} {
		t.Setenv("AZURE_"+name, value)
	}
	_, err = open("").List(t.Context(), table)
	wantError(t, err, errs.ErrStorage, "invalid_client")
}

func TestOptionsAndLocations(t *testing.T) {
	s := remotetest.Start(t, mock(t))
	o, err := Service.Vocabulary.Read(remote.Object{Bucket: "c@acct.dfs.core.windows.net"}, remotetest.OptionsOf(
		`fs.azure.account.key=general fs.azure.account.key.acct.blob.core.windows.net=ours azure.account.key.other.dfs.core.windows.net=theirs
		fs.azure.sas.c.acct.blob.core.windows.net=ours fs.azure.sas.d.acct.blob.core.windows.net=theirs`), nil)
	if must(t, err); fmt.Sprint(o.All()) != "map[account_key:ours sas_token:ours]" {
		t.Errorf("got %v", o.All())
	}
	open := func(location, options string) error {
		_, _, err := Service.Open(t.Context(), location, storage.Access{Options: remotetest.OptionsOf(options)})
		return err
	}
	wantError(t, open(table, "account_key="+remotetest.Secret), errs.ErrInvalidInput, "base64")
	wantError(t, open(table, "sas_token="+remotetest.Secret), errs.ErrInvalidInput, "shared access signature")
	wantError(t, open(table, "client_id=app client_secret="+remotetest.Secret), errs.ErrInvalidInput, "tenant_id")
	wantError(t, open(table, "fs.azure.account.auth.type=Custom"), errs.ErrUnsupported, "auth.type")
	wantError(t, open(table, "fs.azure.account.oauth.provider.type=UserPasswordTokenProvider"), errs.ErrUnsupported, "provider.type")
	for _, location := range []string{"abfss://acct.dfs.core.windows.net/t", table + "?sv=1&sig=" + remotetest.Secret} {
		wantError(t, open(location, ""), errs.ErrInvalidInput, Service.Form)
	}
	_, err = s.Open(t).ReadFile(t.Context(), "abfss://bucket@other.dfs.core.windows.net/file")
	wantError(t, err, errs.ErrUnsupported, "on another server")
	_, err = s.Open(t).ReadFile(t.Context(), "wasbs://bucket@acct.blob.core.windows.net/file")
	storagetest.WantKind(t, err, errs.ErrNotFound)
}
