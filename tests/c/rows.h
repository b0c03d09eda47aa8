/* A hand-made Arrow producer of (id int64, amount int64) rows, and checks, for the C and C++ programs. */
#include <errno.h>
#include <paimonidx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

/* Runs a call that takes &error, and checks its status and that its message holds text. */
#define EXPECT(wanted, text, call)                                                                        \
    do {                                                                                                  \
        paimonidx_error error;                                                                            \
        memset(&error, 0xAA, sizeof error);                                                               \
        paimonidx_status status = (call);                                                                 \
        const char *message = error.message ? error.message : "";                                         \
        if (status != (wanted) || !strstr(message, text) || (status == PAIMONIDX_OK) != !error.release) { \
            fprintf(stderr, "%s:%d: status %d: %s\n", __FILE__, __LINE__, (int)status, message);          \
            exit(1);                                                                                      \
        }                                                                                                 \
        if (error.release) error.release(&error);                                                         \
    } while (0)

#define OK(call) EXPECT(PAIMONIDX_OK, "", call)

/* Schemas, arrays and streams of this producer that are not yet released. */
static int unreleased;

static inline void release_column_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static inline void release_column(struct ArrowArray *array) { array->release = NULL; }

static inline void release_schema(struct ArrowSchema *schema) {
    free(schema->private_data);
    schema->release = NULL;
    unreleased--;
}

static inline void release_batch(struct ArrowArray *array) {
    free(array->private_data);
    array->release = NULL;
    unreleased--;
}

static inline struct ArrowSchema rows_schema(void) {
    struct parts {
        struct ArrowSchema columns[2], *pointers[2];
    } *parts = (struct parts *)calloc(1, sizeof *parts);
    for (int i = 0; i < 2; i++) {
        struct ArrowSchema column = {
            "l", i ? "amount" : "id", NULL, ARROW_FLAG_NULLABLE, 0, NULL, NULL, release_column_schema, NULL};
        parts->columns[i] = column;
        parts->pointers[i] = &parts->columns[i];
    }
    struct ArrowSchema schema = {"+s", "", NULL, 0, 2, parts->pointers, NULL, release_schema, parts};
    unreleased++;
    return schema;
}

enum { BATCH_ROWS = 100 };

struct producer {
    int64_t next, end, factor;
    bool fails; /* in place of ending */
};

static inline int produce_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    (void)stream;
    *out = rows_schema();
    return 0;
}

static inline int produce_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    struct producer *producer = (struct producer *)stream->private_data;
    if (producer->next == producer->end) {
        out->release = NULL;
        return producer->fails ? EIO : 0;
    }
    struct parts {
        struct ArrowArray columns[2], *pointers[2];
        const void *validity, *buffers[2][2];
        int64_t values[2][BATCH_ROWS];
    } *parts = (struct parts *)calloc(1, sizeof *parts);
    int64_t rows = 0;
    for (; rows < BATCH_ROWS && producer->next < producer->end; rows++, producer->next++) {
        parts->values[0][rows] = producer->next;
        parts->values[1][rows] = producer->next * producer->factor;
    }
    for (int i = 0; i < 2; i++) {
        struct ArrowArray column = {rows, 0, 0, 2, 0, parts->buffers[i], NULL, NULL, release_column, NULL};
        parts->buffers[i][1] = parts->values[i];
        parts->columns[i] = column;
        parts->pointers[i] = &parts->columns[i];
    }
    struct ArrowArray batch = {rows, 0, 0, 1, 2, &parts->validity, parts->pointers, NULL, release_batch, parts};
    *out = batch;
    unreleased++;
    return 0;
}

static inline const char *producer_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the cable came loose";
}

static inline void release_producer(struct ArrowArrayStream *stream) {
    free(stream->private_data);
    stream->release = NULL;
    unreleased--;
}

/* The rows (id, id * factor) for first <= id < end. */
static inline struct ArrowArrayStream make_rows(int64_t first, int64_t end, int64_t factor) {
    struct producer state = {first, end, factor, false}, *producer = (struct producer *)malloc(sizeof state);
    *producer = state;
    struct ArrowArrayStream stream = {produce_schema, produce_batch, producer_error, release_producer, producer};
    unreleased++;
    return stream;
}

/* Creates a table of the rows (id, id) for 0 <= id < count. */
static inline paimonidx_table *make_table(const char *path, int64_t count) {
    struct ArrowSchema schema = rows_schema();
    struct ArrowArrayStream rows = make_rows(0, count, 1);
    paimonidx_table *table;
    OK(paimonidx_create_table(path, &schema, NULL, &table, NULL, &error));
    OK(paimonidx_append(table, &rows, NULL, NULL, NULL, &error));
    return table;
}

static inline int64_t sum_column(const struct ArrowArray *column) {
    int64_t sum = 0;
    for (int64_t i = 0; i < column->length; i++) sum += ((const int64_t *)column->buffers[1])[column->offset + i];
    return sum;
}

/* Reads and releases a stream, through the plain Arrow interface. */
static inline int64_t sum_amounts(struct ArrowArrayStream *stream) {
    int64_t sum = 0;
    for (;;) {
        struct ArrowArray batch;
        CHECK(stream->get_next(stream, &batch) == 0);
        if (!batch.release) break;
        sum += sum_column(batch.children[1]);
        batch.release(&batch);
    }
    stream->release(stream);
    return sum;
}

static inline void check_nothing_is_left(void) {
    CHECK(unreleased == 0);
    CHECK(paimonidx_live_handles() == 0);
    CHECK(paimonidx_live_bytes() == 0);
}
