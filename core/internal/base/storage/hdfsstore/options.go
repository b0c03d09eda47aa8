package hdfsstore

import (
	"cmp"
	"context"
	"maps"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"paimonidx/core/internal/base/errs"
	"paimonidx/core/internal/base/storage/remote"
)

var vocabulary = remote.Vocabulary{
	Prefixes: []string{"hadoop.", "hadoop.", "hadoop-", "hadoop_"}, // Paimon puts its own before Hadoop's
	Verbatim: []string{"dfs.", "fs."},
	Options: []remote.Option{
		{Names: "hadoop_conf_dir"},
		{Names: "hadoop_user_name"},
		{Names: "hadoop.security.authentication"},
		{Names: "security.kerberos.login.keytab"},
		{Names: "security.kerberos.login.principal"},
	},
}

// readConfiguration returns Hadoop's settings: those of its files, and the options over them.
func readConfiguration(o *remote.Options) (hadoopconf.HadoopConf, error) {
	load, dir := hadoopconf.LoadFromEnvironment, o.Text("hadoop_conf_dir")
	if dir != "" {
		load = func() (hadoopconf.HadoopConf, error) { return hadoopconf.Load(dir) }
	}
	files, err := load()
	if err != nil {
		return nil, errs.Invalid("cannot load the Hadoop configuration: %v", err)
	}
	o.Require(dir == "" || files != nil, "hadoop_conf_dir", "a directory that has core-site.xml or hdfs-site.xml")
	conf := hadoopconf.HadoopConf{}
	for key, value := range files {
		conf[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	maps.Copy(conf, o.All())
	if strings.EqualFold(conf["hadoop.security.authentication"], "kerberos") || o.Text("security.kerberos.login.keytab") != "" {
		return nil, errKerberos
	}
	return conf, o.Err
}

var errKerberos = errs.Unsupported("HDFS with Kerberos is not supported; only simple authentication is")

// nameNodes returns the addresses that a location's authority stands for.
func nameNodes(conf hadoopconf.HadoopConf, authority string) ([]string, error) {
	addresses := conf.NamenodesForNameservice(authority)
	switch {
	case authority == "":
		if addresses = conf.Namenodes(); len(addresses) == 0 {
			return nil, errs.Invalid("the location names no name node, nor does fs.defaultFS; write it as hdfs://host:port/path")
		}
	case len(addresses) == 0:
		addresses = []string{authority}
	}
	for i, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":8020"
		}
	}
	return addresses, nil
}

func connect(_ context.Context, root remote.Object, o *remote.Options) (remote.Driver, error) {
	conf, err := readConfiguration(o)
	if err != nil {
		return nil, err
	}
	addresses, err := nameNodes(conf, root.Bucket)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(o.Text("hadoop_user_name"), os.Getenv("HADOOP_USER_NAME"))
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errs.Invalid("cannot tell who uses HDFS; set HADOOP_USER_NAME (%v)", err)
		}
		name = current.Username
	}
	umask, err := strconv.ParseUint(cmp.Or(conf["fs.permissions.umask-mode"], "022"), 8, 9)
	o.Require(err == nil, "fs.permissions.umask-mode", "octal, such as 022")
	replication, err := strconv.ParseUint(cmp.Or(conf["dfs.replication"], "0"), 10, 15)
	o.Require(err == nil, "dfs.replication", "a whole number")
	transfer := hdfs.ClientOptionsFromConf(conf)
	key := cluster{
		nameNodes: strings.Join(addresses, ","), user: name, connectTimeout: o.ConnectTimeout,
		useHostNames: transfer.UseDatanodeHostname, protection: transfer.DataTransferProtection,
	}
	shared, _ := pools.Get(key, func() (*pool, error) { return &pool{cluster: key}, nil })
	return &driver{pool: shared, umask: os.FileMode(umask), replication: int(replication)}, o.Err
}
