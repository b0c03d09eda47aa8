package azurestore

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

// signIn is how requests prove who sends them: by at most one of key, sas and bearer.
type signIn struct {
	account   string
	key       []byte
	sas       url.Values
	bearer    *remote.Bearer
	anonymous bool
	secrets   []string
}

// readSignIn takes the first of a key, a signature and an OAuth identity that the options
// give, or else that the environment does. Hadoop's auth.type, if given, picks among them.
func readSignIn(account string, o *remote.Options, client *remote.Client) (signIn, error) {
	s := signIn{account: account, anonymous: o.Flag("skip_signature", false)}
	who, err := readPrincipal(o)
	key, sas := o.Text("account_key"), o.Text("sas_token")
	if key+sas+o.Text("client_id") == "" && !who.managed {
		key, sas = cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"), os.Getenv("AZURE_STORAGE_KEY")), os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	}
	kind := strings.ToLower(o.Text("auth_type"))
	if !slices.Contains([]string{"", "sharedkey", "sas", "oauth"}, kind) {
		err = errs.Unsupported("of Azure's auth.type, only SharedKey, SAS and OAuth are supported")
	}
	var problem error
	switch {
	case s.anonymous || err != nil:
	case key != "" && cmp.Or(kind, "sharedkey") == "sharedkey":
		s.key, problem = base64.StdEncoding.DecodeString(key)
		o.Require(problem == nil, "account_key", "the account's key, in base64")
		s.secrets = []string{key}
	case sas != "" && cmp.Or(kind, "sas") == "sas":
		// A "+" in the signature is base64's, whether or not it was escaped.
		s.sas, problem = url.ParseQuery(strings.ReplaceAll(strings.TrimPrefix(sas, "?"), "+", "%2B"))
		o.Require(problem == nil && s.sas.Has("sig"), "sas_token", "a shared access signature, such as sv=…&sig=…")
		s.secrets = []string{s.sas.Get("sig"), remote.Escape(s.sas.Get("sig"))}
	case (who.managed || who.secret+who.assertionFile != "") && cmp.Or(kind, "oauth") == "oauth":
		o.Require(who.managed || who.client != "", "client_id", "given with a client secret or a federated token")
		o.Require(who.endpoint != "", "tenant_id", "given with a client secret or a federated token, unless oauth_endpoint is")
		s.bearer = client.Bearer(o, who, who.fetch, who.secret)
	}
	return s, err
}

func (s *signIn) Authorize(ctx context.Context) ([]string, error) {
	if s.bearer != nil {
		secrets, err := s.bearer.Authorize(ctx)
		if err != nil {
			err = fmt.Errorf("the sign-in to Azure failed; check the client's id, its secret and the tenant (%w)", err)
		}
		return secrets, err
	}
	if s.key == nil && s.sas == nil && !s.anonymous {
		return nil, fmt.Errorf("there are no usable Azure credentials for the account %s; give account_key, sas_token, "+
			"or client_id, client_secret and tenant_id in the storage options, or skip_signature for a public container", s.account)
	}
	return s.secrets, nil
}

// sign adds the shared access signature, or the signature of the Shared Key scheme.
func (s *signIn) sign(r *http.Request) {
	if s.sas != nil {
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+s.sas.Encode(), "&")
	}
	if s.key == nil {
		return
	}
	length := ""
	if r.ContentLength > 0 {
		length = strconv.FormatInt(r.ContentLength, 10)
	}
	// The empty lines are standard headers that we never send.
	lines := []string{r.Method, "", "", length, "", r.Header.Get("Content-Type"), "", "", "", r.Header.Get("If-None-Match"), "", r.Header.Get("Range")}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+r.Header[name][0])
		}
	}
	lines = append(lines, "/"+s.account+r.URL.EscapedPath())
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte(strings.Join(lines, "\n")))
	r.Header.Set("Authorization", "SharedKey "+s.account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

// principal is an identity of Microsoft Entra: an application with a secret, a workload, or a managed identity.
type principal struct {
	endpoint, client      string // where tokens come from, and whose they are
	secret, assertionFile string
	managed               bool
}

const audience = "https://storage.azure.com/"

func readPrincipal(o *remote.Options) (principal, error) {
	who := principal{client: o.Text("client_id"), secret: o.Text("client_secret"), assertionFile: o.Text("federated_token_file")}
	provider := o.Text("token_provider")
	switch provider[strings.LastIndexByte(provider, '.')+1:] {
	case "", "ClientCredsTokenProvider", "WorkloadIdentityTokenProvider":
	case "MsiTokenProvider": // only by name, for it asks the machine's metadata service
		who.managed, who.endpoint = true, cmp.Or(o.Endpoint("msi_endpoint"), "http://169.254.169.254/metadata/identity/oauth2/token")
		return who, nil
	default:
		return who, errs.Unsupported("of Azure's oauth.provider.type, only ClientCredsTokenProvider, " +
			"WorkloadIdentityTokenProvider and MsiTokenProvider are supported")
	}
	if who.client = cmp.Or(who.client, os.Getenv("AZURE_CLIENT_ID")); who.secret+who.assertionFile == "" {
		who.secret, who.assertionFile = os.Getenv("AZURE_CLIENT_SECRET"), os.Getenv("AZURE_FEDERATED_TOKEN_FILE")
	}
	tenant := cmp.Or(o.Text("tenant_id"), os.Getenv("AZURE_TENANT_ID"))
	if who.endpoint = o.Endpoint("oauth_endpoint"); who.endpoint == "" && tenant != "" {
		host := cmp.Or(o.Endpoint("authority_host"), strings.TrimRight(os.Getenv("AZURE_AUTHORITY_HOST"), "/"), "https://login.microsoftonline.com")
		who.endpoint = host + "/" + remote.Escape(tenant) + "/oauth2/v2.0/token"
	}
	return who, nil
}

func (who principal) fetch(ctx context.Context) (*oauth2.Token, error) {
	if who.managed {
		return who.fetchManaged(ctx)
	}
	config := clientcredentials.Config{
		ClientID: who.client, ClientSecret: who.secret, TokenURL: who.endpoint, AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{"resource": {audience}},
	}
	if strings.Contains(who.endpoint, "/v2.0/") {
		config.EndpointParams = url.Values{"scope": {audience + ".default"}}
	}
	if who.secret == "" {
		assertion, err := os.ReadFile(who.assertionFile) // each time, since it is rotated
		if err != nil {
			return nil, err
		}
		config.EndpointParams.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		config.EndpointParams.Set("client_assertion", strings.TrimSpace(string(assertion)))
	}
	return config.Token(ctx)
}

func (who principal) fetchManaged(ctx context.Context) (*oauth2.Token, error) {
	query := url.Values{"api-version": {"2018-02-01"}, "resource": {audience}}
	if who.client != "" {
		query.Set("client_id", who.client)
	}
	request, err := remote.NewRequest(ctx, http.MethodGet, who.endpoint, query, nil, "Metadata", "true")
	if err != nil {
		return nil, err
	}
	// The service is the machine's own, so no proxy applies.
	reply, err := remote.NoRedirects(&http.Transport{DisableKeepAlives: true}).Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	var token struct {
		Value   string `json:"access_token"`
		Seconds int64  `json:"expires_in,string"`
		Problem string `json:"error_description"`
	}
	if json.NewDecoder(reply.Body).Decode(&token) != nil || token.Value == "" {
		return nil, errors.New("the managed identity has no token: " + cmp.Or(token.Problem, reply.Status))
	}
	return &oauth2.Token{AccessToken: token.Value, Expiry: time.Now().Add(time.Duration(token.Seconds) * time.Second)}, nil
}
