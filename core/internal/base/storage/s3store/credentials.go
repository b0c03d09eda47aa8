package s3store

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

// keyOptions are those that a refresh changes. The other vended options are read once, when the store is made.
var keyOptions = []string{"access_key_id", "secret_access_key", "session_token"}

// keys are what one request is signed with. The zero value is anonymous access.
type keys struct {
	aws.Credentials
	vended *storage.Credentials // their origin, if that is the store's source
}

// Retrieve implements aws.CredentialsProvider.
func (k *keys) Retrieve(context.Context) (aws.Credentials, error) { return k.Credentials, nil }

// splitVended returns the vended options that we know: the keys, and the others.
func splitVended(c *storage.Credentials) (secret, others map[string]string) {
	secret, others = map[string]string{}, map[string]string{}
	for key, value := range c.Options {
		if name, err := ownName(key); err == nil && slices.Contains(keyOptions, name) {
			secret[key] = value
		} else if err == nil {
			others[key] = value
		}
	}
	return secret, others
}

// mergedOptions lays the vended options over the user's. It leaves out the keys, so that tables share a client.
func mergedOptions(ctx context.Context, access storage.Access) (map[string]string, error) {
	if access.Credentials == nil {
		return access.Options, nil
	}
	vended, err := access.Credentials.Get(ctx)
	if err != nil {
		return nil, err
	}
	_, options := splitVended(vended)
	overridden := map[string]bool{}
	for key := range options {
		name, _ := ownName(key)
		overridden[name] = true
	}
	for key, value := range access.Options {
		if name, _ := ownName(key); !overridden[name] {
			options[key] = value
		}
	}
	return options, nil
}

// currentKeys fetches the keys ahead of a request, so that their lack is told apart from other faults.
func (s *store) currentKeys(ctx context.Context) (*keys, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if s.source != nil {
		if k, err := s.vendedKeys(ctx); err != nil || k.HasKeys() {
			return k, err
		}
	}
	if s.credentials == nil {
		return &keys{}, nil
	}
	found, err := s.credentials.Retrieve(ctx)
	if err != nil {
		return nil, errs.Storage("there are no usable AWS credentials; give access_key_id and secret_access_key "+
			"in the storage options, or skip_signature for a public bucket (%v)", err)
	}
	return &keys{Credentials: found}, nil
}

func (s *store) vendedKeys(ctx context.Context) (*keys, error) {
	vended, err := s.source.Get(ctx)
	if err != nil {
		return nil, errs.Storage("the credentials could not be refreshed: %v", err)
	}
	if k := s.lastKeys.Load(); k != nil && k.vended == vended {
		return k, nil
	}
	secret, _ := splitVended(vended)
	parsed, err := parseOptions(secret)
	if err != nil {
		return nil, errs.Storage("the catalog's credentials are unusable: %v", err)
	}
	k := &keys{aws.Credentials{
		AccessKeyID: parsed.accessKey, SecretAccessKey: parsed.secretKey, SessionToken: parsed.sessionToken,
	}, vended}
	s.lastKeys.Store(k)
	return k, nil
}

// refusesKeys reports whether a reply's code says that the keys are no longer valid, rather than that they lack a permission.
func refusesKeys(code string) bool {
	return slices.Contains([]string{"ExpiredToken", "InvalidToken", "InvalidAccessKeyId", "TokenRefreshRequired"}, code)
}
