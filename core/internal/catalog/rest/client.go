package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/events"
	"paimonidx/core/internal/catalog"
)

const (
	maxTries     = 4
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
	maxReply     = 64 << 20
	pageSize     = 100
)

// httpClient follows no redirect, which could carry a credential to another host.
var httpClient = sync.OnceValue(func() *http.Client {
	const connectTimeout = 5 * time.Second
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSHandshakeTimeout: connectTimeout, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
})

// client sends requests to one server.
type client struct {
	uri     string // without a closing slash
	headers map[string]string
	signer  signer
	timeout time.Duration
}

func newClient(config catalog.Config) (*client, error) {
	uri, err := config.Require("uri", "the address of the REST server")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(uri, "://") {
		uri = "http://" + uri
	}
	if u, err := url.Parse(uri); err != nil || u.Host == "" || strings.ContainsAny(uri, "@?#") || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errs.Invalid("the catalog option uri must be an http:// or https:// address, without credentials or a query")
	}
	c := &client{uri: strings.TrimRight(uri, "/"), headers: config.Under("header.")}
	if c.timeout, err = config.Timeout(); err != nil {
		return nil, err
	}
	c.signer, err = newSigner(config, c.uri)
	return c, err
}

// request is one call of the protocol.
type request struct {
	doing  string // for messages, as in "cannot list the databases"
	method string
	path   string // from /v1 on, encoded
	query  url.Values
	body   any
	// changes means that the request must not be repeated once the server may have acted on it.
	changes bool
}

// formEncoded is Java's URLEncoder, with which the server decodes segments and checks signatures.
func formEncoded(text string) string {
	return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(text))
}

// refusal is a reply that is no success.
type refusal struct {
	Code     int    `json:"code"`
	Message  string `json:"message"`
	Resource string `json:"resourceType"`
	pause    time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("status %d: %s", r.Code, r.Message), ": ")
}

// refused reports whether the server answered with a code about one of these kinds of resource, or about any.
func refused(err error, code int, resources ...string) bool {
	r, ok := errors.AsType[*refusal](err)
	if !ok || r.Code != code {
		return false
	}
	for _, resource := range resources {
		if strings.EqualFold(resource, r.Resource) {
			return true
		}
	}
	return len(resources) == 0
}

// do sends a request, again where that is safe and may help, and decodes the reply into out unless that is nil.
func (c *client) do(ctx context.Context, r request, out any) error {
	pause := firstPause
	for try := 1; ; try++ {
		sent, err := c.try(ctx, r, out)
		if err == nil || errs.Kind(err) != nil {
			return err
		}
		reply, answered := errors.AsType[*refusal](err)
		doubt := r.changes && (!answered && sent || answered && (reply.Code >= 500 && reply.Code != http.StatusNotImplemented || reply.Code == http.StatusRequestTimeout))
		timeout, _ := errors.AsType[net.Error](err)
		passing := !answered && (timeout == nil || !timeout.Timeout()) ||
			answered && (reply.Code == http.StatusTooManyRequests || reply.Code >= http.StatusBadGateway && reply.Code <= http.StatusGatewayTimeout)
		switch {
		case doubt:
			return errs.WithOutcome(errs.Unknown, c.explain(r, err))
		case ctx.Err() != nil:
			return ctx.Err()
		case !passing || try == maxTries:
			return c.explain(r, err)
		case answered:
			pause = max(pause, reply.pause)
		}
		events.Log().Log(ctx, slog.LevelInfo, "asking the REST catalog again", "to", r.doing, "cause", err)
		if err := sleep(ctx, min(pause, longestPause)); err != nil {
			return err
		}
		pause *= 2
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// try makes one exchange. Sent is false only if the server cannot have seen the request.
func (c *client) try(ctx context.Context, r request, out any) (sent bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return false, errs.Invalid("cannot %s: %w", r.doing, err)
		}
	}
	target := c.uri + r.path
	if len(r.query) > 0 {
		target += "?" + joinQuery(r.query, formEncoded)
	}
	sending, err := http.NewRequestWithContext(traced, r.method, target, bytes.NewReader(body))
	if err != nil {
		return false, errs.Invalid("cannot %s: %w", r.doing, err)
	}
	for name, value := range c.headers {
		sending.Header.Set(name, value)
	}
	if body != nil {
		sending.Header.Set("Content-Type", "application/json")
	}
	secrets, err := c.signer.sign(ctx, sending.Header, r, body)
	if err != nil {
		return false, err
	}
	reply, err := httpClient().Do(sending)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return connected.Load(), failure.Err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	switch {
	case reply.StatusCode/100 != 2:
		return true, c.refusalOf(reply, data, secrets)
	case err != nil || out == nil:
		return true, err
	case json.Unmarshal(data, out) != nil: // its error may quote the reply, which may hold a token
		return true, c.garbled(r)
	}
	return true, nil
}

// garbled is the error for a success that is not what the protocol prescribes.
func (c *client) garbled(r request) error {
	err := errs.Storage("cannot %s: the reply of %s is not a Paimon REST catalog's; check the option uri", r.doing, c.uri)
	if r.changes {
		return errs.WithOutcome(errs.Unknown, err)
	}
	return err
}

func (c *client) refusalOf(reply *http.Response, data []byte, secrets []string) *refusal {
	const longestMessage, shortestSecret = 500, 4
	r := new(refusal)
	_ = json.Unmarshal(data, r) // a proxy's page has no more to say than its status
	// As in Java, the body's code counts, unless that would make a failure of the server look harmless.
	if r.Code < 400 || reply.StatusCode > http.StatusNotImplemented {
		r.Code = reply.StatusCode
	}
	for _, value := range c.headers {
		secrets = append(secrets, value)
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			r.Message = strings.ReplaceAll(r.Message, secret, "***")
		}
	}
	r.Message, _, _ = strings.Cut(r.Message, "\n\tat ") // a stack trace
	r.Message = strings.ToValidUTF8(r.Message[:min(len(r.Message), longestMessage)], "")
	seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
	r.pause = time.Duration(seconds) * time.Second
	return r
}

// explain gives a failure its kind and remedy.
func (c *client) explain(r request, err error) error {
	reply, answered := errors.AsType[*refusal](err)
	if !answered {
		// Flattened, so that our own deadline is not taken for the caller's cancellation.
		return errs.Storage("cannot %s: the REST catalog at %s does not answer (%s); check the option uri, and that the server runs",
			r.doing, c.uri, err.Error())
	}
	switch code := reply.Code; {
	case code == http.StatusUnauthorized:
		return errs.Storage("cannot %s: the REST catalog at %s does not accept the credentials (%w); check %s", r.doing, c.uri, err, c.signer.options())
	case code == http.StatusForbidden:
		return errs.Storage("cannot %s: the REST catalog denies access (%w); ask its administrator for the permission", r.doing, err)
	case code == http.StatusBadRequest:
		return errs.Invalid("cannot %s: the REST catalog refuses it (%w)", r.doing, err)
	case code == http.StatusNotFound:
		return errs.NotFound("cannot %s: the REST catalog at %s does not know it (%w)", r.doing, c.uri, err)
	case code == http.StatusConflict:
		return errs.AlreadyExists("cannot %s: it already exists (%w)", r.doing, err)
	case code == http.StatusNotImplemented:
		return errs.Unsupported("cannot %s: the REST catalog does not support that (%w)", r.doing, err)
	case code/100 == 3:
		return errs.Storage("cannot %s: %s redirects the request (%w), and credentials follow no redirect; "+
			"set the option uri to the catalog's own address", r.doing, c.uri, err)
	}
	return errs.Storage("cannot %s: the REST catalog at %s failed (%w)", r.doing, c.uri, err)
}

// list returns the names under key on all pages.
func (c *client) list(ctx context.Context, doing, path, key string) ([]string, error) {
	r := request{doing: doing, method: http.MethodGet, path: path, query: url.Values{"maxResults": {strconv.Itoa(pageSize)}}}
	var all []string
	for seen := map[string]bool{}; ; {
		var page map[string]json.RawMessage
		if err := c.do(ctx, r, &page); err != nil {
			return nil, err
		}
		var names []string
		var token string
		member := func(key string, out any) error {
			if page[key] == nil {
				return nil
			}
			return json.Unmarshal(page[key], out)
		}
		if cmp.Or(member(key, &names), member("nextPageToken", &token)) != nil || len(names) > 0 && seen[token] {
			return nil, c.garbled(r)
		}
		if all = append(all, names...); token == "" || len(names) == 0 {
			return all, nil
		}
		seen[token] = true
		r.query.Set("pageToken", token)
	}
}
