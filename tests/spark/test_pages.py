"""The blocks of the manual that use Spark. They run in this process, to share its cluster."""

import pytest

import manual


@pytest.mark.parametrize("page", manual.pages_that_need("spark"), ids=lambda page: page.name)
def test_page(page, spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = [block for block in manual.runnable(page, ["spark"]) if block.language in ("python", "pycon", "sql")]
    manual.run_blocks(blocks, {"spark": spark})
