package remote

import (
	"context"
	"errors"
	"math"
	"net/http"

	"golang.org/x/oauth2"

	"paimonidx/core/internal/base/par"
	"paimonidx/core/internal/base/storage"
)

// Bearer holds an OAuth token, and refreshes it.
type Bearer struct{ source *storage.CredentialSource }

type bearerKey struct {
	client   *Client
	identity any
}

var bearers Shared[bearerKey, *Bearer]

// Bearer returns the process's tokens for an identity, which is comparable and says all that fetch depends on.
// The context of fetch makes package oauth2 use this client. Secrets are masked in its errors, as are those of o.
func (c *Client) Bearer(o *Options, identity any, fetch func(context.Context) (*oauth2.Token, error), secrets ...string) *Bearer {
	// Package oauth2 does not pass the context to every request.
	limited := *c.Client
	limited.Timeout = o.Timeout
	b, _ := bearers.Get(bearerKey{c, identity}, func() (*Bearer, error) {
		return &Bearer{storage.NewCredentialSource(func(ctx context.Context) (storage.Credentials, error) {
			token, err := par.Abandonable(ctx, math.MaxInt, func() (*oauth2.Token, error) {
				return fetch(context.WithValue(ctx, oauth2.HTTPClient, &limited))
			})
			if err != nil {
				return storage.Credentials{}, errors.New(mask(mask(withoutURL(err).Error(), o.secrets), secrets))
			}
			return storage.Credentials{Options: map[string]string{"token": token.AccessToken}, Expires: token.Expiry}, nil
		})}, nil
	})
	return b
}

// Authorize is that of a Driver. A nil b has nothing to fetch.
func (b *Bearer) Authorize(ctx context.Context) (secrets []string, err error) {
	if b == nil {
		return nil, nil
	}
	held, err := b.source.Get(ctx)
	if err != nil {
		return nil, err
	}
	return []string{held.Options["token"]}, nil
}

// SendAs is Send with the token of b, unless b is nil. One that the store no longer takes is replaced.
func (c *Client) SendAs(b *Bearer, request *http.Request, read func(*http.Response) error, refuse func(*http.Response, []byte) error) error {
	if b == nil {
		return c.Send(request, read, refuse)
	}
	held, err := b.source.Get(request.Context())
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+held.Options["token"])
	err = c.Send(request, read, refuse)
	if f, ok := errors.AsType[*Failure](err); ok && f.Cause == StaleCredentials {
		b.source.Reject(held)
		f.Text, f.Corrected = mask(f.Text, []string{held.Options["token"]}), "token" // it may be newer than Authorize's
	}
	return err
}
