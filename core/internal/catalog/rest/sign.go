package rest

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/catalog"
)

// signer proves to the server who sends a request.
type signer interface {
	// sign adds its headers, and returns the secrets that no message may repeat.
	sign(ctx context.Context, h http.Header, r request, body []byte) (secrets []string, err error)
	// options names those to check if the server refuses the proof.
	options() string
}

func newSigner(config catalog.Config, uri string) (signer, error) {
	provider, err := config.Require("token.provider", "bear for a bearer token, or dlf")
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(provider) {
	case "bear":
		token, err := config.Require("token", "the bearer token")
		return bearer(token), err
	case "dlf":
		return newDLF(config, uri)
	}
	return nil, errs.Invalid("the catalog option token.provider must be bear, as Paimon spells it, or dlf")
}

type bearer string

func (b bearer) sign(_ context.Context, h http.Header, _ request, _ []byte) ([]string, error) {
	h.Set("Authorization", "Bearer "+string(b))
	return []string{string(b)}, nil
}

func (bearer) options() string { return "the option token" }

// dlf signs for Alibaba Cloud's Data Lake Formation.
type dlf struct {
	keys    *storage.CredentialSource
	region  string
	openAPI bool
}

func newDLF(config catalog.Config, uri string) (signer, error) {
	keys, err := dlfKeys(config)
	if err != nil {
		return nil, err
	}
	d := &dlf{keys: keys}
	switch algorithm := config.Get("dlf.signing-algorithm"); {
	case algorithm == "openapi", algorithm == "" && strings.Contains(strings.ToLower(uri), "dlfnext"):
		d.openAPI = true
		return d, nil
	case algorithm != "" && algorithm != "default":
		return nil, errs.Unsupported("dlf.signing-algorithm=%s is not supported; use default or openapi", algorithm)
	}
	inURI := regexp.MustCompile(`(?:pre-)?([a-z]+-[a-z]+(?:-\d+)?)`).FindStringSubmatch(uri)
	if d.region = config.Get("dlf.region"); d.region == "" && inURI != nil {
		d.region = inURI[1]
	}
	if d.region == "" {
		return nil, errs.Invalid("the catalog needs the option dlf.region, such as cn-hangzhou, since its uri names none")
	}
	return d, nil
}

func (*dlf) options() string {
	return "the dlf.* keys, dlf.region, dlf.signing-algorithm and this machine's clock"
}

func (d *dlf) sign(ctx context.Context, h http.Header, r request, body []byte) ([]string, error) {
	held, err := d.keys.Get(ctx)
	if err != nil {
		return nil, err
	}
	k := keysIn(held)
	if len(body) > 0 {
		sum := md5.Sum(body)
		h.Set("Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
	}
	if now := time.Now().UTC(); d.openAPI {
		signOpenAPI(h, r, k, now, uuid.NewString())
	} else {
		signDefault(h, r, k, now, d.region)
	}
	return []string{h.Get("Authorization"), k.Secret, k.Token}, nil
}

func signDefault(h http.Header, r request, k accessKeys, now time.Time, region string) {
	const algorithm, payload = "DLF4-HMAC-SHA256", "UNSIGNED-PAYLOAD"
	moment := now.Format("20060102T150405Z")
	h.Set("x-dlf-date", moment)
	h.Set("x-dlf-version", "v1")
	h.Set("x-dlf-content-sha256", payload)
	if k.Token != "" {
		h.Set("x-dlf-security-token", k.Token)
	}
	signed := headerLines(h, "content-md5", "content-type", "x-dlf-content-sha256", "x-dlf-date", "x-dlf-security-token", "x-dlf-version")
	digest := sha256.Sum256([]byte(r.method + "\n" + r.path + "\n" + joinQuery(r.query, formEncoded) + "\n" + signed + payload))
	parts := []string{moment[:8], region, "DlfNext", "aliyun_v4_request"}
	key, scope := []byte("aliyun_v4"+k.Secret), strings.Join(parts, "/")
	for _, part := range parts {
		key = mac(sha256.New, key, part)
	}
	signature := mac(sha256.New, key, algorithm, moment, scope, hex.EncodeToString(digest[:]))
	h.Set("Authorization", algorithm+" Credential="+k.ID+"/"+scope+",Signature="+hex.EncodeToString(signature))
}

func signOpenAPI(h http.Header, r request, k accessKeys, now time.Time, nonce string) {
	h.Set("Date", now.Format(http.TimeFormat))
	h.Set("Accept", "application/json")
	h.Set("x-acs-signature-method", "HMAC-SHA1")
	h.Set("x-acs-signature-nonce", nonce)
	h.Set("x-acs-signature-version", "1.0")
	h.Set("x-acs-version", "2026-01-18")
	if k.Token != "" {
		h.Set("x-acs-security-token", k.Token)
	}
	var names []string
	for name := range h {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-acs-") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	decoded, _ := url.QueryUnescape(r.path)
	resource := cmp.Or(decoded, r.path)
	if len(r.query) > 0 {
		resource += "?" + joinQuery(r.query, func(text string) string { return text })
	}
	signature := mac(sha1.New, []byte(k.Secret),
		r.method, h.Get("Accept"), h.Get("Content-MD5"), h.Get("Content-Type"), h.Get("Date"), headerLines(h, names...)+resource)
	h.Set("Authorization", "acs "+k.ID+":"+base64.StdEncoding.EncodeToString(signature))
}

// headerLines returns a line of name:value for each of these headers that is set.
func headerLines(h http.Header, names ...string) string {
	var lines strings.Builder
	for _, name := range names {
		if value := h.Get(name); value != "" {
			lines.WriteString(name + ":" + strings.TrimSpace(value) + "\n")
		}
	}
	return lines.String()
}

func joinQuery(query url.Values, encode func(string) string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(query)) {
		pairs = append(pairs, key+"="+encode(query.Get(key)))
	}
	return strings.Join(pairs, "&")
}

func mac(algorithm func() hash.Hash, key []byte, lines ...string) []byte {
	m := hmac.New(algorithm, key)
	m.Write([]byte(strings.Join(lines, "\n")))
	return m.Sum(nil)
}
