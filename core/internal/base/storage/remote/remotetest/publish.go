package remotetest

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
)

func testPublish(t *testing.T, p Protocol) {
	for name, c := range map[string]struct {
		faults     []Fault
		taken      bool
		noMetadata bool
		want       error
	}{
		"timeout":                    {faults: []Fault{Stall}},
		"lost reply":                 {faults: []Fault{LoseReply, SlowDown}},
		"lost reply and no metadata": {faults: []Fault{LoseReply}, noMetadata: true},
		"lost reply and a rival's":   {faults: []Fault{LoseReply}, taken: true, want: errs.ErrAlreadyExists},
		"every reply lost":           {faults: slices.Repeat([]Fault{LoseReply}, 9), want: errs.ErrStorage},
	} {
		t.Run(name, func(t *testing.T) {
			s := Start(t, p)
			if s.NoMetadata = c.noMetadata; c.taken {
				s.Objects[Dir+"/snapshot-1"] = Stored{[]byte("same"), "rival"}
			}
			s.FailNext(Writes("snapshot-1"), c.faults...)
			err := s.Open(t, "timeout", "500ms", "max_retries", "4").Publish(t.Context(), s.Table+"/snapshot-1", []byte("same"))
			if wantKind(t, err, c.want); storage.MayHavePublished(err) != errors.Is(c.want, errs.ErrStorage) {
				t.Errorf("%v has the wrong outcome", err)
			}
			s.Locked(func() {
				if len(s.Objects) != 1 || (s.Objects[Dir+"/snapshot-1"].Writer == "rival") != c.taken {
					t.Errorf("the bucket holds %v", s.Objects)
				}
			})
		})
	}
}

func testCancelledPublish(t *testing.T, s *Server) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.Inject = func(r *http.Request) Fault {
		if !Writes("snapshot-1")(r) {
			return None
		}
		cancel()
		return LoseReply
	}
	err := s.Open(t).Publish(ctx, s.Table+"/snapshot-1", nil)
	wantKind(t, errs.Kind(err), errs.ErrStorage)
	if wantKind(t, err, context.Canceled); !storage.MayHavePublished(err) {
		t.Errorf("%v says that nothing was written", err)
	}
}

// testRefusedPublish revokes the credentials after the probe. Only a lost reply before that leaves a doubt.
func testRefusedPublish(t *testing.T, s *Server) {
	for _, first := range []Fault{None, LoseReply} {
		fs, fault := s.Open(t), first
		s.Locked(func() {
			s.Inject = func(r *http.Request) (next Fault) {
				if Writes("snapshot-1")(r) {
					if next, fault = fault, None; next == None {
						s.Token += "x"
					}
				}
				return next
			}
		})
		err := fs.Publish(t.Context(), s.Table+"/snapshot-1", nil)
		if WantError(t, err, errs.ErrStorage, "access is denied"); storage.MayHavePublished(err) != (first == LoseReply) {
			t.Errorf("after the fault %d, %v has the wrong outcome", first, err)
		}
	}
}

func testResend(t *testing.T, s *Server) {
	fs := s.Open(t)
	ctx := storage.BeforeResend(t.Context(), func(context.Context) error { return errs.Conflict("overtaken") })
	s.FailNext(Writes(".tmp"), SlowDown) // the probe is not the caller's request
	must(t, fs.Publish(ctx, s.Table+"/first", nil))
	for _, write := range []func(context.Context, string, []byte) error{fs.Publish, fs.Replace} {
		s.FailNext(Writes("file"), SlowDown)
		WantError(t, write(ctx, s.Table+"/file", nil), errs.ErrStorage, "must not be sent again: overtaken")
	}
	if found, err := fs.Exists(ctx, s.Table+"/file"); found || err != nil {
		t.Errorf("got %t, %v", found, err)
	}
}

func testNoConditions(t *testing.T, s *Server) {
	s.Objects[Dir+"/old"] = Stored{Data: []byte("old")}
	for _, conditional := range []string{"ignores", "rejects"} {
		s.Locked(func() { s.Conditional = conditional })
		fs, ctx := s.Open(t), t.Context()
		for _, err := range []error{
			storage.WriteFile(ctx, fs, s.Table+"/new", nil), fs.Publish(ctx, s.Table+"/old", nil),
			fs.Replace(ctx, s.Table+"/old", nil), fs.Remove(ctx, s.Table+"/old"),
			storage.RemoveAll(ctx, fs, []string{s.Table + "/old", s.Table + "/new"}),
		} {
			WantError(t, err, errs.ErrUnsupported, conditional+" "+s.Service.Condition)
		}
		data, err := fs.ReadFile(ctx, s.Table+"/old")
		if entries, _ := fs.List(ctx, s.Table); err != nil || string(data) != "old" || len(entries) != 1 {
			t.Errorf("got %q among %v, %v", data, entries, err)
		}
	}
}

func testSerialized(t *testing.T, s *Server) {
	access, ctx := s.Access(), t.Context()
	access.Serialized, s.Conditional = true, "ignores"
	fs := s.OpenWith(t, access)
	must(t, storage.WriteFile(ctx, fs, s.Table+"/file", nil))
	must(t, fs.Replace(ctx, s.Table+"/file", nil))
	must(t, fs.Remove(ctx, s.Table+"/file"))
	if requests := s.Requests.Load(); requests != 3 {
		t.Errorf("three writes took %d requests", requests)
	}
	wantKind(t, fs.Publish(ctx, s.Table+"/file", nil), errs.ErrUnsupported)
}
