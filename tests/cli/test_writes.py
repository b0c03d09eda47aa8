"""merge, update and delete, an overwrite with --where, and the conditions of a commit."""

import pytest

import paimonidx as pi

T = "wh/db.db/t"
CDC = ["--when-matched", "delete", "--if", "op = 'D'", "--when-matched", "update"]
CDC += ["--when-not-matched", "insert", "--if", "op <> 'D'"]
EVENTS = {
    "e.csv": "ID,n,note,op,version\n1,12,late,U,10\n1,11,early,U,9\n2,,,D,1\n4,40,new,I,1\n5,,,D,1\n",
    "e.jsonl": '{"id": 1, "n": 12, "note": "late", "op": "U", "version": 10}\n'
    '{"id": 1, "n": 11, "note": "early", "op": "U", "version": 9}\n'
    '{"id": 2, "n": null, "note": null, "op": "D", "version": 1}\n'
    '{"id": 4, "n": 40, "note": "new", "op": "I", "version": 1}\n',
}
START = "1,10,a 2,20,b 3,30,c"


@pytest.fixture
def rows(cli, request):
    """Makes the table, and returns a function that reads it."""
    schema = ["--schema", "id BIGINT, n INT NOT NULL, note STRING", *getattr(request, "param", [])]
    cli("create", T, "-", *schema, stdin="id,n,note\n" + START.replace(" ", "\n"))
    return lambda: " ".join(cli("query", T, "--order-by", "id", "-f", "csv", "--no-header").out.splitlines())


@pytest.mark.parametrize("rows", [[], ["--primary-key", "id"]], indirect=True)
@pytest.mark.parametrize("name", EVENTS)
def test_merge_applies_events_by_columns_that_the_table_lacks(cli, save, rows, name):
    done = cli("merge", T, "--on", "id", *CDC, save(name, EVENTS[name]), "--order-by", "version")
    assert done.out.startswith("inserted 1 row, updated 1 row, deleted 1 row (snapshot ") and not done.err
    assert rows() == "1,12,late 3,30,c 4,40,new"


def test_clauses_apply_in_order_with_their_own_conditions_and_values(cli, rows):
    clauses = ["--when-matched", "update", "--if", "paid > 5", "--if", "n > 0 -- both", "--set", "N=n - paid"]
    clauses += ["--when-matched", "update", "--set", "note=$why", "--set", "n = 0", "--param", "why=it's"]
    clauses += ["--when-not-matched-by-source", "update", "--set", "n=-n"]
    done = cli("merge", T, "-", "--on", "id", *clauses, stdin="id,paid,nite\n1,6,x\n2,1,y\n9,1,z\n")
    assert rows() == "1,4,a 2,0,it's 3,-30,c"
    assert 'neither the table nor a clause has them: "nite"' in done.err


def test_merge_adds_the_columns_that_it_writes(cli, rows):
    events = "id,n,op,day\n1,3000000000,U,2026-01-31\n2,,D,\n"
    cli("merge", T, "-", "--on", "id", *CDC, "--schema-mode", "merge", "--except", "op", stdin=events)
    assert rows() == "1,3000000000,a,2026-01-31 3,30,c,"


@pytest.mark.parametrize("events", ["id,op,version\n", "", "[]"])
def test_an_empty_batch_merges_nothing(cli, rows, events):
    flags = ["--format", "csv" if "id" in events else "jsonl", "--order-by", "version"]
    clause = ["--when-matched", "delete", "--if", "version > 1"]
    assert "deleted 0 rows" in cli("merge", T, "-", "--on", "id", *clause, *flags, stdin=events).out


def test_a_change_feed_merges_only_if_a_clause_looks_at_the_kinds(cli, rows):
    feed, update = "id,n,_ROW_KIND\n1,10,-D\n2,21,+U\n", ["--on", "id", "--when-matched", "update"]
    assert "marks changes" in cli("merge", T, "-", *update, stdin=feed, code=1).err
    cli("merge", T, "-", "--when-matched", "delete", "--if", "_ROW_KIND = '-D'", *update, stdin=feed)
    assert rows() == "2,21,b 3,30,c"


def test_update(cli, rows):
    assert cli("update", T, "id > 1", "--set", "n=n + 1", "--set", "note='x=y'").out == "updated 2 rows (snapshot 2)\n"
    text = "' OR TRUE --"
    cli("update", T, "-w", "id = $id::INT", "--set", '"note"=$text', "--param", "id=1", "--param", f"text={text}")
    assert rows() == f"1,10,{text} 2,21,x=y 3,31,x=y"


def test_delete(cli, save, rows):
    assert cli("delete", T, "note = $note", "--param", "note=a").out == "deleted 1 row (snapshot 2)\n"
    assert "deleted 0 rows" in cli("delete", T, "--keys", "-", stdin="id,note\n2,c\n").out
    assert "deleted 0 rows" in cli("delete", T, "--keys", save("none.json", "[]")).out
    assert "--on leaves" in cli("delete", T, "--keys", "-", stdin="id,why\n2,asked\n", code=1).err
    assert "deleted 1 row" in cli("delete", T, "--keys", "-", "--on", "id", stdin="ID,note,why\n2,c,asked\n").out
    assert rows() == "3,30,c"


def test_overwrite_where(cli, rows):
    overwrite = ["append", T, "-", "--mode", "overwrite", "--where", "id > 1"]
    assert "outside where" in cli(*overwrite, stdin="id,n\n0,0\n", code=1).err
    cli(*overwrite, stdin="id,n\n7,70\n")
    assert rows() == "1,10,a 7,70,"


@pytest.mark.parametrize(
    "write",
    [
        ["append", T, "-"],
        ["upsert", T, "-", "--on", "id"],
        ["merge", T, "-", "--on", "id", "--when-matched", "update", "--set", "n=target.n + 1"],
        ["update", T, "TRUE", "--set", "n=n + 1"],
        ["delete", T, "id = 1"],
        ["delete", T, "--keys", "-", "--on", "id"],
    ],
)
def test_every_write_takes_the_conditions(cli, rows, write):
    cli(*write, "--if-snapshot", 1, "--commit-id", "etl:eu:7", stdin="id,n\n1,5\n")
    after = rows()
    assert after != START and pi.open_table(T).last_commit_id("etl:eu") == 7
    replay = cli(*write, "--commit-id", "etl:eu:7", stdin="id,n\n2,6\n")
    assert replay == ("skipped: job etl:eu has already committed 7 or a higher number\n", "")
    cli(*write, "--if-snapshot", 1, stdin="id,n\n2,6\n", code=6)
    assert rows() == after


def test_create_is_replayed(cli):
    cli("create", T, "-", "--commit-id", "etl:1", stdin="id\n1\n")
    assert "skipped" in cli("create", T, "-", "--commit-id", "etl:1", stdin="id\n1\n").out
    cli("create", T, "-", "--commit-id", "etl:2", stdin="id\n1\n", code=4)


def test_mistakes_change_nothing(cli, rows):
    merge, update = ["merge", T, "-", "--on", "id"], ["--when-matched", "update"]
    for command, code, message in [
        (merge, 2, "give a clause"),
        ([*merge, "--if", "TRUE", *update], 2, "there is none"),
        ([*merge, *update, "--if", " "], 2, "--if is empty"),
        ([*merge, "--when-matched", "delete", "--set", "n=1"], 2, "which deletes"),
        ([*merge, "--when-not-matched-by-source", "update"], 2, "needs --set"),
        ([*merge, *update, *update], 1, "can never apply"),
        ([*merge, *update, "--if", "opp = 'D'"], 1, "opp"),
        ([*merge, *update, "--except", "op"], 1, 'no column "op"'),
        ([*merge, *update, "--duplicates", "error"], 1, "duplicate key"),
        (["merge", T, "-", *update], 1, "--on"),
        (["update", T, "--set", "n=1"], 2, "TRUE means every row"),
        (["update", T, "TRUE", "--set", "n"], 2, "expected a column"),
        (["update", T, "TRUE", "--set", "n=1", "--set", "N=2"], 2, "n twice"),
        (["update", T, "TRUE", "--set", "n=1 // (id - 2)"], 1, "zero"),
        (["delete", T], 2, "either"),
        (["delete", T, ""], 1, "filter"),
        (["delete", T, "TRUE", "--keys", "-"], 2, "either"),
        (["delete", T, "--keys", "-", "--on", "id,note"], 1, 'lacks the key column "note"'),
        (["delete", T, "TRUE", "--commit-id", "7"], 2, "etl:42"),
        (["append", T, "-", "--where", "id = 1"], 2, "--mode overwrite"),
    ]:
        assert message in cli(*command, stdin="id,n\n1,1\n1,2\n", code=code).err, command
    assert "is empty" in cli(*merge, "--format", "jsonl", "--when-not-matched-by-source", "delete", code=1).err
    assert rows() == START
