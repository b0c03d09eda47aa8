/* Events reach a callback or the queue, and errors have an outcome. */
#include "rows.h"

static void outcomes(paimonidx_table *table) {
    paimonidx_error failure;
    CHECK(paimonidx_delete(table, "absent = 1", NULL, NULL, NULL, &failure) == PAIMONIDX_INVALID_INPUT);
    paimonidx_error moved = failure;
    CHECK(paimonidx_error_outcome(&moved) == PAIMONIDX_NOT_COMMITTED);
    moved.release(&moved);
    CHECK(paimonidx_error_outcome(&moved) == PAIMONIDX_COMMIT_UNKNOWN);
    CHECK(paimonidx_error_outcome(NULL) == PAIMONIDX_COMMIT_UNKNOWN);
}

static void empty_queue(void) {
    paimonidx_bytes json;
    OK(paimonidx_queue_events(PAIMONIDX_LOG_ERROR, &error));
    CHECK(!paimonidx_has_events());
    OK(paimonidx_take_events(&json, &error));
    CHECK(strcmp(json.data, "[]") == 0);
    json.release(&json);
    OK(paimonidx_set_logger(0, NULL, NULL, &error));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    paimonidx_table *table = make_table(argv[1], 100);
    outcomes(table);
    empty_queue();
    OK(paimonidx_close_table(table, &error));
    check_nothing_is_left();
    return 0;
}
