"""--catalog, and the commands for databases and tables."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def configuration(tmp_path, monkeypatch):
    monkeypatch.setenv("PAIMONIDX_CATALOGS", str(tmp_path / "catalogs.ini"))


def test_a_catalog_from_a_file_and_the_environment(cli, save, monkeypatch, tmp_path):
    save("catalogs.ini", "\ufeff[my-lake]\r\nwarehouse = 100%\r\ntable-default.Owner: file\r\n")
    monkeypatch.setenv("PAIMONIDX_CATALOG_MY_LAKE__TABLE_DEFAULT__TEAM", "variable")

    def run(*arguments, **settings):
        return cli(*arguments, "--catalog", "my-lake", **settings).out

    rows = save("rows.csv", "id,v\n1,a\n")
    run("create", "shop.t", rows, code=3)
    run("database", "create", "shop")
    run("database", "create", "shop", "--exist-ok")
    run("create", "shop.t", rows)
    run("create", "shop.t", rows, code=4)
    run("create", "shop.t", rows, "--exist-ok")
    run("table", "rename", "shop.t", "shop.u")
    assert (run("database", "list"), run("table", "list", "shop")) == ("shop\n", "u\n")
    assert run("list", "--format", "csv") == "database,table\nshop,u\n"
    assert run("query", "shop.u", "--count") == "1\n"
    info = run("info", "shop.u", "--format", "json")
    assert '"Owner": "file"' in info and '"team": "variable"' in info
    run("info", "shop.u", "--storage-option", "region=x", code=2)
    run("table", "drop", "shop.u")
    run("database", "drop", "shop")
    assert list((tmp_path / "100%").iterdir()) == []


def test_an_indented_line_is_an_option_of_its_own(cli, save):
    save("catalogs.ini", "[prod]\nwarehouse = wh\n  s3.secret-key = s3cr3t\n")
    cli("database", "create", "shop", "--catalog", "prod")
    assert Path("wh/shop.db").is_dir()


def test_a_catalog_that_is_not_configured(cli, save):
    save("catalogs.ini", "[prod]\nwarehouse = wh\n")
    message = cli("database", "list", "--catalog", "prd", code=3).err
    assert "(it has prod)" in message and "PAIMONIDX_CATALOG_PRD__WAREHOUSE" in message


@pytest.mark.parametrize("text", ["\ntoken = s3cr3t\n", "[prod]\ns3cr3t\n"])
def test_a_damaged_file_is_not_quoted(cli, save, text):
    save("catalogs.ini", text)
    message = cli("database", "list", "--catalog", "prod", code=1).err
    assert "line 2" in message and "s3cr3t" not in message
