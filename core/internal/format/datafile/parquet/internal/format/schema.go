package format

import "paimonidx/core/internal/format/datafile/parquet/internal/thrift"

// Physical is the stored type of a column.
type Physical int32

// The physical types. Group stands for a schema element that has none.
const (
	Group Physical = iota - 1
	Boolean
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedBytes
)

// Repetition says how often a field occurs in its parent.
type Repetition int32

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Logical is an annotation; its values are the field ids of the LogicalType union.
type Logical int

// The annotations that Paimon's types use.
const (
	String    Logical = 1
	Map       Logical = 2
	List      Logical = 3
	Decimal   Logical = 5
	Date      Logical = 6
	Time      Logical = 7
	Timestamp Logical = 8
	Integer   Logical = 10
	Null      Logical = 11 // the column has no type, and no values
)

// Unit is the unit of a time; its values are the field ids of the TimeUnit union.
type Unit int

// The units.
const (
	Millis Unit = iota + 1
	Micros
	Nanos
)

// Annotation says what stored values mean.
type Annotation struct {
	Logical          Logical // 0 if there is none
	Precision, Scale int32   // Decimal
	Unit             Unit    // Time, Timestamp
	UTC              bool    // Time, Timestamp
	Bits             uint8   // Integer
	Unsigned         bool    // Integer
}

// Element is a node of the schema, which is stored in depth-first order.
type Element struct {
	Name       string
	Physical   Physical
	Length     int32 // FixedBytes
	Repetition Repetition
	Children   int32
	HasID      bool
	ID         int32
	Annotation
}

// convertedTypes gives the meaning of each value of the older ConvertedType enum.
var convertedTypes = [...]Annotation{
	0: {Logical: String}, 1: {Logical: Map}, 3: {Logical: List}, 5: {Logical: Decimal}, 6: {Logical: Date},
	7: {Logical: Time, Unit: Millis}, 8: {Logical: Time, Unit: Micros},
	9: {Logical: Timestamp, Unit: Millis}, 10: {Logical: Timestamp, Unit: Micros},
	11: {Logical: Integer, Bits: 8, Unsigned: true}, 12: {Logical: Integer, Bits: 16, Unsigned: true},
	13: {Logical: Integer, Bits: 32, Unsigned: true}, 14: {Logical: Integer, Bits: 64, Unsigned: true},
	15: {Logical: Integer, Bits: 8}, 16: {Logical: Integer, Bits: 16},
	17: {Logical: Integer, Bits: 32}, 18: {Logical: Integer, Bits: 64},
}

func (e *Element) read(r *thrift.Reader) {
	e.Physical = Group
	var converted Annotation
	for f := (thrift.Field{}); r.Next(&f); {
		switch f.ID {
		case 1:
			e.Physical = Physical(r.Int32())
		case 2:
			e.Length = r.Int32()
		case 3:
			e.Repetition = Repetition(r.Int32())
		case 4:
			e.Name = string(r.Bytes())
		case 5:
			e.Children = r.Int32()
		case 6:
			if c := r.Int32(); c >= 0 && int(c) < len(convertedTypes) {
				converted = convertedTypes[c]
			}
		case 7:
			converted.Scale = r.Int32()
		case 8:
			converted.Precision = r.Int32()
		case 9:
			e.ID, e.HasID = r.Int32(), true
		case 10:
			e.Annotation.read(r)
		default:
			r.Skip(f)
		}
	}
	if e.Logical == 0 {
		e.Annotation = converted
	}
	if e.Physical < Group || e.Physical > FixedBytes || e.Repetition < Required || e.Repetition > Repeated ||
		e.Children < 0 || e.Physical == FixedBytes && e.Length <= 0 {
		r.Fail()
	}
}

func (a *Annotation) read(r *thrift.Reader) {
	for kind := (thrift.Field{}); r.Next(&kind); {
		a.Logical = Logical(kind.ID)
		for f := (thrift.Field{}); r.Next(&f); {
			a.readParameter(r, f)
		}
	}
}

func (a *Annotation) readParameter(r *thrift.Reader, f thrift.Field) {
	timed := a.Logical == Time || a.Logical == Timestamp
	switch {
	case a.Logical == Decimal && f.ID == 1:
		a.Scale = r.Int32()
	case a.Logical == Decimal && f.ID == 2:
		a.Precision = r.Int32()
	case a.Logical == Integer && f.ID == 1:
		a.Bits = r.Byte()
	case a.Logical == Integer && f.ID == 2:
		a.Unsigned = f.Type == thrift.False
	case timed && f.ID == 1:
		a.UTC = f.Type == thrift.True
	case timed && f.ID == 2:
		for unit := (thrift.Field{}); r.Next(&unit); {
			a.Unit = Unit(unit.ID)
			r.Skip(unit)
		}
		if a.Unit < Millis || a.Unit > Nanos {
			r.Fail()
		}
	default:
		r.Skip(f)
	}
}

func (e *Element) write(w *thrift.Writer, root bool) {
	w.StructElement()
	if e.Physical != Group {
		w.I32(1, int32(e.Physical))
	}
	if e.Physical == FixedBytes {
		w.I32(2, e.Length)
	}
	if !root {
		w.I32(3, int32(e.Repetition))
	}
	w.String(4, e.Name)
	if e.Physical == Group {
		w.I32(5, e.Children)
	}
	e.writeConverted(w)
	if e.HasID {
		w.I32(9, e.ID)
	}
	if e.Logical != 0 {
		e.Annotation.write(w)
	}
	w.End()
}

func (a *Annotation) writeConverted(w *thrift.Writer) {
	if a.Logical == 0 {
		return
	}
	bare := Annotation{Logical: a.Logical, Unit: a.Unit, Bits: a.Bits, Unsigned: a.Unsigned}
	for i := range convertedTypes {
		if convertedTypes[i] == bare {
			w.I32(6, int32(i))
			break
		}
	}
	if a.Logical == Decimal {
		w.I32(7, a.Scale)
		w.I32(8, a.Precision)
	}
}

func (a *Annotation) write(w *thrift.Writer) {
	w.Struct(10)
	w.Struct(int(a.Logical))
	switch a.Logical {
	case Decimal:
		w.I32(1, a.Scale)
		w.I32(2, a.Precision)
	case Integer:
		w.Byte(1, a.Bits)
		w.Bool(2, !a.Unsigned)
	case Time, Timestamp:
		w.Bool(1, a.UTC)
		w.Struct(2)
		w.Empty(int(a.Unit))
		w.End()
	}
	w.End()
	w.End()
}
