"""The peers read a table after a MERGE that inserts, updates and deletes in one commit."""

import pyarrow as pa
import pytest

from table_kinds import batch, create_kind, kinds_to_try

from .model import assert_rows
from .support import assert_sound


@pytest.mark.parametrize("kind", kinds_to_try("patch", "move", "copy-on-write", "keyed", "keyed-vectors"))
def test_a_mixed_merge(java, pypaimon, rust, path, kind, subtests):
    table = create_kind(path, kind, partition_by="part")
    table.append(batch(*range(12), n=1))
    merge = table.merge(batch(0, 3, 4, 20, n=5), on="id").when_matched_delete("source.id = 3")
    merge.when_matched_update({"n": "target.n + source.n"}).when_not_matched_insert_all()
    merge.when_not_matched_by_source_delete("id > 8").when_not_matched_by_source_update({"n": "-n"}, "id = 6").execute()
    data = pa.concat_tables([batch(1, 2, 5, 7, 8, n=1), batch(0, 4, n=6), batch(6, n=-1), batch(20, n=5)])
    for peer in (java, pypaimon, rust):
        with subtests.test(peer=peer.name):
            assert_rows(peer.read(path), data)
    assert_sound(table)
