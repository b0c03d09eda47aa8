// Package azurestore is the storage.FS of Azure Blob Storage and Data Lake Storage Gen2.
//
// It speaks the Blob API whatever the scheme, which accounts with a hierarchical namespace answer too.
package azurestore

import (
	"cmp"
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"paimonidx/core/internal/base/storage/remote"
)

// Service opens abfs://, abfss://, wasb:// and wasbs:// locations.
var Service = remote.Service{
	Name: "Azure", Schemes: []string{"abfs", "abfss", "wasb", "wasbs"},
	Form: "abfss://container@account.dfs.core.windows.net/path", Authority: `[\w$-]+@[\w.-]+`, Server: blobHost,
	Connect: connect, Condition: "conditional puts (If-None-Match)",
	Vocabulary: remote.Vocabulary{
		Prefixes: []string{"hadoop.", "fs.", "azure.", "azure_", "wasb.", "storage_"},
		Scope:    scope,
		Options: []remote.Option{
			{Names: "account_key access_key", Identity: true, Secret: true},
			{Names: "sas_token sas_key sas sas.fixed.token", Identity: true, Secret: true},
			{Names: "auth_type account.auth.type", Identity: true},
			{Names: "token_provider account.oauth.provider.type", Identity: true},
			{Names: "client_id account.oauth2.client.id", Identity: true},
			{Names: "client_secret account.oauth2.client.secret", Identity: true, Secret: true},
			{Names: "tenant_id account.oauth2.msi.tenant", Identity: true},
			{Names: "federated_token_file account.oauth2.token.file", Identity: true},
			{Names: "oauth_endpoint account.oauth2.client.endpoint", Identity: true},
			{Names: "authority_host account.oauth2.msi.authority", Identity: true},
			{Names: "msi_endpoint account.oauth2.msi.endpoint", Identity: true},
			{Names: "skip_signature anonymous", Identity: true},
			{Names: "account_name"},
			{Names: "endpoint_url endpoint"},
			{Names: "allow_http"},
		},
	},
}

// apiVersion is the first whose listings carry every character of a name.
const apiVersion = "2021-02-12"

func container(authority string) string {
	name, _, _ := strings.Cut(authority, "@")
	return name
}

func blobHost(authority string) string {
	_, host, _ := strings.Cut(authority, "@")
	return strings.Replace(strings.ToLower(host), ".dfs.", ".blob.", 1)
}

var (
	accountSuffix   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+)\.([^.]+\.(?:dfs|blob)\..+)$`) })
	containerSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+\.sas(?:\.fixed\.token)?)\.([^.]+)$`) })
)

// scope handles Hadoop's <option>.<account's host>, and <SAS option>.<container>.<account's host>.
func scope(root remote.Object, key string) string {
	found := accountSuffix().FindStringSubmatch(key)
	if found == nil {
		return key
	} else if blobHost("@"+found[2]) != blobHost(root.Bucket) {
		return ""
	}
	sas := containerSuffix().FindStringSubmatch(found[1])
	if sas == nil {
		return found[1]
	} else if sas[2] != container(root.Bucket) {
		return ""
	}
	return sas[1]
}

type driver struct {
	client   *remote.Client
	endpoint string
	signIn
}

func connect(_ context.Context, root remote.Object, o *remote.Options) (remote.Driver, error) {
	host := blobHost(root.Bucket)
	account, _, _ := strings.Cut(host, ".")
	d := &driver{endpoint: cmp.Or(strings.Replace(o.Endpoint("endpoint_url"), ".dfs.core.", ".blob.core.", 1), "https://"+host)}
	d.client = remote.SharedClient(d.endpoint, o)
	var err error
	d.signIn, err = readSignIn(cmp.Or(o.Text("account_name"), account), o, d.client)
	return d, cmp.Or(err, o.Err)
}

func (d *driver) Endpoint() string { return d.endpoint }

// call is a request about a blob, or about its container if it has no key.
type call struct {
	method string
	remote.Object
	query  url.Values
	header []string
	body   []byte
	read   func(*http.Response) error
}

func (d *driver) send(ctx context.Context, c call) error {
	address := d.endpoint + "/" + container(c.Bucket)
	if c.Key != "" {
		address += "/" + strings.ReplaceAll(remote.Escape(c.Key), "%2F", "/")
	}
	now := d.client.Now()
	header := append([]string{"X-Ms-Version", apiVersion, "X-Ms-Date", now.UTC().Format(http.TimeFormat)}, c.header...)
	request, err := remote.NewRequest(ctx, c.method, address, c.query, c.body, header...)
	if err != nil {
		return err
	}
	d.sign(request)
	return d.client.SendAs(d.bearer, request, c.read, func(reply *http.Response, body []byte) error { return d.refusal(reply, body, now) })
}

func (d *driver) refusal(reply *http.Response, body []byte, signed time.Time) error {
	var parsed struct{ Code, Message string }
	_ = xml.Unmarshal(body, &parsed)
	code := cmp.Or(reply.Header.Get("X-Ms-Error-Code"), parsed.Code)
	message, _, _ := strings.Cut(parsed.Message, "\nRequestId:")
	f := remote.Refusal(reply.StatusCode, code, message)
	switch code {
	case "ContainerNotFound":
		f.Cause = remote.NoBucket
	case "BlobNotFound":
		f.Cause = remote.Missing
	case "BlobAlreadyExists":
		f.Cause = remote.Exists
	case "ResourceNotFound": // what a stranger is told of a private container
		f.Cause = remote.Denied
	case "AuthenticationFailed":
		// Azure allows 15 minutes, and has no code of its own for a clock beyond that.
		f.Cause = remote.StaleCredentials
		if server, err := http.ParseTime(reply.Header.Get("Date")); err == nil && server.Sub(signed).Abs() > 14*time.Minute {
			d.client.CorrectClock(f, server)
		}
	}
	if f.Cause == remote.Exists && code != "BlobAlreadyExists" && code != "ConditionNotMet" {
		f.Cause = remote.Other // a lease, say, which also gets 412
	}
	if f.Status == http.StatusConflict && strings.HasPrefix(code, "Directory") && strings.HasSuffix(code, "NotEmpty") {
		return nil // as on any object store, a directory lasts while it has files
	}
	return f
}
