/* Replays a job's commit, and follows the table with a consumer. */
#include "rows.h"

static int64_t count_and_close(paimonidx_scan *scan) {
    int64_t rows;
    OK(paimonidx_count_rows(scan, &rows, NULL, &error));
    OK(paimonidx_close_scan(scan, &error));
    return rows;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    paimonidx_table *table = make_table(argv[1], 10);
    paimonidx_consumer *consumer;
    paimonidx_consumer_options start = {.struct_size = sizeof start, .start = "latest"};
    OK(paimonidx_open_consumer(table, "mirror", &start, &consumer, NULL, &error));

    int64_t last;
    OK(paimonidx_last_commit_id(table, "job", &last, NULL, &error));
    CHECK(last == -1);
    paimonidx_write_result result = {.struct_size = sizeof result};
    paimonidx_delete_options once = {.struct_size = sizeof once, .conditions = {.job = "job", .commit_id = 7}};
    for (int run = 0; run < 2; run++) {
        OK(paimonidx_delete(table, "id < 3", &once, &result, NULL, &error));
        CHECK(result.skipped == (run == 1) && result.snapshot_id == 2);
    }
    OK(paimonidx_last_commit_id(table, "job", &last, NULL, &error));
    CHECK(last == 7);
    once.conditions = (paimonidx_conditions){.has_if_snapshot = true, .if_snapshot = 1};
    EXPECT(PAIMONIDX_CONFLICT, "since snapshot 1", paimonidx_delete(table, "TRUE", &once, NULL, NULL, &error));

    paimonidx_scan *scan;
    paimonidx_change_options deletes = {.struct_size = sizeof deletes, .filter = "_ROW_KIND = '-D' AND id > 0"};
    OK(paimonidx_select_changes(table, 0, 0, &deletes, &scan, NULL, &error));
    CHECK(count_and_close(scan) == 2);
    OK(paimonidx_poll_consumer(consumer, NULL, &scan, NULL, &error));
    CHECK(count_and_close(scan) == 3);
    OK(paimonidx_commit_consumer(consumer, 0, NULL, &error));
    OK(paimonidx_poll_consumer(consumer, NULL, &scan, NULL, &error));
    CHECK(scan == NULL);

    paimonidx_bytes listed;
    OK(paimonidx_list_consumers(table, &listed, NULL, &error));
    CHECK(strstr(listed.data, "\"name\":\"mirror\",\"next_snapshot\":3") != NULL);
    listed.release(&listed);
    OK(paimonidx_delete_consumer(table, "mirror", NULL, &error));
    OK(paimonidx_close_table(table, &error));
    EXPECT(PAIMONIDX_NOT_FOUND, "mirror", paimonidx_poll_consumer(consumer, NULL, &scan, NULL, &error));
    OK(paimonidx_close_consumer(consumer, &error));
    check_nothing_is_left();
    return 0;
}
