"""Other file formats: lineitem as Paimon Java writes it in ORC and in Avro, with zstd"""

from functools import partial

import pyarrow as pa
import pyarrow.orc

from interop.peers import JavaPeer

from ..datasets import LINEITEM
from ..engines import OURS, PAIMON_OPTIONS
from ..report import Target, markdown, show, targets
from ..workload import Job

ORC, AVRO = "ORC", "Avro"
SCAN, PYARROW, LOOKUP = "Whole table", "The same files by pyarrow", "One order"
