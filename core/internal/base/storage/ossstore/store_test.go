package ossstore

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/credentials"
	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/signer"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote/remotetest"
	"paimonidx/core/internal/base/storage/storagetest"
)

const table, secretKey, timeLayout = "oss://bucket/" + remotetest.Dir, remotetest.Secret + "-key", "20060102T150405Z"

// isSigned checks the V4 signature of a request as it arrived.
func isSigned(r *http.Request) bool {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	at, _ := time.Parse(timeLayout, r.Header.Get("X-Oss-Date"))
	again := signer.SigningContext{
		Product: new("oss"), Region: new("cn-hangzhou"), Bucket: &bucket, Key: &key, Request: r.Clone(r.Context()), Time: at,
		Credentials: &credentials.Credentials{AccessKeyID: "own", AccessKeySecret: secretKey},
	}
	return new(signer.SignerV4).Sign(r.Context(), &again) == nil && again.Request.Header.Get("Authorization") == r.Header.Get("Authorization")
}

// mock follows the OSS API reference.
var mock = remotetest.Protocol{
	Service: Service, Table: table,
	Options: func(endpoint, token string) map[string]string {
		return map[string]string{
			"fs.oss.endpoint": endpoint, "fs.oss.region": "cn-hangzhou",
			"fs.oss.accessKeyId": "own", "fs.oss.accessKeySecret": secretKey, "fs.oss.securityToken": token,
		}
	},
	Serve: func(s *remotetest.Server, w http.ResponseWriter, r *http.Request, body []byte) {
		switch token := r.Header.Get("X-Oss-Security-Token"); {
		case token != s.Token:
			remotetest.Refuse(w, http.StatusForbidden, "SecurityTokenExpired", "for the token "+token)
		case !isSigned(r):
			remotetest.Refuse(w, http.StatusForbidden, "SignatureDoesNotMatch", "")
		case s.IsSkewed(timeLayout, r.Header.Get("X-Oss-Date")):
			remotetest.Refuse(w, http.StatusForbidden, "RequestTimeTooSkewed", "")
		case r.Method == http.MethodPut && r.Header.Get("If-None-Match") != "":
			remotetest.Refuse(w, http.StatusNotImplemented, "NotImplemented", "")
		default:
			if r.Header.Get("X-Oss-Range-Behavior") != "standard" {
				r.Header.Del("Range") // as OSS does with one that passes the end
			}
			s.ServeXML(remotetest.Dialect{
				Metadata: "X-Oss-Meta-", Condition: [2]string{"X-Oss-Forbid-Overwrite", "true"},
				ExistsStatus: http.StatusConflict, ExistsCode: "FileAlreadyExists",
			}, w, r, body)
		}
	},
}

func TestDriver(t *testing.T) { remotetest.Run(t, mock) }

func TestSkewedClock(t *testing.T) { remotetest.CheckSkewIsCorrected(t, remotetest.Start(t, mock)) }

func TestEncryption(t *testing.T) {
	s := remotetest.Start(t, mock)
	s.Inject = func(r *http.Request) remotetest.Fault {
		got := r.Header.Get("X-Oss-Server-Side-Encryption") + r.Header.Get("X-Oss-Server-Side-Encryption-Key-Id") + r.Header.Get("X-Oss-Server-Side-Data-Encryption")
		if creates := r.Method == http.MethodPut && !r.URL.Query().Has("uploadId") || r.URL.Query().Has("uploads"); creates != (got == "KMSkSM4") {
			t.Errorf("%s %s asks for %q", r.Method, r.URL, got)
		}
		return remotetest.None
	}
	remotetest.Exercise(t, s.Open(t, "fs.oss.server-side-encryption", "KMS", "fs.oss.server-side-encryption-key-id", "k",
		"fs.oss.server-side-data-encryption", "SM4"), table)
}

func TestCredentialsFromTheEnvironment(t *testing.T) {
	s := remotetest.Start(t, mock)
	access := storage.Access{Options: map[string]string{"endpoint": s.URL, "region": "cn-hangzhou"}}
	t.Setenv("OSS_ACCESS_KEY_ID", "")
	_, err := s.OpenWith(t, access).List(t.Context(), table)
	remotetest.WantError(t, err, errs.ErrStorage, "no usable OSS credentials")
	t.Setenv("OSS_ACCESS_KEY_ID", "own")
	t.Setenv("OSS_ACCESS_KEY_SECRET", secretKey)
	t.Setenv("OSS_SESSION_TOKEN", s.Token)
	_, err = s.OpenWith(t, access).List(t.Context(), table)
	storagetest.Must(t, err)
}

func TestRegions(t *testing.T) {
	for host, want := range map[string]string{
		"oss-cn-hangzhou.aliyuncs.com": "cn-hangzhou", "oss-ap-southeast-1-internal.aliyuncs.com": "ap-southeast-1",
		"cn-beijing.oss.aliyuncs.com": "cn-beijing", "oss-accelerate.aliyuncs.com": "", "oss-accelerate-overseas.aliyuncs.com": "",
	} {
		if got := regionOf("https://" + host); got != want {
			t.Errorf("%s is in %q", host, got)
		}
	}
	for options, part := range map[string]string{
		"": "needs the storage option fs.oss.endpoint", "fs.oss.endpoint=127.0.0.1:1": "since the endpoint names none",
		"region=cn-beijing fs.oss.server-side-encryption-key-id=k": "must be KMS",
	} {
		_, _, err := Service.Open(t.Context(), table, storage.Access{Options: remotetest.OptionsOf(options)})
		remotetest.WantError(t, err, errs.ErrInvalidInput, part)
	}
}
