package hdfsstore

import (
	"reflect"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"paimonidx/core/internal/base/errs"
)

// nameNode is the client's connection to the active name node.
type nameNode interface {
	Execute(method string, request, reply proto.Message) error
}

// renameCall returns what it takes to send ClientProtocol's rename2. The client's own Rename always overwrites, and
// it exports neither its connection nor the messages. If a later version hides them otherwise, nothing is written.
func renameCall(c *hdfs.Client) (node nameNode, request, reply protoreflect.Message, err error) {
	if field := reflect.ValueOf(c).Elem().FieldByName("namenode"); field.Kind() == reflect.Pointer {
		node, _ = reflect.NewAt(field.Type().Elem(), field.UnsafePointer()).Interface().(nameNode)
	}
	requestType, requestErr := protoregistry.GlobalTypes.FindMessageByName("hadoop.hdfs.Rename2RequestProto")
	replyType, replyErr := protoregistry.GlobalTypes.FindMessageByName("hadoop.hdfs.Rename2ResponseProto")
	if node == nil || requestErr != nil || replyErr != nil {
		return nil, nil, nil, errs.Unsupported("writing to HDFS is not supported with this version of github.com/colinmarc/hdfs, " +
			"which cannot rename without overwriting; build with the one in our go.mod")
	}
	return node, requestType.New(), replyType.New(), nil
}

// rename is atomic. Unless it may overwrite, it fails with FileAlreadyExistsException if to exists.
func (s *session) rename(from, to string, overwrite bool) error {
	node, request, reply, err := renameCall(s.Client)
	if err != nil {
		return err
	}
	for name, value := range map[protoreflect.Name]any{"src": from, "dst": to, "overwriteDest": overwrite} {
		request.Set(request.Descriptor().Fields().ByName(name), protoreflect.ValueOf(value))
	}
	return node.Execute("rename2", request.Interface(), reply.Interface())
}
