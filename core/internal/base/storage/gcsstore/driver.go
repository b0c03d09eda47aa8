// Package gcsstore is the storage.FS of Google Cloud Storage.
//
// It speaks the JSON API itself, since Google's client would more than double the library.
package gcsstore

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

// Service opens gs:// locations.
var Service = remote.Service{
	Name: "Google Cloud Storage", Schemes: []string{"gs"}, Form: "gs://bucket/path",
	Connect: connect, Condition: "preconditions (ifGenerationMatch)", PartsInTurn: true,
	Vocabulary: remote.Vocabulary{
		Prefixes: []string{"hadoop.", "fs.", "gs.", "gcs.", "google_", "google.cloud."},
		Options: []remote.Option{
			{Names: "auth_type", Identity: true},
			{
				Names:    "service_account_path auth.service.account.json.keyfile credential-path service_account application_credentials",
				Identity: true,
			},
			{Names: "service_account_key credentials-json", Identity: true, Secret: true},
			{Names: "access_token oauth2.token token", Identity: true, Secret: true},
			{Names: "skip_signature anonymous allow-anonymous", Identity: true},
			{Names: "endpoint_url endpoint storage.root.url"},
			{Names: "allow_http"},
			// Other clients need these.
			{Names: "project_id"},
			{Names: "access-token.expiration"},
		},
	},
}

const scope = "https://www.googleapis.com/auth/devstorage.read_write"

type driver struct {
	client   *remote.Client
	endpoint string
	bearer   *remote.Bearer // nil for anonymous access
}

// identity is who sends the requests. With only a defaultFile, or nothing, that is Google's standard chain.
type identity struct{ token, key, keyFile, defaultFile string }

func connect(_ context.Context, _ remote.Object, o *remote.Options) (remote.Driver, error) {
	d := &driver{endpoint: cmp.Or(o.Endpoint("endpoint_url"), "https://storage.googleapis.com")}
	d.client = remote.SharedClient(d.endpoint, o)
	who := identity{o.Text("access_token"), o.Text("service_account_key"), o.Text("service_account_path"), os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")}
	anonymous := o.Flag("skip_signature", false)
	switch strings.ToUpper(o.Text("auth_type")) {
	case "", "APPLICATION_DEFAULT", "COMPUTE_ENGINE", "SERVICE_ACCOUNT_JSON_KEYFILE":
	case "UNAUTHENTICATED":
		anonymous = true
	default:
		return nil, errs.Unsupported("of Google's auth.type, only APPLICATION_DEFAULT, COMPUTE_ENGINE, " +
			"SERVICE_ACCOUNT_JSON_KEYFILE and UNAUTHENTICATED are supported; or give an access_token")
	}
	if !anonymous {
		d.bearer = d.client.Bearer(o, who, who.fetch)
	}
	return d, o.Err
}

func (who identity) fetch(ctx context.Context) (*oauth2.Token, error) {
	if who.token != "" {
		return &oauth2.Token{AccessToken: who.token}, nil
	}
	found, err := who.credentials(ctx)
	if err != nil {
		return nil, err
	}
	return found.TokenSource.Token()
}

func (who identity) credentials(ctx context.Context) (_ *google.Credentials, err error) {
	key := []byte(who.key)
	switch {
	case who.key != "":
	case strings.Contains(who.keyFile, "{"): // a file's error would quote it
		return nil, errs.Invalid("service_account_path takes a file's name; give the key itself as service_account_key")
	case who.keyFile != "":
		if key, err = os.ReadFile(who.keyFile); err != nil {
			return nil, err
		}
	default:
		return google.FindDefaultCredentials(ctx, scope)
	}
	// Other types can name a program to run, and options may come from a catalog.
	return google.CredentialsFromJSONWithType(ctx, key, google.ServiceAccount, scope)
}

func (d *driver) Endpoint() string { return d.endpoint }

func (d *driver) Authorize(ctx context.Context) ([]string, error) {
	secrets, err := d.bearer.Authorize(ctx)
	if err != nil {
		err = fmt.Errorf("there are no usable Google credentials; give service_account_path or access_token in the "+
			"storage options, set GOOGLE_APPLICATION_CREDENTIALS, or give skip_signature for a public bucket (%w)", err)
	}
	return secrets, err
}

// refusal reads an error, which is JSON except in the reply to a download. Missing is what a 404 means for the request.
func refusal(missing remote.Cause) func(*http.Response, []byte) error {
	return func(reply *http.Response, body []byte) error {
		var parsed struct{ Error struct{ Message string } }
		if json.Unmarshal(body, &parsed) != nil && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/") && !strings.Contains(string(body), "</") {
			parsed.Error.Message = string(body)
		}
		f := remote.Refusal(reply.StatusCode, http.StatusText(reply.StatusCode), parsed.Error.Message)
		if f.Status == http.StatusNotFound {
			if f.Cause = missing; strings.HasPrefix(parsed.Error.Message, "The specified bucket does not exist") {
				f.Cause = remote.NoBucket
			}
		}
		return f
	}
}
