package rest

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
)

// accessKeys are DLF's keys, as a token file and the ECS metadata service give them.
type accessKeys struct {
	ID      string `json:"AccessKeyId"`
	Secret  string `json:"AccessKeySecret"`
	Token   string `json:"SecurityToken"`
	Expires string `json:"Expiration"`
}

func keysIn(c *storage.Credentials) accessKeys {
	return accessKeys{ID: c.Options["id"], Secret: c.Options["secret"], Token: c.Options["token"]}
}

func (k accessKeys) credentials(expires time.Time) storage.Credentials {
	return storage.Credentials{Options: map[string]string{"id": k.ID, "secret": k.Secret, "token": k.Token}, Expires: expires}
}

// ecsMetadataURL is asked only under dlf.token-loader=ecs.
const ecsMetadataURL = "http://100.100.100.200/latest/meta-data/Ram/security-credentials/"

// dlfKeys returns the source that the options name. It reads nothing.
func dlfKeys(config catalog.Config) (*storage.CredentialSource, error) {
	var origin string
	var load func(context.Context) ([]byte, error)
	switch loader := config.Get("dlf.token-loader"); {
	case loader == "ecs":
		origin = "the ECS metadata service (dlf.token-ecs-metadata-url, dlf.token-ecs-role-name)"
		load = func(ctx context.Context) ([]byte, error) {
			return loadFromECS(ctx, cmp.Or(config.Get("dlf.token-ecs-metadata-url"), ecsMetadataURL), config.Get("dlf.token-ecs-role-name"))
		}
	case loader == "local_file", loader == "" && config.Get("dlf.token-path") != "":
		path, err := config.Require("dlf.token-path", "the file that holds the keys")
		if err != nil {
			return nil, err
		}
		origin, load = "the file of dlf.token-path", func(context.Context) ([]byte, error) { return os.ReadFile(path) }
	case loader != "":
		return nil, errs.Unsupported("dlf.token-loader=%s is not supported; use ecs or local_file", loader)
	default:
		k := accessKeys{ID: config.Get("dlf.access-key-id"), Secret: config.Get("dlf.access-key-secret"), Token: config.Get("dlf.security-token")}
		if k.ID == "" || k.Secret == "" {
			return nil, errs.Invalid("the catalog needs the options dlf.access-key-id and dlf.access-key-secret, or dlf.token-path, or dlf.token-loader")
		}
		return storage.NewCredentialSource(func(context.Context) (storage.Credentials, error) { return k.credentials(time.Time{}), nil }), nil
	}
	return storage.NewCredentialSource(func(ctx context.Context) (storage.Credentials, error) {
		data, err := load(ctx)
		if err != nil {
			return storage.Credentials{}, errs.Storage("cannot load the DLF keys from %s: %s", origin, err.Error())
		}
		var k accessKeys
		var expires time.Time
		if err = json.Unmarshal(data, &k); err == nil && k.Expires != "" {
			expires, err = time.Parse(time.RFC3339, k.Expires)
		}
		if err != nil || k.ID == "" || k.Secret == "" {
			return storage.Credentials{}, errs.Invalid("%s must give JSON with AccessKeyId and AccessKeySecret, "+
				"and may add SecurityToken and an Expiration such as 2026-01-01T00:00:00Z", origin)
		}
		return k.credentials(expires), nil
	}), nil
}

func loadFromECS(ctx context.Context, base, role string) ([]byte, error) {
	// The keys must not pass a proxy.
	direct := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, CheckRedirect: httpClient().CheckRedirect, Timeout: 5 * time.Second}
	get := func(name string) ([]byte, error) {
		r, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(base, "/")+"/"+url.PathEscape(name), nil)
		if err != nil {
			return nil, err
		}
		reply, err := direct.Do(r)
		if err != nil {
			return nil, err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return nil, &refusal{Code: reply.StatusCode}
		}
		return io.ReadAll(io.LimitReader(reply.Body, maxReply))
	}
	if role == "" {
		name, err := get("")
		if err != nil {
			return nil, err
		}
		role = strings.TrimSpace(string(name))
	}
	return get(role)
}
