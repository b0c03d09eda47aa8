/*
 * Creates a table, indexes it, upserts and looks rows up, with no Arrow library.
 *
 *     cc stock.c $(pkg-config --cflags --libs paimonidx) -o stock && ./stock warehouse/shop.db/stock
 */
#include <inttypes.h>
#include <paimonidx.h>
#include <stdio.h>
#include <stdlib.h>

enum { COLUMNS = 2 };
static const char *const NAMES[COLUMNS] = {"sku", "quantity"};

static paimonidx_error error;

static void check(paimonidx_status status) {
    if (status == PAIMONIDX_OK) return;
    fprintf(stderr, "stock: %s\n", error.message);
    error.release(&error);
    exit(EXIT_FAILURE);
}

/*
 * One batch of int64 columns, as an Arrow stream. The library has released its input
 * by the time a call returns, so all of this may lie on the caller's stack.
 */
typedef struct {
    int64_t length;
    const int64_t *values[COLUMNS];
    bool sent;
    struct ArrowSchema fields[COLUMNS], *field_list[COLUMNS];
    struct ArrowArray columns[COLUMNS], *column_list[COLUMNS];
    const void *buffers[COLUMNS][2], *no_validity;
    struct ArrowArrayStream stream;
} rows;

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_array(struct ArrowArray *array) { array->release = NULL; }
static void release_stream(struct ArrowArrayStream *stream) { stream->release = NULL; }

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    rows *r = stream->private_data;
    for (int i = 0; i < COLUMNS; i++) {
        r->fields[i] = (struct ArrowSchema){.format = "l", .name = NAMES[i], .release = release_schema};
        r->field_list[i] = &r->fields[i];
    }
    *out = (struct ArrowSchema){
        .format = "+s", .name = "", .n_children = COLUMNS, .children = r->field_list, .release = release_schema};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    rows *r = stream->private_data;
    out->release = NULL; /* the end of the stream */
    if (r->sent) return 0;
    r->sent = true;
    for (int i = 0; i < COLUMNS; i++) {
        r->buffers[i][1] = r->values[i];
        r->columns[i] = (struct ArrowArray){
            .length = r->length, .n_buffers = 2, .buffers = r->buffers[i], .release = release_array};
        r->column_list[i] = &r->columns[i];
    }
    *out = (struct ArrowArray){.length = r->length, .n_buffers = 1, .buffers = &r->no_validity,
                               .n_children = COLUMNS, .children = r->column_list, .release = release_array};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static struct ArrowArrayStream *stream_of(rows *r) {
    r->stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, r};
    return &r->stream;
}

/* The columns are NOT NULL, so there is no validity bitmap to consult. */
static int64_t value_at(const struct ArrowArray *batch, int column, int64_t row) {
    const struct ArrowArray *array = batch->children[column];
    return ((const int64_t *)array->buffers[1])[batch->offset + array->offset + row];
}

static void print_rows(paimonidx_table *table, const char *filter) {
    paimonidx_scan_options query = {.struct_size = sizeof query, .filter = filter, .order_by = "sku"};
    paimonidx_scan *scan;
    struct ArrowArrayStream stream;
    check(paimonidx_plan_scan(table, &query, &scan, NULL, &error));
    check(paimonidx_read_scan(scan, &stream, NULL, &error));
    for (;;) {
        struct ArrowArray batch;
        check(paimonidx_next_batch(&stream, &batch, &error));
        if (!batch.release) break;
        for (int64_t row = 0; row < batch.length; row++) {
            printf("sku %" PRId64 ": %" PRId64 "\n", value_at(&batch, 0, row), value_at(&batch, 1, row));
        }
        batch.release(&batch);
    }
    stream.release(&stream);
    check(paimonidx_close_scan(scan, &error));
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: stock NEW_TABLE_DIRECTORY\n");
        return 2;
    }
    const char *key[] = {"sku", NULL};
    rows first = {.length = 3, .values = {(int64_t[]){101, 102, 103}, (int64_t[]){5, 0, 7}}};
    rows changes = {.length = 2, .values = {(int64_t[]){102, 104}, (int64_t[]){40, 9}}};

    struct ArrowSchema schema;
    paimonidx_table *table;
    get_schema(stream_of(&first), &schema);
    check(paimonidx_create_table(argv[1], &schema, NULL, &table, NULL, &error));
    check(paimonidx_append(table, stream_of(&first), NULL, NULL, NULL, &error));
    check(paimonidx_build_index(table, key, NULL, NULL, NULL, &error));

    paimonidx_upsert_options options = {.struct_size = sizeof options, .on = key};
    paimonidx_write_result result = {.struct_size = sizeof result};
    check(paimonidx_upsert(table, stream_of(&changes), &options, &result, NULL, &error));
    printf("%" PRId64 " updated, %" PRId64 " inserted\n", result.updated, result.inserted);

    print_rows(table, "sku >= 102");
    check(paimonidx_close_table(table, &error));
    return EXIT_SUCCESS;
}
