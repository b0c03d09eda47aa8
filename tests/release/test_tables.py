"""Today's code reads and continues the release's tables, and the release can then take them back."""

from datetime import timedelta

import pytest

from .tables import KINDS, Table


@pytest.mark.parametrize("kind", KINDS)
def test_the_builds_take_turns(kind, path, release, today):
    table = Table(release, path, KINDS[kind])
    for writer, reader in [(release, today), (release, today), (today, release), (release, today)]:
        table.write_round(writer)
        for build in (writer, reader):
            table.check(build)
            table.check_history(build)


@pytest.mark.parametrize("kind", KINDS)
def test_upkeep_of_the_releases_table_loses_nothing(kind, path, release, today):
    table = Table(release, path, KINDS[kind])
    table.write_round(release)
    table.write_round(release)
    for method, options in [
        ("remove_orphans", {"older_than": timedelta(0)}),
        ("compact", {}),
        ("compact", {"full": True}),
        ("expire_snapshots", {"keep": 1}),
    ]:
        table.change(today, method, **options)
        table.check(today)
    table.check(release)


@pytest.mark.parametrize("kind", KINDS)
def test_the_releases_package_runs_on_todays_library(kind, path, release, old_package):
    table = Table(old_package, path, KINDS[kind])
    table.write_round(old_package)
    table.write_round(old_package)
    table.check_history(old_package)
    table.change(old_package, "compact", full=True)
    table.change(old_package, "expire_snapshots", keep=1)
    table.check(old_package)
    table.check(release)
