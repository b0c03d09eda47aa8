/*
 * Builds rows and reads results with nanoarrow, and takes a parameter from text.
 *
 *     cc prices_nanoarrow.c nanoarrow.c -I. $(pkg-config --cflags --libs paimonidx) -o prices
 *     ./prices warehouse/shop.db/prices
 */
#include <nanoarrow/nanoarrow.h>
#include <paimonidx.h>
#include <stdio.h>
#include <stdlib.h>

#define COLUMNS "name STRING NOT NULL, price DOUBLE"

static paimonidx_error error;

static void check(paimonidx_status status) {
    if (status == PAIMONIDX_OK) return;
    fprintf(stderr, "prices: %s\n", error.message);
    error.release(&error);
    exit(EXIT_FAILURE);
}

static void check_arrow(ArrowErrorCode code) {
    if (code == NANOARROW_OK) return;
    fprintf(stderr, "prices: nanoarrow: %s\n", strerror(code));
    exit(EXIT_FAILURE);
}

/* A negative price stands for an unknown one. */
static void make_rows(const char *const *names, const double *prices, int count, struct ArrowArrayStream *rows) {
    struct ArrowSchema schema;
    struct ArrowArray batch;
    check(paimonidx_parse_schema(COLUMNS, &schema, &error));
    check_arrow(ArrowArrayInitFromSchema(&batch, &schema, NULL));
    check_arrow(ArrowArrayStartAppending(&batch));
    for (int i = 0; i < count; i++) {
        struct ArrowArray *price = batch.children[1];
        check_arrow(ArrowArrayAppendString(batch.children[0], ArrowCharView(names[i])));
        check_arrow(prices[i] < 0 ? ArrowArrayAppendNull(price, 1) : ArrowArrayAppendDouble(price, prices[i]));
        check_arrow(ArrowArrayFinishElement(&batch));
    }
    check_arrow(ArrowArrayFinishBuildingDefault(&batch, NULL));
    check_arrow(ArrowBasicArrayStreamInit(rows, &schema, 1)); /* which takes the schema, and then the batch */
    ArrowBasicArrayStreamSetArray(rows, 0, &batch);
}

static void print_rows(paimonidx_scan *scan) {
    struct ArrowSchema schema;
    struct ArrowArrayView view;
    struct ArrowArrayStream stream;
    check(paimonidx_scan_schema(scan, &schema, &error));
    check_arrow(ArrowArrayViewInitFromSchema(&view, &schema, NULL));
    check(paimonidx_read_scan(scan, &stream, NULL, &error));
    for (;;) {
        struct ArrowArray batch;
        check(paimonidx_next_batch(&stream, &batch, &error));
        if (!batch.release) break;
        check_arrow(ArrowArrayViewSetArray(&view, &batch, NULL));
        for (int64_t row = 0; row < batch.length; row++) {
            struct ArrowStringView name = ArrowArrayViewGetStringUnsafe(view.children[0], row);
            printf("%.*s: ", (int)name.size_bytes, name.data);
            if (ArrowArrayViewIsNull(view.children[1], row)) {
                puts("unknown");
            } else {
                printf("%.2f\n", ArrowArrayViewGetDoubleUnsafe(view.children[1], row));
            }
        }
        ArrowArrayRelease(&batch);
    }
    ArrowArrayStreamRelease(&stream);
    ArrowArrayViewReset(&view);
    ArrowSchemaRelease(&schema);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: prices NEW_TABLE_DIRECTORY\n");
        return 2;
    }
    const char *key[] = {"name", NULL};
    struct ArrowSchema schema;
    struct ArrowArrayStream rows, params;
    paimonidx_table *table;
    check(paimonidx_parse_schema(COLUMNS, &schema, &error));
    check(paimonidx_create_table(argv[1], &schema, NULL, &table, NULL, &error));
    make_rows((const char *[]){"tea", "cocoa", "baker's yeast"}, (double[]){3.5, -1, 0.8}, 3, &rows);
    check(paimonidx_append(table, &rows, NULL, NULL, NULL, &error));
    check(paimonidx_build_index(table, key, NULL, NULL, NULL, &error));

    paimonidx_scan *scan;
    paimonidx_scan_options query = {
        .struct_size = sizeof query, .filter = "name <> $name", .params = &params, .order_by = "name"};
    check(paimonidx_parse_rows("name STRING", (const char *[]){"baker's yeast"}, 1, &params, &error));
    check(paimonidx_plan_scan(table, &query, &scan, NULL, &error));
    print_rows(scan);
    check(paimonidx_close_scan(scan, &error));
    check(paimonidx_close_table(table, &error));
    return EXIT_SUCCESS;
}
