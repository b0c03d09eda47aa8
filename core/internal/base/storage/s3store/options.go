package s3store

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"time"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

var vocabulary = remote.Vocabulary{
	Prefixes: []string{"aws_", "hadoop.", "fs.", "s3a.", "s3.", "s3_"},
	Scope:    scope,
	Options: slices.Concat(remote.KeyOptions, []remote.Option{
		{Names: "skip_signature anonymous", Identity: true},
		{Names: "profile"},
		{Names: "region endpoint.region"},
		{Names: "default_region"},
		{Names: "endpoint_url endpoint"},
		{Names: "force_path_style path.style.access"},
		{Names: "virtual_hosted_style_request"},
		{Names: "allow_http"},
		{Names: "request_payer requester.pays.enabled"},

		{Names: "server_side_encryption encryption.algorithm server-side-encryption-algorithm sse.type"},
		{Names: "sse_kms_key_id"},
		{Names: "sse_customer_key sse_customer_key_base64", Secret: true},
		{Names: "encryption_key server-side-encryption.key sse.key", Secret: true}, // either of those two
		{Names: "encryption_context"},
		{Names: "sse_bucket_key_enabled"},

		{Names: "role_arn assumed.role.arn"},
		{Names: "role_session_name assumed.role.session.name"},
		{Names: "role_session_duration assumed.role.session.duration"},
		{Names: "role_external_id assumed.role.external.id"},
		{Names: "role_policy assumed.role.policy"},
		{Names: "sts_endpoint endpoint_url_sts assumed.role.sts.endpoint"},
		{Names: "sts_region assumed.role.sts.endpoint.region"},

		// Other clients need these to be told how to commit, sign in and send checksums.
		{Names: "conditional_put"},
		{Names: "allow_unsafe_rename"},
		{Names: "checksum_algorithm create.checksum.algorithm"},
		{Names: "aws.credentials.provider"},
		{Names: "assumed.role.credentials.provider"},
	}),
}

// scope handles Hadoop's fs.s3a.bucket.<name>.<option>.
func scope(root remote.Object, key string) string {
	for _, prefix := range []string{"hadoop.fs.s3a.bucket.", "fs.s3a.bucket.", "s3a.bucket.", "s3.bucket."} {
		if scoped, ok := strings.CutPrefix(key, prefix); ok {
			if general, ours := strings.CutPrefix(scoped, root.Bucket+"."); ours {
				return general
			}
			return ""
		}
	}
	return key
}

// settings are what a client is made from. An empty one is left to the SDK's standard chain.
type settings struct {
	profile, region, endpoint string
	pathStyle                 bool // with an endpoint, put the bucket in the path and not the host name
	noChain                   bool // access is anonymous, or the options have keys
	connectTimeout            time.Duration
}

func readSettings(o *remote.Options) settings {
	return settings{
		profile: o.Text("profile"), region: cmp.Or(o.Text("region"), o.Text("default_region")),
		endpoint:       o.Endpoint("endpoint_url"),
		pathStyle:      o.Flag("force_path_style", !o.Flag("virtual_hosted_style_request", false)),
		noChain:        o.Flag("skip_signature", false) || o.Text("access_key_id") != "",
		connectTimeout: o.ConnectTimeout,
	}
}

// role is one to assume, if arn is not "".
type role struct {
	arn, sessionName, externalID, policy string
	duration                             time.Duration
	endpoint, region                     string // of STS
}

func readRole(o *remote.Options) role {
	return role{
		arn: o.Text("role_arn"), sessionName: cmp.Or(o.Text("role_session_name"), "paimonidx"),
		externalID: o.Text("role_external_id"), policy: o.Text("role_policy"), duration: o.Duration("role_session_duration", "1h"),
		endpoint: o.Endpoint("sts_endpoint"), region: o.Text("sts_region"),
	}
}

// encryption is the server-side encryption of requests. The zero value leaves it to the bucket.
type encryption struct {
	algorithm       s3types.ServerSideEncryption
	kmsKey, context *string
	bucketKey       *bool
	// With the customer's own key, reads need these too.
	customerAlgorithm, customerKey, customerDigest *string
}

func readEncryption(o *remote.Options) (e encryption, err error) {
	kmsKey, customerKey := o.Text("sse_kms_key_id"), o.Text("sse_customer_key")
	switch kind := strings.ToLower(o.Text("server_side_encryption")); kind {
	case "", "none":
	case "aes256", "sse-s3", "s3":
		e.algorithm = s3types.ServerSideEncryptionAes256
	case "aws:kms", "sse-kms", "kms":
		e.algorithm = s3types.ServerSideEncryptionAwsKms
	case "aws:kms:dsse", "dsse-kms":
		e.algorithm = s3types.ServerSideEncryptionAwsKmsDsse
	case "sse-c", "custom":
		customerKey = cmp.Or(customerKey, o.Text("encryption_key"))
		key, err := base64.StdEncoding.DecodeString(customerKey)
		o.Require(err == nil && len(key) == 32, "sse_customer_key", "a key of 256 bits in base64, for SSE-C")
		e.customerAlgorithm, e.customerKey, e.customerDigest = new("AES256"), &customerKey, digest(key)
	case "cse-kms", "cse-custom":
		return e, errs.Unsupported("client-side encryption (%s) is not supported; use SSE-S3, SSE-KMS, DSSE-KMS or SSE-C", strings.ToUpper(kind))
	default:
		o.Require(false, "server_side_encryption", "AES256, SSE-KMS, DSSE-KMS or SSE-C")
	}
	// A key that went unused would leave the files less protected than the user believes.
	kms := strings.HasPrefix(string(e.algorithm), "aws:kms")
	o.Require(kms || kmsKey+o.Text("encryption_context") == "", "server_side_encryption", "SSE-KMS or DSSE-KMS, for a KMS key or context")
	o.Require(e.customerKey != nil || customerKey == "", "server_side_encryption", "SSE-C, for a customer's key")
	o.Require(kms || e.customerKey != nil || o.Text("encryption_key") == "", "server_side_encryption", "SSE-KMS, DSSE-KMS or SSE-C, for a key")
	if kmsKey = cmp.Or(kmsKey, o.Text("encryption_key")); kms && kmsKey != "" {
		e.kmsKey = &kmsKey
	}
	if o.Text("sse_bucket_key_enabled") != "" {
		e.bucketKey = new(o.Flag("sse_bucket_key_enabled", false))
	}
	e.context = readContext(o)
	return e, nil
}

// readContext turns Hadoop's "a=1,b=2" into the header's JSON in base64.
func readContext(o *remote.Options) *string {
	if o.Text("encryption_context") == "" {
		return nil
	}
	pairs := map[string]string{}
	for pair := range strings.SplitSeq(o.Text("encryption_context"), ",") {
		name, value, ok := strings.Cut(pair, "=")
		o.Require(ok, "encryption_context", "pairs such as a=1,b=2")
		pairs[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	text, _ := json.Marshal(pairs)
	return new(base64.StdEncoding.EncodeToString(text))
}

// digest is the MD5 of data, as headers carry it.
func digest(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}
