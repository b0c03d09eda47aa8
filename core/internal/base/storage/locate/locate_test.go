package locate

import (
	"os"
	"testing"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/storagetest"
)

func TestResolve(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_PROFILE", "")
	t.Setenv("AWS_CONFIG_FILE", dir+"/none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", dir+"/none")
	storagetest.Must(t, os.Mkdir("real%20name", 0o700))
	for location, want := range map[string]string{
		"db.db//t/": dir + "/db.db/t", "a:b": dir + "/a:b", "/x/a%20b": "/x/a%20b",
		"file:/x/../t": "/t", "FILE://localhost/x": "/x", "file:///x/a%20b": "/x/a b", "file:///x/100%": "/x/100%",
		"file://" + dir + "/real%20name": dir + "/real%20name", "s3://bucket/t/": "s3://bucket/t",
		"GS://bucket//t": "gs://bucket/t", "wasbs://c@a.blob.core.windows.net/t/.": "wasbs://c@a.blob.core.windows.net/t",
	} {
		fs, root, err := Resolve(t.Context(), location, map[string]string{"skip_signature": "true"})
		if err != nil || root != want || fs.Capabilities().HighLatency != (want[0] != '/') {
			t.Errorf("%s: got %s, %v", location, root, err)
		}
	}
	for location, kind := range map[string]error{
		"": errs.ErrInvalidInput, "a\x00": errs.ErrInvalidInput, "file://host/t": errs.ErrInvalidInput,
		"dls://bucket/t": errs.ErrUnsupported, "viewfs://cluster/t": errs.ErrUnsupported,
		"oss://bucket/t": errs.ErrInvalidInput, "gs:/t": errs.ErrInvalidInput, "abfss://account/t": errs.ErrInvalidInput,
		"hdfs://me:secret@host/t": errs.ErrInvalidInput,
	} {
		_, _, err := Resolve(t.Context(), location, nil)
		storagetest.WantKind(t, err, kind)
	}
}
