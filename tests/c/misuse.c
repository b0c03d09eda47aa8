/* Mistakes are errors, and leak nothing. */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "rows.h"

#define INVALID(text, call) EXPECT(PAIMONIDX_INVALID_INPUT, text, call)

static void bad_handles(paimonidx_table *table) {
    paimonidx_scan *scan, *next;
    int64_t count;
    INVALID("table", paimonidx_plan_scan(NULL, NULL, &scan, NULL, &error));
    CHECK(scan == NULL);
    INVALID("output", paimonidx_plan_scan(table, NULL, NULL, NULL, &error));
    INVALID("token", paimonidx_plan_scan(table, NULL, &scan, (paimonidx_token *)table, &error));
    INVALID("scan", paimonidx_count_rows((paimonidx_scan *)table, &count, NULL, &error));
    INVALID("scan", paimonidx_close_scan((paimonidx_scan *)table, &error));
    OK(paimonidx_close_scan(NULL, &error));

    OK(paimonidx_plan_scan(table, NULL, &scan, NULL, &error));
    OK(paimonidx_close_scan(scan, &error));
    OK(paimonidx_plan_scan(table, NULL, &next, NULL, &error));
    INVALID("closed", paimonidx_close_scan(scan, &error));
    CHECK(paimonidx_count_rows(scan, &count, NULL, NULL) == PAIMONIDX_INVALID_INPUT);
    paimonidx_bytes split;
    INVALID("position -1", paimonidx_get_split(next, -1, &split, NULL, &error));
    OK(paimonidx_close_scan(next, &error));
}

static void bad_arguments(paimonidx_table *table) {
    paimonidx_table *other;
    paimonidx_scan *scan;
    const char *odd[] = {"key", NULL};
    INVALID("path", paimonidx_open_table(NULL, NULL, &other, NULL, &error));
    INVALID("schema", paimonidx_add_columns(table, NULL, NULL, &error));
    INVALID("no value", paimonidx_set_options(table, odd, NULL, NULL, &error));
    INVALID("filter", paimonidx_delete(table, NULL, NULL, NULL, NULL, &error));
    INVALID("stream", paimonidx_append(table, NULL, NULL, NULL, NULL, &error));
    INVALID("", paimonidx_build_index(table, NULL, NULL, NULL, NULL, &error));

    struct ArrowArrayStream params = make_rows(0, 2, 1), keys = make_rows(0, 2, 1);
    struct ArrowArray batch;
    INVALID("stream", paimonidx_next_batch(&keys, &batch, &error));
    paimonidx_scan_options options = {.struct_size = sizeof options, .params = &params, .keys = &keys};
    INVALID("exactly one row", paimonidx_plan_scan(table, &options, &scan, NULL, &error));
    CHECK(!params.release && !keys.release);
}

static void positions_and_sizes(paimonidx_table *table) {
    paimonidx_scan *scan, *divided;
    int64_t count, positions[] = {7, 0, 7};
    paimonidx_scan_options options = {.struct_size = sizeof options, .position_count = 3};
    INVALID("positions is NULL", paimonidx_plan_scan(table, &options, &scan, NULL, &error));
    options.positions = positions;
    options.filter = "id > 0";
    INVALID("no filter", paimonidx_plan_scan(table, &options, &scan, NULL, &error));
    options.filter = NULL;
    options.aligned = 1;
    INVALID("needs keys", paimonidx_plan_scan(table, &options, &scan, NULL, &error));
    options.aligned = 0;
    OK(paimonidx_plan_scan(table, &options, &scan, NULL, &error));
    positions[0] = -1; /* the scan has its own copy */
    OK(paimonidx_count_rows(scan, &count, NULL, &error));
    CHECK(count == 3);
    INVALID("at least 1", paimonidx_divide_scan(scan, 0, &divided, &error));
    INVALID("no splits", paimonidx_count_splits(scan, &count, NULL, &error));
    INVALID("not a saved scan", paimonidx_restore_scan(table, "{}", &divided, NULL, &error));

    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    OK(paimonidx_read_scan(scan, &stream, NULL, &error));
    OK(paimonidx_set_batch_size(&stream, 2, &error));
    OK(paimonidx_next_batch(&stream, &batch, &error));
    CHECK(batch.length == 2);
    INVALID("before the first batch", paimonidx_set_batch_size(&stream, 1, &error));
    batch.release(&batch);
    stream.release(&stream);
    OK(paimonidx_close_scan(scan, &error));
}

static void other_versions_of_options(paimonidx_table *table) {
    paimonidx_scan *scan;
    int64_t count;
    struct {
        paimonidx_scan_options known;
        int64_t future;
    } options = {{.filter = "id < 10", .has_limit = true, .limit = 3}, 0};
    INVALID("struct_size", paimonidx_plan_scan(table, &options.known, &scan, NULL, &error));

    size_t sizes[] = {offsetof(paimonidx_scan_options, has_limit), sizeof options};
    for (int i = 0; i < 2; i++) {
        options.known.struct_size = sizes[i];
        OK(paimonidx_plan_scan(table, &options.known, &scan, NULL, &error));
        OK(paimonidx_count_rows(scan, &count, NULL, &error));
        CHECK(count == (i == 0 ? 10 : 3));
        OK(paimonidx_close_scan(scan, &error));
    }
    options.future = 1;
    EXPECT(PAIMONIDX_UNSUPPORTED, "option", paimonidx_plan_scan(table, &options.known, &scan, NULL, &error));
}

static void failing_input(paimonidx_table *table) {
    struct ArrowArrayStream rows = make_rows(0, 250, 1);
    INVALID("table", paimonidx_append(NULL, &rows, NULL, NULL, NULL, &error));
    INVALID("released", paimonidx_append(table, &rows, NULL, NULL, NULL, &error));

    rows = make_rows(0, 250, 1);
    ((struct producer *)rows.private_data)->fails = true;
    INVALID("the cable came loose", paimonidx_append(table, &rows, NULL, NULL, NULL, &error));
    CHECK(!rows.release);

    paimonidx_bytes info;
    OK(paimonidx_table_info(table, &info, NULL, &error));
    CHECK(strstr(info.data, "\"snapshot_id\":1,"));
    info.release(&info);
}

static void moved_children_and_forks(paimonidx_table *table) {
    paimonidx_scan *scan;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    OK(paimonidx_plan_scan(table, NULL, &scan, NULL, &error));
    OK(paimonidx_read_scan(scan, &stream, NULL, &error));
    OK(paimonidx_next_batch(&stream, &batch, &error));
    struct ArrowArray amounts = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);

    pid_t child = fork();
    if (child == 0) {
        EXPECT(PAIMONIDX_UNSUPPORTED, "spawn", paimonidx_next_batch(&stream, &batch, &error));
        CHECK(stream.get_next(&stream, &batch) == ENOSYS && strstr(stream.get_last_error(&stream), "spawn"));
    }
    stream.release(&stream);
    OK(paimonidx_close_scan(scan, &error));
    CHECK(amounts.length > 1 && sum_column(&amounts) == amounts.length * (amounts.length - 1) / 2);
    amounts.release(&amounts);
    if (child == 0) exit(0);
    int outcome;
    CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    paimonidx_table *table;
    EXPECT(PAIMONIDX_NOT_FOUND, argv[1], paimonidx_open_table(argv[1], NULL, &table, NULL, &error));
    table = make_table(argv[1], 5000);
    bad_handles(table);
    bad_arguments(table);
    other_versions_of_options(table);
    failing_input(table);
    positions_and_sizes(table);
    moved_children_and_forks(table);
    OK(paimonidx_close_table(table, &error));
    check_nothing_is_left();
    return 0;
}
