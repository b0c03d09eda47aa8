package remote

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"paimonidx/core/internal/base/errs"
)

// Cause is why an attempt failed, in terms that all stores share.
type Cause int

const (
	Other            Cause = iota // another attempt would fail alike
	Transient                     // another attempt may succeed
	TimedOut                      // no reply came in time
	Unreachable                   // there is no connection
	Untrusted                     // what answers is not the server that the endpoint promises
	Missing                       // there is no such object
	NoBucket                      // there is no such bucket or container
	Exists                        // a create-if-absent found an object
	Denied                        // the credentials lack a permission, or are wrong
	StaleCredentials              // the credentials are no longer valid, if they ever were
	Skewed                        // the request was signed with a time too far from the server's
	Redirected                    // the server points to another
)

// Failure is what went wrong with one attempt. It keeps only text, since a client's errors hold the signed request.
type Failure struct {
	Cause  Cause
	Status int // of an HTTP reply; 0 if there was none
	Text   string
	// Corrected names what the driver has put right since, such as the region. The request
	// is then sent again at once and without using up a retry, but only once for each name.
	Corrected string
}

func (f *Failure) Error() string { return f.Text }

// Refusal returns the failure of an HTTP reply, with the cause that its status has on every store.
func Refusal(status int, code, message string) *Failure {
	f := &Failure{Status: status, Text: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, code))}
	if message = strings.Join(strings.Fields(message), " "); message != "" {
		f.Text += ": " + message
	}
	switch {
	case status == http.StatusUnauthorized:
		f.Cause = StaleCredentials
	case status == http.StatusForbidden:
		f.Cause = Denied
	case status == http.StatusPreconditionFailed:
		f.Cause = Exists
	case status/100 == 3:
		f.Cause = Redirected
	// A reply that began with success broke off, or ended in an error as that of a multipart upload may.
	case status < 300, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests,
		status >= 500 && status != http.StatusNotImplemented:
		f.Cause = Transient
	}
	return f
}

// failureOf returns the last failure of a call of Do, or the zero value if it had none.
func failureOf(err error) Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return *f
	}
	return Failure{}
}

func diagnose(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	err = withoutURL(err)
	network, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case network != nil && network.Op == "dial":
		return &Failure{Cause: Unreachable, Text: network.Error()}
	case untrusted || errors.Is(err, http.ErrSchemeMismatch):
		return &Failure{Cause: Untrusted, Text: err.Error()}
	case errors.Is(err, context.DeadlineExceeded):
		return &Failure{Cause: TimedOut, Text: `the request timed out; the storage option "timeout" allows longer`}
	}
	return &Failure{Cause: Transient, Text: err.Error()}
}

// withoutURL drops the URL that net/http puts in its errors, for a query may hold a signature.
func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

// cost is how many retries another attempt uses up, or 0 if it is pointless.
// Faults that are slow, or unlikely to pass, use them up sooner, so that their error comes promptly.
func (f *Failure) cost() int {
	switch f.Cause {
	case Transient:
		return 1
	case TimedOut:
		return 2
	case Unreachable:
		return 4
	}
	return 0
}

// hadNoEffect reports whether the store has certainly not acted on the request.
func (f Failure) hadNoEffect() bool {
	switch f.Cause {
	case NoBucket, Denied, StaleCredentials, Skewed, Redirected, Untrusted:
		return true
	}
	return f.Cause == Other && f.Status == http.StatusBadRequest
}

// report turns a final failure into an error with a kind and a remedy.
func (f *Failure) report(verb string, o Object, endpoint string) error {
	cause := "the request failed"
	switch f.Cause {
	case Missing:
		return errs.NotFound("%s does not exist", o)
	case NoBucket:
		cause = fmt.Sprintf("the bucket %q does not exist; create it, or check the name and the endpoint", o.Bucket)
	case Unreachable, Untrusted:
		cause = "the endpoint " + endpoint + " is unreachable; check its address and the network"
	case Denied, StaleCredentials:
		cause = "access is denied; check the credentials and their permissions"
	case Skewed:
		cause = "this machine's clock is too far from the store's; set it right"
	case Redirected:
		cause = "the endpoint " + endpoint + " redirects to another, where the credentials are not sent; " +
			"give the bucket's own endpoint or region in the storage options"
	}
	return errs.Storage("cannot %s %s: %s (%w)", verb, o, cause, f)
}
