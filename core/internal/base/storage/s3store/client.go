package s3store

import (
	"cmp"
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

// client is the SDK's client and what it has learnt of the buckets. It holds no keys of the options, so tables share it.
type client struct {
	*s3.Client
	config   aws.Config
	endpoint string   // "" for AWS itself
	regions  sync.Map // bucket to region, where that is not the configured one
	locked   sync.Map // has the buckets that demand a checksum with each upload, as Object Lock does
	roles    remote.Shared[roleKey, aws.CredentialsProvider]
}

type clientKey struct {
	settings
	environment string
}

var clients remote.Shared[clientKey, *client]

// sharedClient returns a client for s and the present environment. It makes no request.
func sharedClient(ctx context.Context, s settings) (*client, error) {
	key := clientKey{settings: s}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "AWS_") {
			key.environment += variable + "\x00"
		}
	}
	return clients.Get(key, func() (*client, error) { return newClient(ctx, s) })
}

func newClient(ctx context.Context, s settings) (*client, error) {
	transport := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = s.connectTimeout }).
		WithTransportOptions(remote.Tune)
	cfg, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.HTTPClient, o.Logger, o.Region, o.SharedConfigProfile = transport, logging.Nop{}, s.region, s.profile
		if s.noChain {
			o.Credentials = aws.AnonymousCredentials{}
		}
		return nil
	})
	if err != nil {
		return nil, errs.Invalid("cannot load the AWS configuration: %v", err)
	}
	// Loading has added the certificates of AWS_CA_BUNDLE to the transport.
	cfg.HTTPClient = remote.NoRedirects(cfg.HTTPClient.(*awshttp.BuildableClient).GetTransport())
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	c := &client{config: cfg}
	c.Client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		if c.endpoint = cmp.Or(s.endpoint, aws.ToString(o.BaseEndpoint)); c.endpoint != "" {
			o.BaseEndpoint, o.UsePathStyle = &c.endpoint, s.pathStyle
		}
		// The SDK does not retry a reply that breaks off, and Publish must know of each attempt.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Many S3-compatible stores reject the optional checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // saves a round trip for each upload
	})
	return c, nil
}

// identity is who signs the requests.
type identity struct {
	accessKey, secretKey, sessionToken string // all "" for the standard chain
	anonymous                          bool
}

type roleKey struct {
	identity
	role
}

// credentials returns nil for anonymous access.
func (c *client) credentials(who identity, r role) aws.CredentialsProvider {
	own := c.config.Credentials
	if who.anonymous {
		return nil
	} else if who.accessKey != "" {
		own = credentials.NewStaticCredentialsProvider(who.accessKey, who.secretKey, who.sessionToken)
	}
	if r.arn == "" {
		return own
	}
	assumed, _ := c.roles.Get(roleKey{who, r}, func() (aws.CredentialsProvider, error) { return c.assume(own, r), nil })
	return assumed
}

func (c *client) assume(own aws.CredentialsProvider, r role) aws.CredentialsProvider {
	tokens := sts.NewFromConfig(c.config, func(o *sts.Options) {
		o.Credentials, o.Region, o.BaseEndpoint = own, cmp.Or(r.region, o.Region), cmp.Or(optional(r.endpoint), o.BaseEndpoint)
	})
	provider := stscreds.NewAssumeRoleProvider(tokens, r.arn, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration, o.ExternalID, o.Policy = r.sessionName, r.duration, optional(r.externalID), optional(r.policy)
	})
	// The keys must outlast the request that they sign. A session lasts at least 15 minutes.
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
}

// optional returns nil for "".
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
