from absazoo.registry import lookup
from absazoo.reports.models import describe_models
from bench.model_table import PAGE, PLACE, model_table
from bench.pages import with_table


def built_in():
    """Other tests register plugins in this process."""
    return [
        it for it in describe_models() if lookup(it["name"]).plugin.startswith("absazoo_models.")
    ]


def test_the_table_is_current():
    page = PAGE.read_text("utf-8")
    assert page == with_table(page, PLACE, model_table(built_in())), (
        "run `python -m bench.model_table`"
    )


def test_a_missing_model_would_show():
    page, (dropped, *rest) = PAGE.read_text("utf-8"), built_in()
    lost = set(page.splitlines()) - set(with_table(page, PLACE, model_table(rest)).splitlines())
    assert [line.split("`")[1] for line in lost] == [dropped["name"]]
