// Package ossstore is the storage.FS of Alibaba Cloud's Object Storage Service.
//
// It speaks OSS's own protocol, since a put through its S3 endpoint takes no condition.
package ossstore

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss"
	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/credentials"
	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/retry"
	"github.com/aliyun/alibabacloud-oss-go-sdk-v2/oss/signer"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

// Service opens oss:// locations.
var Service = remote.Service{
	Name: "OSS", Schemes: []string{"oss"}, Form: "oss://bucket/path", Authority: `[a-z0-9][a-z0-9-]{1,61}[a-z0-9]`,
	Connect: connect, BatchDelete: 1000,
	Condition: "x-oss-forbid-overwrite (as it does once a bucket has been versioned)",
	Vocabulary: remote.Vocabulary{
		Prefixes: []string{"hadoop.", "fs.", "oss.", "oss_"},
		Options: slices.Concat(remote.KeyOptions, []remote.Option{
			{Names: "skip_signature anonymous", Identity: true},
			{Names: "endpoint_url endpoint"},
			{Names: "region"},
			{Names: "force_path_style sld.enabled"},
			{Names: "allow_http"},
			{Names: "server_side_encryption server-side-encryption-algorithm"},
			{Names: "sse_kms_key_id server-side-encryption-key-id"},
			{Names: "server_side_data_encryption"},
		}),
	},
}

type driver struct {
	sdk      *oss.Client
	client   *remote.Client
	endpoint string
	keys     *credentials.Credentials // nil for anonymous access
	// The SDK sends no header for an empty one of these.
	encryption, kmsKey, dataEncryption string
}

// regionOf returns the region that an endpoint's name holds, or "".
func regionOf(endpoint string) string {
	name := regexp.MustCompile(`//oss-([a-z0-9]+(?:-[a-z0-9]+)+?)(?:-internal)?\.aliyuncs\.com|//([a-z0-9-]+)\.oss\.aliyuncs\.com`)
	if found := name.FindStringSubmatch(endpoint); found != nil && found[1] != "accelerate-overseas" {
		return found[1] + found[2]
	}
	return ""
}

func connect(_ context.Context, _ remote.Object, o *remote.Options) (remote.Driver, error) {
	d := &driver{
		endpoint: o.Endpoint("endpoint_url"), encryption: o.Text("server_side_encryption"),
		kmsKey: o.Text("sse_kms_key_id"), dataEncryption: o.Text("server_side_data_encryption"),
	}
	region := cmp.Or(o.Text("region"), regionOf(d.endpoint))
	if d.endpoint+region == "" {
		return nil, errs.Invalid("a table on OSS needs the storage option fs.oss.endpoint, such as oss-cn-hangzhou.aliyuncs.com")
	}
	o.Require(regexp.MustCompile(`^[a-z0-9-]+$`).MatchString(region), "region", "a region such as cn-hangzhou, since the endpoint names none")
	o.Require(d.encryption == "KMS" || d.kmsKey+d.dataEncryption == "", "server_side_encryption", "KMS, for a key or a data encryption")
	d.endpoint = cmp.Or(d.endpoint, "https://oss-"+region+".aliyuncs.com")
	d.client = remote.SharedClient(d.endpoint, o)

	keys := credentials.NewAnonymousCredentialsProvider()
	if id, secret, token := o.Keys(); !o.Flag("skip_signature", false) {
		if id == "" {
			id, secret, token = os.Getenv("OSS_ACCESS_KEY_ID"), os.Getenv("OSS_ACCESS_KEY_SECRET"), os.Getenv("OSS_SESSION_TOKEN")
		}
		d.keys = &credentials.Credentials{AccessKeyID: id, AccessKeySecret: secret, SecurityToken: token}
		keys = credentials.NewStaticCredentialsProvider(id, secret, token)
	}
	config := oss.Config{
		Region: &region, Endpoint: &d.endpoint, UsePathStyle: new(o.Flag("force_path_style", false)),
		CredentialsProvider: keys, HttpClient: d.client, Retryer: retry.NopRetryer{},
	}
	d.sdk = oss.NewClient(&config, func(o *oss.Options) {
		o.Signer, o.FeatureFlags = clockSigner{d.client}, oss.FeatureEnableCRC64CheckUpload
	})
	return d, o.Err
}

// clockSigner signs with the server's time, which all tables share.
type clockSigner struct{ client *remote.Client }

func (s clockSigner) Sign(ctx context.Context, signing *signer.SigningContext) error {
	signing.Time = s.client.Now()
	return new(signer.SignerV4).Sign(ctx, signing)
}

func (d *driver) Endpoint() string { return d.endpoint }

func (d *driver) Authorize(context.Context) ([]string, error) {
	if d.keys == nil {
		return nil, nil
	}
	if !d.keys.HasKeys() {
		return nil, errors.New("there are no usable OSS credentials; give fs.oss.accessKeyId and fs.oss.accessKeySecret " +
			"in the storage options, set OSS_ACCESS_KEY_ID and OSS_ACCESS_KEY_SECRET, or give skip_signature for a public bucket")
	}
	return []string{d.keys.AccessKeySecret, d.keys.SecurityToken}, nil
}

// explain turns an error of the SDK that holds a reply into a remote.Failure.
func (d *driver) explain(err error) error {
	refusal, refused := errors.AsType[*oss.ServiceError](err)
	if !refused {
		return err
	}
	f := remote.Refusal(refusal.StatusCode, refusal.Code, refusal.Message)
	switch refusal.Code {
	case "NoSuchBucket":
		f.Cause = remote.NoBucket
	case "NoSuchKey":
		f.Cause = remote.Missing
	case "FileAlreadyExists":
		f.Cause = remote.Exists
	case "InvalidAccessKeyId", "SecurityTokenExpired", "InvalidSecurityToken":
		f.Cause = remote.StaleCredentials
	case "RequestTimeTooSkewed":
		d.client.CorrectClock(f, refusal.Timestamp)
	case "RequestTimeout", "StaleFile":
		f.Cause = remote.Transient
	case "BadErrorResponse": // the SDK's own code
		if strings.Contains(refusal.Message, "not readable") { // the reply broke off
			f.Cause = remote.Transient
		}
	}
	return f
}
