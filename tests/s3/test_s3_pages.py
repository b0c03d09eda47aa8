"""The blocks of the manual that use S3."""

import pytest

import manual
from installed import install


@pytest.mark.parametrize("page", manual.pages_that_need("s3"), ids=lambda page: page.name)
def test_page(page, proxy, tmp_path):
    blocks = manual.runnable(page, ["s3"])
    assert not any("endpoint" in block.text.lower() for block in blocks), "a block would leave the tests' server"
    variables = {} if all(block.language == "python" for block in blocks) else install(tmp_path / "prefix")
    manual.run_page(page, tmp_path, variables, "s3")
    assert proxy.requests
