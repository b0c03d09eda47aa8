package remote

import (
	"context"
	"strings"
	"time"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// connection is a driver and the policy for its requests, as one set of options gives them.
type connection struct {
	Driver
	vended     *storage.Credentials // nil without a catalog
	secrets    []string
	timeout    time.Duration
	maxRetries int
}

func (s *Store) vended(ctx context.Context) (*storage.Credentials, error) {
	if s.access.Credentials == nil {
		return nil, nil
	}
	return s.access.Credentials.Get(ctx)
}

// connect makes the connection for the vended options the current one.
func (s *Store) connect(ctx context.Context, vended *storage.Credentials) (*connection, error) {
	options, err := s.service.Vocabulary.Read(s.root, s.access.Options, vended)
	if err != nil {
		return nil, err
	}
	c := &connection{vended: vended, secrets: options.secrets, timeout: options.Timeout, maxRetries: options.maxRetries}
	if c.Driver, err = s.service.Connect(ctx, s.root, options); err != nil {
		return nil, err
	}
	s.current.Store(c)
	return c, nil
}

// authorize returns the connection for a request, and the secrets that its credentials add to those of the options.
func (s *Store) authorize(ctx context.Context) (c *connection, secrets []string, err error) {
	c = s.current.Load()
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	vended, err := s.vended(ctx)
	if err != nil {
		return nil, nil, errs.Storage("the credentials could not be refreshed: %v", err)
	}
	if c = s.current.Load(); vended != c.vended {
		if c, err = s.connect(ctx, vended); err != nil {
			return nil, nil, errs.Storage("the catalog's credentials are unusable: %v", err)
		}
	}
	if secrets, err = c.Authorize(ctx); err != nil {
		return nil, nil, errs.Storage("%s", mask(err.Error(), c.secrets))
	}
	return c, secrets, nil
}

func mask(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
