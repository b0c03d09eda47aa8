//go:build emulators

package locate

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/storagetest"
)

// TestEmulator is run by tests/stores, which starts the server and names an empty place on it.
func TestEmulator(t *testing.T) {
	var place struct {
		Location string
		Options  map[string]string
	}
	storagetest.Must(t, json.Unmarshal([]byte(os.Getenv("PAIMONIDX_TEST_STORE")), &place))
	fs, root, err := Resolve(t.Context(), place.Location, place.Options)
	storagetest.Must(t, err)
	if storage.Scheme(root) == "wasb" { // Azurite answers 500 to the listing of a name that XML cannot carry
		storagetest.RunWithName(t, fs, root, "dé")
	} else {
		storagetest.Run(t, fs, root)
	}

	t.Run("parts", func(t *testing.T) {
		data := storagetest.Noise(25 << 20)
		storagetest.Must(t, storage.WriteFile(t.Context(), fs, root+"/parts/file", data))
		if got, err := storagetest.ReadAll(t.Context(), fs, root+"/parts/file", -1); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d bytes came back: %v", len(got), err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w, err := fs.Create(ctx, root+"/parts/cancelled")
		storagetest.Must(t, err)
		_, err = w.Write(data)
		storagetest.Must(t, err)
		cancel()
		storagetest.WantKind(t, w.Close(), context.Canceled)
		if entries, err := fs.List(t.Context(), root+"/parts"); err != nil || len(entries) != 1 {
			t.Errorf("got %v, %v", entries, err)
		}
		_, err = fs.ReadFile(t.Context(), root+"/parts/file/within")
		storagetest.WantKind(t, err, errs.ErrNotFound)
	})
}
