"""The comparison with the release."""

from .report import Results, over_rounds


def rounds(*seconds):
    return over_rounds([{"Load": {"value": value, "unit": "s", "runs": 1}} for value in seconds])


def test_the_ratio_is_todays_median_over_the_releases():
    jobs = {"both": {"paimonidx": rounds(3, 9, 2), "release": rounds(2, 1, 4)}, "ours": {"paimonidx": rounds(1)}}
    [table] = Results(jobs, 1).against_release()
    cells = [cell.strip() for cell in table.splitlines()[-1].strip("|").split("|")]
    assert cells == ["Load", "3 s", "2 s", "1.50x", "1.50 9.00 0.50"]
