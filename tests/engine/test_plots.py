import pytest
from defusedxml.ElementTree import fromstring

from absazoo.reports.plots import as_svg, confusion_figure


@pytest.mark.filterwarnings("error")
def test_class_names_in_any_script_stay_text_in_a_figure():
    classes = ["好", "$5 <or> $6"]
    picture = fromstring(as_svg(confusion_figure([[3, 1], [0, 7]], classes, "A title")))
    assert {*classes, "3", "7"} <= set(picture.itertext())
