// The main job from C++, on several threads, with progress and cancelling.
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "rows.h"

namespace {

template <typename T, paimonidx_status (*Close)(T *, paimonidx_error *)>
struct Closer {
    void operator()(T *handle) const { OK(Close(handle, &error)); }
};
using Table = std::unique_ptr<paimonidx_table, Closer<paimonidx_table, paimonidx_close_table>>;
using Scan = std::unique_ptr<paimonidx_scan, Closer<paimonidx_scan, paimonidx_close_scan>>;
using Token = std::unique_ptr<paimonidx_token, Closer<paimonidx_token, paimonidx_close_token>>;

const char *const key[] = {"id", nullptr};

template <typename T>
T sized() {
    T value{};
    value.struct_size = sizeof value;
    return value;
}

Token make_token() {
    paimonidx_token *token;
    OK(paimonidx_create_token(&token, &error));
    return Token(token);
}

ArrowArrayStream read(const Table &table, const std::string &filter, paimonidx_token *token = nullptr) {
    auto options = sized<paimonidx_scan_options>();
    options.filter = filter.c_str();
    paimonidx_scan *planned;
    OK(paimonidx_plan_scan(table.get(), &options, &planned, nullptr, &error));
    Scan scan(planned);
    ArrowArrayStream stream;
    OK(paimonidx_read_scan(scan.get(), &stream, token, &error));
    return stream;
}

void cancel_a_build_and_a_stream(const Table &table) {
    Token token = make_token();
    ArrowArrayStream stream = read(table, "id >= 0", token.get());
    auto options = sized<paimonidx_index_options>();
    options.progress_context = token.get();
    options.progress = [](void *token, int64_t, int64_t) {
        std::thread([token] { OK(paimonidx_cancel(static_cast<paimonidx_token *>(token), &error)); }).join();
        return true;
    };
    EXPECT(PAIMONIDX_CANCELLED, "", paimonidx_build_index(table.get(), key, &options, nullptr, token.get(), &error));
    ArrowArray batch;
    CHECK(stream.get_next(&stream, &batch) == ECANCELED);
    EXPECT(PAIMONIDX_CANCELLED, "", paimonidx_next_batch(&stream, &batch, &error));
    stream.release(&stream);
}

void build(const Table &table) {
    Token token = make_token();
    auto caller = std::this_thread::get_id();
    auto options = sized<paimonidx_index_options>();
    options.progress_context = &caller;
    options.progress = [](void *caller, int64_t, int64_t) {
        return *static_cast<std::thread::id *>(caller) == std::this_thread::get_id();
    };
    auto result = sized<paimonidx_write_result>();
    OK(paimonidx_build_index(table.get(), key, &options, &result, token.get(), &error));
    CHECK(result.rows == 2000 && result.snapshot_id == 2);
    int64_t done, total;
    OK(paimonidx_token_progress(token.get(), &done, &total, &error));
    CHECK(total > 0 && done == total);
}

void upsert_beside_readers(const Table &table) {
    std::vector<std::thread> readers;
    for (int first = 0; first < 4; first++) {
        readers.emplace_back([&table, first] {
            for (int id = first; id < 400; id += 4) {
                ArrowArrayStream stream = read(table, "id = " + std::to_string(id));
                CHECK(sum_amounts(&stream) == id);
            }
        });
    }
    ArrowArrayStream rows = make_rows(1999, 2001, 3);
    auto options = sized<paimonidx_upsert_options>();
    options.on = key;
    OK(paimonidx_upsert(table.get(), &rows, &options, nullptr, nullptr, &error));
    for (auto &reader : readers) reader.join();
    ArrowArrayStream stream = read(table, "id >= 1998");
    CHECK(sum_amounts(&stream) == 1998 + 3 * 1999 + 3 * 2000);
}

}  // namespace

int main(int argc, char **argv) {
    CHECK(argc == 2);
    Table table(make_table(argv[1], 2000));
    paimonidx_table *opened;
    OK(paimonidx_open_table(argv[1], nullptr, &opened, nullptr, &error));
    table.reset(opened);
    cancel_a_build_and_a_stream(table);
    build(table);
    upsert_beside_readers(table);
    table.reset();
    check_nothing_is_left();
}
