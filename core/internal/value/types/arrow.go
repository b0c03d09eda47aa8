package types

import (
	"github.com/apache/arrow-go/v18/arrow"

	"paimonidx/core/internal/base/errs"
)

// ToArrow returns the Arrow type in which values of t are handed out. An Opaque type has Arrow's null type.
func ToArrow(t *Type) arrow.DataType {
	switch t.Kind {
	case Boolean:
		return arrow.FixedWidthTypes.Boolean
	case TinyInt:
		return arrow.PrimitiveTypes.Int8
	case SmallInt:
		return arrow.PrimitiveTypes.Int16
	case Int:
		return arrow.PrimitiveTypes.Int32
	case BigInt:
		return arrow.PrimitiveTypes.Int64
	case Float:
		return arrow.PrimitiveTypes.Float32
	case Double:
		return arrow.PrimitiveTypes.Float64
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Char, VarChar:
		return arrow.BinaryTypes.String
	case Binary, VarBinary:
		if t.IsBlob() {
			return arrow.BinaryTypes.LargeBinary // as in Paimon's other Arrow readers
		}
		return arrow.BinaryTypes.Binary
	case Date:
		return arrow.FixedWidthTypes.Date32
	case Time:
		return arrow.FixedWidthTypes.Time32ms
	case Timestamp:
		return &arrow.TimestampType{Unit: t.arrowUnit()}
	case TimestampLTZ:
		return &arrow.TimestampType{Unit: t.arrowUnit(), TimeZone: "UTC"}
	case Array:
		return arrow.ListOfField(arrowField("item", t.Children[0].Type))
	case Map:
		key := arrow.Field{Name: "key", Type: ToArrow(t.Children[0].Type)}
		return arrow.MapOfFields(key, arrowField("value", t.Children[1].Type))
	case Row:
		return arrow.StructOf(arrowFields(t.Children)...)
	default:
		return arrow.Null
	}
}

func (t *Type) arrowUnit() arrow.TimeUnit {
	switch t.TicksPerSecond() {
	case 1e3:
		return arrow.Millisecond
	case 1e6:
		return arrow.Microsecond
	default:
		return arrow.Nanosecond
	}
}

func arrowField(name string, t *Type) arrow.Field {
	f := arrow.Field{Name: name, Type: ToArrow(t), Nullable: !t.NotNull || t.Kind == Opaque}
	if t.IsVariant() {
		f.Metadata = declaring(t)
	}
	return f
}

func arrowFields(fields []Field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = arrowField(f.Name, f.Type)
	}
	return converted
}

// ArrowSchema returns the Arrow schema in which these columns are handed out.
func ArrowSchema(fields []Field) *arrow.Schema { return arrow.NewSchema(arrowFields(fields), nil) }

// FromArrow returns columns that hold the schema's values without loss. It numbers
// them and the members of their ROWs from firstID, and returns the last id used.
func FromArrow(schema *arrow.Schema, firstID int) (fields []Field, highestID int, err error) {
	m := arrowMapper{nextID: firstID}
	fields, err = m.fields(schema.Fields(), "")
	return fields, m.nextID - 1, err
}

// Infer returns a type for free-standing values, such as a filter's parameters.
// It follows FromArrow, except that NULL is allowed everywhere and Arrow's null type is STRING.
func Infer(dataType arrow.DataType, name string) (*Type, error) {
	m := arrowMapper{lenient: true}
	return m.typeOf(dataType, name)
}

type arrowMapper struct {
	nextID, depth int
	lenient       bool
}

func (m *arrowMapper) fields(from []arrow.Field, prefix string) ([]Field, error) {
	fields := make([]Field, len(from))
	seen := make(map[string]bool, len(from))
	for i, f := range from {
		if seen[f.Name] {
			return nil, errs.Invalid("column %q appears twice; rename or drop one", prefix+f.Name)
		}
		seen[f.Name] = true
		fields[i] = Field{ID: m.nextID, Name: f.Name}
		m.nextID++
		var err error
		if fields[i].Type, err = m.member(f, prefix+f.Name); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (m *arrowMapper) member(f arrow.Field, column string) (*Type, error) {
	if m.depth++; m.depth > maxDepth {
		return nil, errs.Invalid("column %q is nested more than %d deep", column, maxDepth)
	}
	t, err := m.typeOf(f.Type, column)
	if err != nil {
		return nil, err
	}
	m.depth--
	t.NotNull = !f.Nullable && !m.lenient
	if !m.lenient {
		applyDeclared(t, f)
	}
	return t, nil
}

// plainTypes maps the Arrow types whose parameters do not matter. Paimon keeps times in milliseconds only.
var plainTypes = map[arrow.Type]Type{
	arrow.BOOL: {Kind: Boolean},
	arrow.INT8: {Kind: TinyInt}, arrow.INT16: {Kind: SmallInt}, arrow.INT32: {Kind: Int}, arrow.INT64: {Kind: BigInt},
	arrow.UINT8: {Kind: SmallInt}, arrow.UINT16: {Kind: Int}, arrow.UINT32: {Kind: BigInt},
	arrow.UINT64:  {Kind: Decimal, Precision: 20},
	arrow.FLOAT16: {Kind: Float}, arrow.FLOAT32: {Kind: Float}, arrow.FLOAT64: {Kind: Double},
	arrow.STRING:       {Kind: VarChar, Length: MaxLength},
	arrow.LARGE_STRING: {Kind: VarChar, Length: MaxLength},
	arrow.STRING_VIEW:  {Kind: VarChar, Length: MaxLength},
	arrow.BINARY:       {Kind: VarBinary, Length: MaxLength},
	arrow.LARGE_BINARY: {Kind: VarBinary, Length: MaxLength},
	arrow.BINARY_VIEW:  {Kind: VarBinary, Length: MaxLength},
	arrow.DATE32:       {Kind: Date}, arrow.DATE64: {Kind: Date},
	arrow.TIME32: {Kind: Time, Precision: 3}, arrow.TIME64: {Kind: Time, Precision: 3},
}

// typeOf returns a new, nullable type.
func (m *arrowMapper) typeOf(dataType arrow.DataType, column string) (*Type, error) {
	if t, ok := plainTypes[dataType.ID()]; ok {
		return &t, nil
	}
	switch from := dataType.(type) {
	case arrow.ExtensionType:
		if from.ExtensionName() == "arrow.bool8" {
			return &Type{Kind: Boolean}, nil
		}
		return m.typeOf(from.StorageType(), column)
	case *arrow.NullType:
		if m.lenient {
			return &Type{Kind: VarChar, Length: MaxLength}, nil
		}
		return nil, errs.Invalid("column %q holds only NULLs, so its type is unknown; give it a type", column)
	case *arrow.DictionaryType:
		return m.typeOf(from.ValueType, column)
	case *arrow.RunEndEncodedType:
		return m.typeOf(from.Encoded(), column)
	case *arrow.FixedSizeBinaryType:
		return &Type{Kind: Binary, Length: max(from.ByteWidth, 1)}, nil
	case arrow.DecimalType:
		return m.decimal(from, column)
	case *arrow.TimestampType:
		if from.TimeZone == "" {
			return &Type{Kind: Timestamp, Precision: 3 * int(from.Unit)}, nil
		}
		return &Type{Kind: TimestampLTZ, Precision: 3 * int(from.Unit)}, nil
	case *arrow.MapType:
		key, err := m.member(from.KeyField(), column)
		if err != nil {
			return nil, err
		}
		value, err := m.member(from.ItemField(), column)
		return MapOf(key, value), err
	case arrow.ListLikeType:
		element, err := m.member(from.ElemField(), column)
		return ArrayOf(element), err
	case *arrow.StructType:
		if from.NumFields() > 0 {
			fields, err := m.fields(from.Fields(), column+".")
			return &Type{Kind: Row, Children: fields}, err
		}
	}
	return nil, errs.Invalid("column %q has the Arrow type %s, which Paimon lacks; cast it, say to an integer or a string",
		column, dataType)
}

func (m *arrowMapper) decimal(from arrow.DecimalType, column string) (*Type, error) {
	scale := max(int(from.GetScale()), 0)
	precision := max(int(from.GetPrecision())-int(from.GetScale()), 0) + scale
	if m.lenient && scale <= MaxPrecision {
		precision = min(precision, MaxPrecision) // the values themselves may still fit
	}
	if precision < 1 || precision > MaxPrecision {
		return nil, errs.Invalid("column %q has the Arrow type %s, but a DECIMAL holds 1 to %d digits; cast it",
			column, from, MaxPrecision)
	}
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}, nil
}
