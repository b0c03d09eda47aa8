/* Opens a table, indexes it, upserts, and reads it whole and by splits. */
#include "rows.h"

static void index_and_upsert(paimonidx_table *table) {
    const char *key[] = {"id", NULL};
    paimonidx_write_result result = {.struct_size = sizeof result};
    OK(paimonidx_build_index(table, key, NULL, &result, NULL, &error));
    CHECK(result.rows == 10000 && result.snapshot_id == 2);

    struct ArrowArrayStream rows = make_rows(9990, 10005, 2);
    paimonidx_upsert_options options = {.struct_size = sizeof options, .on = key, .strategy = "patch"};
    OK(paimonidx_upsert(table, &rows, &options, &result, NULL, &error));
    CHECK(result.updated == 10 && result.inserted == 5 && result.snapshot_id == 3);
    CHECK(strcmp(result.strategy, "patch") == 0 && rows.release == NULL);
}

static int64_t sum_splits(paimonidx_scan *scan) {
    int64_t splits, sum = 0;
    OK(paimonidx_count_splits(scan, &splits, NULL, &error));
    for (int64_t i = 0; i < splits; i++) {
        paimonidx_bytes split;
        struct ArrowArrayStream stream;
        OK(paimonidx_get_split(scan, i, &split, NULL, &error));
        OK(paimonidx_read_split(split.data, split.size, NULL, &stream, NULL, &error));
        split.release(&split);
        sum += sum_amounts(&stream);
    }
    return sum;
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && paimonidx_abi_version() == PAIMONIDX_ABI_VERSION);
    CHECK(strcmp(paimonidx_version(), PAIMONIDX_VERSION) == 0);
    OK(paimonidx_close_table(make_table(argv[1], 10000), &error));

    paimonidx_table *table;
    OK(paimonidx_open_table(argv[1], NULL, &table, NULL, &error));
    index_and_upsert(table);

    paimonidx_scan *scan;
    paimonidx_scan_options query = {.struct_size = sizeof query, .filter = "id IN (7, 9995, 10004)"};
    OK(paimonidx_plan_scan(table, &query, &scan, NULL, &error));
    OK(paimonidx_close_table(table, &error));

    int64_t count, expected = 7 + 2 * 9995 + 2 * 10004;
    OK(paimonidx_count_rows(scan, &count, NULL, &error));
    CHECK(count == 3 && sum_splits(scan) == expected);

    paimonidx_bytes plan;
    OK(paimonidx_explain_scan(scan, false, &plan, NULL, &error));
    CHECK(strlen(plan.data) == plan.size && strstr(plan.data, "\"indexes\":[[\"id\"]]"));
    plan.release(&plan);

    struct ArrowArrayStream stream;
    OK(paimonidx_read_scan(scan, &stream, NULL, &error));
    OK(paimonidx_close_scan(scan, &error));
    CHECK(sum_amounts(&stream) == expected);

    check_nothing_is_left();
    return 0;
}
