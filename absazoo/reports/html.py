"""Self-contained HTML pages. Every value is escaped, so users' text stays text."""

import base64
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render(template: str, **values: Any) -> str:
    """Fill a file of `templates/`. Pages extend `base.html`."""
    return _environment.get_template(template).render(**values)


def inline(figure: Figure) -> str:
    """A figure as the `src` of an image. In a template: `{{ figure | inline }}`."""
    from absazoo.reports.plots import as_svg

    return "data:image/svg+xml;base64," + base64.b64encode(as_svg(figure).encode()).decode()


_environment = Environment(
    loader=PackageLoader("absazoo.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters["inline"] = inline
