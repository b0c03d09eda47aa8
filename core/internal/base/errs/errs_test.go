package errs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestKindIsTheOutermost(t *testing.T) {
	inner := NotFound("no file: %w", io.EOF)
	outer := fmt.Errorf("scan: %w", Corrupt("/t/list", "it names a manifest: %w", inner))
	if !errors.Is(Kind(outer), ErrCorrupt) || !errors.Is(outer, ErrNotFound) || !errors.Is(outer, io.EOF) {
		t.Errorf("the kind of %v is %v", outer, Kind(outer))
	}
	if got, want := outer.Error(), "scan: /t/list is damaged: it names a manifest: no file: EOF"; got != want {
		t.Errorf("got %q", got)
	}
	if Kind(io.EOF) != nil || Kind(nil) != nil {
		t.Error("a plain error has a kind")
	}
}

func TestEachConstructorHasItsKind(t *testing.T) {
	for kind, err := range map[error]error{
		ErrNotFound: NotFound("x"), ErrAlreadyExists: AlreadyExists("x"), ErrInvalidInput: Invalid("x"),
		ErrUnsupported: Unsupported("x"), ErrConflict: Conflict("x"), ErrStorage: Storage("x"),
	} {
		if !errors.Is(Kind(err), kind) || err.Error() != "x" {
			t.Errorf("%v: got %v of kind %v", kind, err, Kind(err))
		}
	}
}

func TestNearest(t *testing.T) {
	columns := []string{"id", "tenant", "tenant_id", "größe"}
	for typed, want := range map[string]string{
		"tenat": "tenant", "TENANT_ID": "tenant_id", "grösse": "größe", "xy": "", "": "", "quantity": "",
		strings.Repeat("t", 1000): "",
	} {
		if got := Nearest(typed, columns); got != want {
			t.Errorf("%.20q: got %q, want %q", typed, got, want)
		}
	}
}

func TestUnknownColumnShortensALongList(t *testing.T) {
	err := UnknownColumn("quantity", slices.Repeat([]string{"id"}, 25))
	if !errors.Is(err, ErrInvalidInput) || !strings.HasSuffix(err.Error(), "id and 5 more") {
		t.Errorf("got %v", err)
	}
}
