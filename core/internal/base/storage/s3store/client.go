package s3store

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"paimonidx/core/internal/base/errs"
)

const (
	// clientLifetime is how long newly opened tables share a client, with its connections
	// and credentials, before the configuration files are read again.
	clientLifetime = 5 * time.Minute
	// idleConnections lets a burst of parallel reads find its connections again.
	idleConnections = 128
)

// client is the SDK's client and the policy for its requests.
type client struct {
	*s3.Client
	credentials aws.CredentialsProvider // nil for anonymous access
	endpoint    string                  // "" for AWS itself
	timeout     time.Duration
	maxRetries  int
	made        time.Time
	regions     sync.Map // bucket to region, where that is not the configured one
}

type clientKey struct {
	settings
	environment string
}

var (
	clientsMu sync.Mutex
	clients   = map[clientKey]*client{}
)

// sharedClient returns a client for s and the present environment. It makes no request.
func sharedClient(ctx context.Context, s settings) (*client, error) {
	key := clientKey{settings: s}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "AWS_") {
			key.environment += variable + "\x00"
		}
	}
	clientsMu.Lock()
	defer clientsMu.Unlock()
	for key, c := range clients {
		if time.Since(c.made) > clientLifetime {
			delete(clients, key)
		}
	}
	if c := clients[key]; c != nil {
		return c, nil
	}
	c, err := newClient(ctx, s)
	if err == nil {
		clients[key] = c
	}
	return c, err
}

func newClient(ctx context.Context, s settings) (*client, error) {
	transport := awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = s.connectTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
		})
	cfg, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.HTTPClient, o.Logger, o.Region, o.SharedConfigProfile = transport, logging.Nop{}, s.region, s.profile
		if s.anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		} else if s.accessKey != "" {
			o.Credentials = credentials.NewStaticCredentialsProvider(s.accessKey, s.secretKey, s.sessionToken)
		}
		return nil
	})
	if err != nil {
		return nil, errs.Invalid("cannot load the AWS configuration: %v", err)
	}
	c := &client{timeout: s.timeout, maxRetries: s.maxRetries, made: time.Now()}
	c.Client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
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
	if !s.anonymous {
		c.credentials = cfg.Credentials
	}
	return c, nil
}
