package rest

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

// The signatures are those of Paimon's own signers.
func TestSignatures(t *testing.T) {
	r := request{method: http.MethodGet, path: "/v1/config", query: url.Values{"warehouse": {"wh"}}}
	k, now := accessKeys{ID: "ak", Secret: "sk", Token: "st"}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	first, second := http.Header{}, http.Header{}
	signDefault(first, r, k, now, "cn-hangzhou")
	signOpenAPI(second, r, k, now, "n1")
	if got := first.Get("Authorization"); !strings.HasSuffix(got, "=ad8bb1afc4af450e7d62150681a4986e3873ebfe44b6de34608f2a6ab9835e98") {
		t.Errorf("default: %s", got)
	}
	if got := second.Get("Authorization"); got != "acs ak:fee232MrDlTLPQ8+mSWV9nCl8Nw=" {
		t.Errorf("openapi: %s", got)
	}
}
