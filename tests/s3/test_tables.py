"""Some of the table, index, upsert and race tests, on a store that fails now and then. all_tables.py has them all."""

import pytest

import test_concurrency
from test_concurrency import (  # noqa: F401
    test_a_write_plans_again_when_its_snapshot_expires,
    threads,
)
from test_indexes import (  # noqa: F401
    test_a_build_covers_only_new_rows_of_the_chosen_partitions,
    test_definitions_coexist_and_every_write_extends_each,
)
from test_scan import (  # noqa: F401
    test_an_exact_count_reads_no_data,
    test_projection_row_ids_and_limit,
    test_splits_are_read_in_another_process,
    test_statistics_prune_partitions_files_and_pages,
)
from test_upsert import (  # noqa: F401
    test_binary_keys_nested_values_and_implied_partitions,
    test_compaction_keeps_row_ids_and_indexes_and_a_full_one_drops_deleted_rows,
    test_repeated_null_and_deleted_keys,
)

pytestmark = pytest.mark.usefixtures("faults")


def test_upserts_race_each_other_and_maintenance(request, path, tmp_path, proxy, monkeypatch):
    monkeypatch.setattr(test_concurrency, "BATCHES", 2)
    test_concurrency.test_upserts_race_each_other_and_maintenance(request, path, tmp_path, "threads", "auto", [], 0)
    assert {"503", "lost request", "lost reply"} <= set(proxy.faults)
