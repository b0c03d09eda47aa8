package hdfsstore

import (
	"context"
	"net"
	"os"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage"
	"paimonidx/core/internal/base/storage/remote"
	"paimonidx/core/internal/base/storage/remote/remotetest"
	"paimonidx/core/internal/base/storage/storagetest"
)

// These need no cluster. tests/stores runs the store against one.

var must, wantError = storagetest.Must, remotetest.WantError

func configure(t *testing.T, properties string) {
	dir, text := t.TempDir(), "<configuration>"
	for name, value := range remotetest.OptionsOf(properties) {
		text += "<property><name>" + name + "</name><value>\n" + value + "\n</value></property>"
	}
	must(t, os.WriteFile(dir+"/core-site.xml", []byte(text+"</configuration>"), 0o600))
	t.Setenv("HADOOP_CONF_DIR", dir)
}

func TestTheClientCanRenameWithoutOverwriting(t *testing.T) {
	_, request, _, err := renameCall(&hdfs.Client{})
	if must(t, err); request.Descriptor().Fields().ByName("overwriteDest") == nil {
		t.Error("the request has no such flag")
	}
}

func TestNameNodes(t *testing.T) {
	configure(t, `fs.defaultFS=hdfs://lake dfs.nameservices=lake dfs.ha.namenodes.lake=a,b
		dfs.namenode.rpc-address.lake.a=a:9000 dfs.namenode.rpc-address.lake.b=b:9000`)
	for authority, want := range map[string]string{"": "a:9000,c:8020", "lake": "a:9000,c:8020", "host": "host:8020", "[::1]:9": "[::1]:9"} {
		root := remote.Object{Bucket: authority}
		o, err := vocabulary.Read(root, remotetest.OptionsOf("dfs.namenode.rpc-address.lake.b=c HADOOP_USER_NAME=etl"), nil)
		must(t, err)
		d, err := connect(t.Context(), root, o)
		if must(t, err); d.Endpoint() != "hdfs://"+want || d.(*driver).user != "etl" {
			t.Errorf("%q leads to %s", authority, d.Endpoint())
		}
	}
}

func TestBadOptions(t *testing.T) {
	open := func(location, options string) error {
		_, _, err := Open(t.Context(), location, storage.Access{Options: remotetest.OptionsOf(options)})
		return err
	}
	configure(t, "")
	wantError(t, open("hdfs:///t", ""), errs.ErrInvalidInput, "names no name node")
	wantError(t, open("hdfs://host/t", "hadoop-conf-dir="+t.TempDir()), errs.ErrInvalidInput, "core-site.xml")
	wantError(t, open("hdfs://host/t", "fs.permissions.umask-mode=u=rwx"), errs.ErrInvalidInput, "octal")
	wantError(t, open("hdfs://host/t", "security.kerberos.login.keytab=file"), errs.ErrUnsupported, "Kerberos")
	configure(t, "hadoop.security.authentication=kerberos")
	wantError(t, open("hdfs://host/t", ""), errs.ErrUnsupported, "Kerberos")
}

func TestANameNodeThatIsSilentOrGone(t *testing.T) {
	configure(t, "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	read := func(ctx context.Context, options string) error {
		fs, root, err := Open(t.Context(), "hdfs://"+listener.Addr().String()+"/t", storage.Access{Options: remotetest.OptionsOf(options)})
		must(t, err)
		_, err = fs.ReadFile(ctx, root+"/file")
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if conn, err := listener.Accept(); err == nil {
			t.Cleanup(func() { conn.Close() })
		}
		cancel()
	}()
	storagetest.WantKind(t, read(ctx, "timeout=1h"), context.Canceled)
	wantError(t, read(t.Context(), "timeout=20ms max_retries=0"), errs.ErrStorage, "timed out")
	listener.Close()
	wantError(t, read(t.Context(), ""), errs.ErrStorage, listener.Addr().String()+" is unreachable")
}
