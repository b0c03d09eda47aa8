package s3store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"paimonidx/core/internal/base/errs"
)

const (
	firstPause, longestPause = 40 * time.Millisecond, 5 * time.Second
	// slowestRate, in bytes a second, extends the timeout of a request that moves data.
	slowestRate = 128 << 10
)

// option directs one call of the SDK to its bucket's region, and gives it its keys.
type option = func(*s3.Options)

// do runs attempt until it succeeds, fails for good or has used up its retries. The request
// moves about size bytes, and verb says what it does to o. An error of attempt that has a kind is final.
func (s *store) do(
	ctx context.Context, verb string, o object, size int, attempt func(context.Context, option) error,
) error {
	timeout := s.timeout + time.Duration(size)*(time.Second/slowestRate)
	renewed := false
	for spent, pause := 0, firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		keys, err := s.currentKeys(ctx)
		if err != nil {
			return cmp.Or(ctx.Err(), errs.Storage("cannot %s %s: %w", verb, o, err))
		}
		limited, cancel := context.WithTimeout(ctx, timeout)
		err = attempt(limited, func(options *s3.Options) {
			if region, ok := s.regions.Load(o.bucket); ok {
				options.Region = region.(string)
			}
			if keys.vended != nil {
				options.Credentials = keys
			}
		})
		cancel()
		if err == nil || errs.Kind(err) != nil {
			return err
		}
		f := diagnose(err)
		if keys.vended != nil && refusesKeys(f.code) && !renewed { // revoked early, or our clock is behind
			s.source.Reject(keys.vended)
			renewed = true
			continue
		}
		if f.region != "" && (f.status == http.StatusMovedPermanently || f.status == http.StatusBadRequest) {
			if known, _ := s.regions.Swap(o.bucket, f.region); known != f.region || spent == 0 {
				f.cost = 1
			}
		}
		if spent += f.cost; ctx.Err() == nil && (f.cost == 0 || spent > s.maxRetries) {
			return s.report(verb, o, f, keys.Credentials)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
	return ctx.Err()
}

// failure is what went wrong with one attempt. It keeps only text, since the SDK's errors hold the signed request.
type failure struct {
	status       int    // of the reply; 0 if there was none
	code, region string // S3's name for the error, and the region that it gives for the bucket
	text         string
	unreachable  bool
	cost         int // how many retries another attempt uses up; 0 if it would fail alike
}

func (f *failure) Error() string { return f.text }

// statusOf returns the HTTP status with which a call of do failed, or 0.
func statusOf(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return 0
}

// transient reports whether a reply asks for the request to be sent again.
func transient(status int, code string) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusConflict: // ConditionalRequestConflict or OperationAborted: a rival request was under way
		return true
	case http.StatusBadRequest:
		return code == "RequestTimeout" || code == "IncompleteBody"
	default:
		// A reply that began with success broke off, or ended in an error as that of a multipart upload may.
		return status < 300 || status >= 500 && status != http.StatusNotImplemented
	}
}

func diagnose(err error) *failure {
	// Faults that are slow, or unlikely to pass, use up the retries sooner, so that their error comes promptly.
	const timeoutCost, unreachableCost = 2, 4
	f := &failure{text: err.Error()}
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if ok && reply.Response != nil && reply.Response.Response != nil {
		f.status, f.region = reply.HTTPStatusCode(), reply.Response.Header.Get("X-Amz-Bucket-Region")
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f.code = api.ErrorCode()
		f.text = fmt.Sprintf("HTTP %d %s: %s", f.status, f.code, api.ErrorMessage())
	}
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case network != nil && network.Op == "dial":
		f.text, f.unreachable, f.cost = network.Error(), true, unreachableCost
	case untrusted || errors.Is(err, http.ErrSchemeMismatch):
		f.unreachable = true
	case errors.Is(err, context.DeadlineExceeded):
		f.text, f.cost = "the request timed out; the storage option \"timeout\" allows longer", timeoutCost
	case transient(f.status, f.code) || network != nil || errors.Is(err, io.ErrUnexpectedEOF):
		f.cost = 1
	}
	return f
}

// report turns a final failure into an error with a kind, a remedy and no secret.
func (c *client) report(verb string, o object, f *failure, secrets aws.Credentials) error {
	for _, secret := range []string{secrets.SecretAccessKey, secrets.SessionToken} {
		if secret != "" {
			f.text = strings.ReplaceAll(f.text, secret, "***")
		}
	}
	cause := "the request failed"
	switch {
	case f.code == "NoSuchBucket":
		cause = fmt.Sprintf("the bucket %q does not exist; create it, or check the name and the endpoint", o.bucket)
	case f.code == "NoSuchKey" || f.code == "NotFound":
		return errs.NotFound("%s does not exist", o)
	case f.unreachable:
		cause = "the endpoint " + cmp.Or(c.endpoint, "of Amazon S3") + " is unreachable; check its address and the network"
	case f.status == http.StatusForbidden || f.status == http.StatusUnauthorized || strings.HasSuffix(f.code, "Token"):
		cause = "access is denied; check the credentials and their permissions"
	}
	return errs.Storage("cannot %s %s: %s (%w)", verb, o, cause, f)
}
