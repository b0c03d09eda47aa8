/* Makes, renames and drops a table by name. */
#include "rows.h"

static void check_names(paimonidx_bytes *names, const char *expected) {
    CHECK(strcmp(names->data, expected) == 0);
    names->release(names);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *options[] = {"warehouse", argv[1], NULL};
    paimonidx_catalog *catalog;
    paimonidx_bytes names;
    OK(paimonidx_open_catalog(options, &catalog, NULL, &error));
    OK(paimonidx_catalog_create_database(catalog, "shop", false, NULL, &error));
    OK(paimonidx_catalog_list_databases(catalog, &names, NULL, &error));
    check_names(&names, "[\"shop\"]");

    paimonidx_table *table;
    paimonidx_create_options create = {.struct_size = sizeof create, .exist_ok = true};
    for (int i = 0; i < 2; i++) {
        struct ArrowSchema schema = rows_schema();
        OK(paimonidx_catalog_create_table(catalog, "shop.a", &schema, &create, &table, NULL, &error));
        OK(paimonidx_close_table(table, &error));
    }
    OK(paimonidx_catalog_rename_table(catalog, "shop.a", "shop.b", NULL, &error));
    OK(paimonidx_catalog_list_tables(catalog, "shop", &names, NULL, &error));
    check_names(&names, "[\"b\"]");
    EXPECT(PAIMONIDX_NOT_FOUND, "shop.a", paimonidx_catalog_open_table(catalog, "shop.a", NULL, &table, NULL, &error));
    EXPECT(PAIMONIDX_INVALID_INPUT, "name", paimonidx_catalog_rename_table(catalog, "shop.b", NULL, NULL, &error));
    OK(paimonidx_catalog_open_table(catalog, "shop.b", NULL, &table, NULL, &error));
    OK(paimonidx_close_table(table, &error));

    OK(paimonidx_catalog_drop_table(catalog, "shop.b", NULL, &error));
    OK(paimonidx_catalog_drop_database(catalog, "shop", NULL, &error));
    OK(paimonidx_close_catalog(catalog, &error));
    EXPECT(PAIMONIDX_INVALID_INPUT, "closed", paimonidx_catalog_list_databases(catalog, &names, NULL, &error));
    check_nothing_is_left();
    return 0;
}
