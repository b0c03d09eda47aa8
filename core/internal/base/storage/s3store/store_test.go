package s3store

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
	"paimonidx/core/internal/base/storage/remote/remotetest"
	"paimonidx/core/internal/base/storage/storagetest"
)

const table, secretKey = "s3://bucket/" + remotetest.Dir, remotetest.Secret + "-key"

var must, wantError = storagetest.Must, remotetest.WantError

// fake is S3, with a bucket that refuses a request unless demand, if any, passes it.
func fake(t *testing.T, demand func(w http.ResponseWriter, r *http.Request, body []byte) bool) remotetest.Protocol {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", t.TempDir()+"/none")
	dialect := remotetest.Dialect{
		Metadata: "X-Amz-Meta-", Condition: [2]string{"If-None-Match", "*"},
		ExistsStatus: http.StatusPreconditionFailed, ExistsCode: "PreconditionFailed",
	}
	return remotetest.Protocol{
		Service: Service, Table: table,
		Options: func(endpoint, token string) map[string]string {
			return map[string]string{"s3.endpoint": endpoint, "s3.access-key": "own", "s3.secret-key": secretKey, "s3.session.token": token}
		},
		Serve: func(s *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
			switch signed, token := r.Header.Get("Authorization") != "", r.Header.Get("X-Amz-Security-Token"); {
			case signed && token != s.Token:
				remotetest.Refuse(w, http.StatusBadRequest, "ExpiredToken", "for the token "+token)
			case signed && s.IsSkewed("20060102T150405Z", r.Header.Get("X-Amz-Date")):
				remotetest.Refuse(w, http.StatusForbidden, "RequestTimeTooSkewed", "")
			case demand == nil || demand(w, r, body):
				s.ServeXML(dialect, w, r, body)
			}
		},
	}
}

func TestDriver(t *testing.T) { remotetest.Run(t, fake(t, nil)) }

func TestSkewedClock(t *testing.T) {
	remotetest.CheckSkewIsCorrected(t, remotetest.Start(t, fake(t, nil)))
}

func TestARivalInFlightIsWaitedFor(t *testing.T) {
	s := remotetest.Start(t, fake(t, nil))
	for _, want := range []error{nil, errs.ErrAlreadyExists} {
		s.FailNext(remotetest.Writes("snapshot-1"), remotetest.Conflict, remotetest.Conflict)
		storagetest.WantKind(t, s.Open(t).Publish(t.Context(), table+"/snapshot-1", []byte("same")), want)
	}
}

func TestRemoveAll(t *testing.T) {
	const probe = 3
	for name, c := range map[string]struct {
		files, requests int
		noBatches       bool
		undeletable     string
	}{
		"batches":           {files: 2001, requests: 3},
		"a store without":   {files: 20, requests: 21, noBatches: true},
		"one key is denied": {files: 20, requests: 2, undeletable: "db.db/t/7"},
	} {
		t.Run(name, func(t *testing.T) {
			s := remotetest.Start(t, fake(t, nil))
			s.NoBatches, s.Undeletable = c.noBatches, c.undeletable
			paths := make([]string, c.files)
			for i := range paths {
				paths[i], s.Objects[fmt.Sprint("db.db/t/", i)] = fmt.Sprint(table, "/", i), remotetest.Stored{}
			}
			err := storage.RemoveAll(t.Context(), s.Open(t), paths)
			s.Locked(func() {
				if c.undeletable == "" {
					must(t, err)
				} else {
					wantError(t, err, errs.ErrStorage, c.undeletable+": access is denied")
					delete(s.Objects, c.undeletable)
				}
				if requests := int(s.Requests.Load()) - probe; len(s.Objects) > 0 || requests != c.requests {
					t.Errorf("%d objects remain after %d requests", len(s.Objects), requests)
				}
			})
		})
	}
}

func TestARegionIsFollowedWithoutRetries(t *testing.T) {
	for status, code := range map[int]string{301: "PermanentRedirect", 307: "TemporaryRedirect", 400: "AuthorizationHeaderMalformed"} {
		refusals := 0
		s := remotetest.Start(t, fake(t, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
			if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
				return true
			}
			refusals++
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			remotetest.Refuse(w, status, code, "")
			return false
		}))
		remotetest.Exercise(t, s.Open(t, "max_retries", "0"), table)
		s.Locked(func() {
			if refusals != 1 {
				t.Errorf("%s came %d times", code, refusals)
			}
		})
	}
}

func TestStandardChainAndAnonymousAccess(t *testing.T) {
	s := remotetest.Start(t, fake(t, nil))
	s.Objects["db.db/t/file"] = remotetest.Stored{}
	t.Setenv("AWS_ENDPOINT_URL", s.URL)
	read := func(options map[string]string) error {
		fs, root, err := Service.Open(t.Context(), "S3A://bucket//db.db/./t/", storage.Access{Options: options})
		if must(t, err); root != "s3a://bucket/db.db/t" {
			t.Errorf("the root is %s", root)
		}
		_, err = fs.ReadFile(t.Context(), root+"/file")
		return err
	}
	wantError(t, read(nil), errs.ErrStorage, "no usable AWS credentials")
	must(t, read(map[string]string{"AWS_SKIP_SIGNATURE": "true"}))
	t.Setenv("AWS_ACCESS_KEY_ID", "own")
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_SESSION_TOKEN", remotetest.Secret+"-wrong")
	wantError(t, read(nil), errs.ErrStorage, "access is denied")
	t.Setenv("AWS_SESSION_TOKEN", s.Token)
	must(t, read(nil))
}

func TestHeadersThatABucketDemands(t *testing.T) {
	creates := func(r *http.Request) bool {
		return r.Method == http.MethodPut && !r.URL.Query().Has("uploadId") || r.URL.Query().Has("uploads")
	}
	touchesData := func(r *http.Request) bool {
		return r.Method != http.MethodDelete && !r.URL.Query().Has("delete") && !r.URL.Query().Has("list-type")
	}
	const sse = "X-Amz-Server-Side-Encryption"
	key := []byte("a customer's key, of 32 bytes...")
	encoded := base64.StdEncoding.EncodeToString(key)
	for _, c := range []struct {
		options, headers string
		on               func(*http.Request) bool
	}{
		{"aws_server_side_encryption=AES256", sse + "=AES256", creates},
		{
			"aws_server_side_encryption=aws:kms aws_sse_kms_key_id=k aws_sse_bucket_key_enabled=true",
			sse + "=aws:kms " + sse + "-Aws-Kms-Key-Id=k " + sse + "-Bucket-Key-Enabled=true", creates,
		},
		{
			"fs.s3a.encryption.algorithm=DSSE-KMS fs.s3a.encryption.context=a=1 fs.s3a.encryption.key=general " +
				"fs.s3a.bucket.bucket.encryption.key=k fs.s3a.bucket.other.encryption.key=other",
			sse + "=aws:kms:dsse " + sse + "-Aws-Kms-Key-Id=k " + sse + "-Context=eyJhIjoiMSJ9", creates,
		},
		{
			"s3.server-side-encryption-algorithm=SSE-C s3.server-side-encryption.key=" + encoded,
			sse + "-Customer-Algorithm=AES256 " + sse + "-Customer-Key=" + encoded + " " + sse + "-Customer-Key-Md5=" + *digest(key), touchesData,
		},
		{"fs.s3a.requester.pays.enabled=true", "X-Amz-Request-Payer=requester", func(*http.Request) bool { return true }},
		{"AWS_REQUEST_PAYER=requester", "X-Amz-Request-Payer=requester", func(*http.Request) bool { return true }},
	} {
		s := remotetest.Start(t, fake(t, func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			for name, want := range remotetest.OptionsOf(c.headers) {
				if !c.on(r) {
					want = "" // S3 refuses them there
				}
				if got := r.Header.Get(name); got != want {
					t.Errorf("%s: %s %s has %s: %q, want %q", c.options, r.Method, r.URL, name, got, want)
				}
			}
			return true
		}))
		access := s.Access()
		for key, value := range remotetest.OptionsOf(c.options) {
			access.Options[key] = value
		}
		remotetest.Exercise(t, s.OpenWith(t, access), table)
	}
}

func TestObjectLockGetsItsChecksums(t *testing.T) {
	refusals := 0
	s := remotetest.Start(t, fake(t, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		if r.Method != http.MethodPut || r.Header.Get("Content-Md5") == *digest(body) {
			return true
		}
		refusals++
		remotetest.Refuse(w, http.StatusBadRequest, "InvalidRequest",
			"Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters")
		return false
	}))
	remotetest.Exercise(t, s.Open(t, "max_retries", "0"), table)
	s.Locked(func() {
		if refusals != 1 {
			t.Errorf("the bucket had to ask %d times", refusals)
		}
	})
}

func TestAssumedRole(t *testing.T) {
	s := remotetest.Start(t, fake(t, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		return strings.Contains(r.Header.Get("Authorization"), "Credential=assumed/")
	}))
	lifetime := time.Minute // so short that each request asks again
	sts := remotetest.Start(t, remotetest.Protocol{Serve: func(_ *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
		form, _ := url.ParseQuery(string(body))
		if form.Get("RoleArn") != "arn:aws:iam::123456789012:role/lake" || form.Get("ExternalId") != "partner" ||
			form.Get("DurationSeconds") != "1800" || !strings.Contains(r.Header.Get("Authorization"), "Credential=own/") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>%s</Message></Error></ErrorResponse>", r.Header.Get("X-Amz-Security-Token"))
			return
		}
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>",
			secretKey, s.Token, time.Now().Add(lifetime).UTC().Format(time.RFC3339))
	}})
	open := func(externalID string) storage.FS {
		return s.Open(t, "s3.session.token", remotetest.Secret+"-own", "fs.s3a.assumed.role.arn", "arn:aws:iam::123456789012:role/lake",
			"fs.s3a.assumed.role.sts.endpoint", sts.URL, "fs.s3a.assumed.role.session.duration", "30m", "fs.s3a.assumed.role.external.id", externalID)
	}
	remotetest.Exercise(t, open("partner"), table)
	if sts.Requests.Swap(0) < 2 {
		t.Error("keys that were about to expire were not renewed")
	}
	sts.Locked(func() { lifetime = time.Hour })
	remotetest.Exercise(t, open("partner"), table)
	remotetest.Exercise(t, open("partner"), table)
	if requests := sts.Requests.Load(); requests != 1 {
		t.Errorf("the role was assumed %d times", requests)
	}
	_, err := open("stranger").ReadFile(t.Context(), table+"/file")
	wantError(t, err, errs.ErrStorage, "role/lake cannot be assumed")
}

func TestOptionSpellings(t *testing.T) {
	want := settings{region: "r", endpoint: "https://host:9000", noChain: true, connectTimeout: 5 * time.Second}
	for _, text := range []string{
		"s3.access-key=a s3.secret-key=s s3.session.token=t s3.region=r s3.endpoint=host:9000 s3.path.style.access=false",
		"fs.s3.accessKeyId=a fs.s3.accessKeySecret=s fs.s3.securityToken=t fs.s3a.endpoint.region=r " +
			"fs.s3.endpoint=host:9000 s3.path-style-access=False",
		"AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=s AWS_SESSION_TOKEN=t AWS_REGION=r AWS_DEFAULT_REGION=x timeout=30 " +
			"aws_endpoint_url=https://host:9000 aws_virtual_hosted_style_request=true AWS_S3_ALLOW_UNSAFE_RENAME=true",
	} {
		o, err := vocabulary.Read(remote.Object{}, remotetest.OptionsOf(text), nil)
		must(t, err)
		id, secret, token := o.Keys()
		if got := readSettings(o); got != want || id+secret+token != "ast" || o.Timeout != 30*time.Second || o.Err != nil {
			t.Errorf("%s: got %+v, %v", text, got, o.Err)
		}
	}
}

func TestBadOptionsAndLocations(t *testing.T) {
	fake(t, nil)
	open := func(location, options string) error {
		_, _, err := Service.Open(t.Context(), location, storage.Access{Options: remotetest.OptionsOf(options)})
		return err
	}
	for text, part := range map[string]string{
		"s3.secrt-key=" + secretKey:                 `unknown storage option "s3.secrt-key"`,
		"s3.secret-key=" + secretKey:                "access_key_id",
		"access_key_id=a":                           "secret_access_key",
		"token=x aws_session_token=" + secretKey:    "disagree",
		"endpoint=http://me:" + secretKey + "@host": "without credentials",
		"endpoint=http://host AWS_ALLOW_HTTP=false": "AWS_ALLOW_HTTP",
		"timeout=-1":                           "a duration",
		"max_retries=many":                     "a whole number",
		"s3.path.style.access=" + secretKey:    "true or false",
		"server_side_encryption=rot13":         "AES256, SSE-KMS",
		"sse_kms_key_id=k":                     "for a KMS key",
		"sse.type=s3 sse.key=" + secretKey:     "for a key",
		"sse.type=custom sse.key=" + secretKey: "256 bits",
	} {
		wantError(t, open(table, text), errs.ErrInvalidInput, part)
	}
	wantError(t, open(table, "fs.s3a.encryption.algorithm=CSE-KMS"), errs.ErrUnsupported, "client-side encryption")
	for _, location := range []string{"s3://", "s3:/bucket", "s3://key:" + secretKey + "@bucket/t"} {
		wantError(t, open(location, ""), errs.ErrInvalidInput, "s3://bucket/path")
	}
	storagetest.WantKind(t, open("/local/file", ""), errs.ErrUnsupported)
}
