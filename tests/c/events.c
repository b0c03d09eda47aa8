/* Events reach a callback or the queue, and errors have an outcome. */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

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

static void append(paimonidx_table *table) {
    struct ArrowArrayStream rows = make_rows(0, 10, 1);
    OK(paimonidx_append(table, &rows, NULL, NULL, NULL, &error));
}

struct log {
    int commits;
    char snapshot[16];
};

static void on_event(void *context, int32_t level, const char *message, const char *const *attributes) {
    struct log *log = context;
    EXPECT(PAIMONIDX_INVALID_INPUT, "log callback", paimonidx_set_logger(0, NULL, NULL, &error));
    if (strcmp(message, "committed") != 0) return;
    CHECK(level == PAIMONIDX_LOG_DEBUG);
    log->commits++;
    for (; *attributes; attributes += 2) {
        if (strcmp(attributes[0], "snapshot") == 0) snprintf(log->snapshot, sizeof log->snapshot, "%s", attributes[1]);
    }
}

static void callback(paimonidx_table *table) {
    struct log log = {0, ""};
    OK(paimonidx_set_logger(PAIMONIDX_LOG_DEBUG, on_event, &log, &error));
    append(table);
    CHECK(log.commits == 1 && strcmp(log.snapshot, "2") == 0);
    OK(paimonidx_set_logger(PAIMONIDX_LOG_WARNING, on_event, &log, &error));
    append(table);
    OK(paimonidx_set_logger(PAIMONIDX_LOG_DEBUG, NULL, NULL, &error));
    append(table);
    CHECK(log.commits == 1 && !paimonidx_has_events());
}

static void queue(paimonidx_table *table) {
    paimonidx_bytes json;
    OK(paimonidx_queue_events(PAIMONIDX_LOG_DEBUG, &error));
    append(table);
    CHECK(paimonidx_has_events());
    pid_t child = fork();
    if (child == 0) _exit(paimonidx_has_events());
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);

    OK(paimonidx_take_events(&json, &error));
    CHECK(strstr(json.data, "\"level\":10,\"message\":\"committed\"") && strstr(json.data, "\"snapshot\":5"));
    json.release(&json);
    CHECK(!paimonidx_has_events());
    OK(paimonidx_take_events(&json, &error));
    CHECK(strcmp(json.data, "[]") == 0);
    json.release(&json);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    paimonidx_table *table = make_table(argv[1], 100);
    outcomes(table);
    callback(table);
    queue(table);
    OK(paimonidx_close_table(table, &error));
    check_nothing_is_left();
    return 0;
}
