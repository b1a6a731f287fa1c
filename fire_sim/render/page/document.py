"""Assembly of the page from its template, scripts, styles and data."""

import html
from functools import cache

import jinja2

from fire_sim.render.durations import validate_minute
from fire_sim.render.page.payload import build_payload
from fire_sim.render.scene import Subjects, get_subjects_by_title

MAX_PAGE_PANELS = 4
_IFRAME_HEIGHT_PX = 760


def render_page(subjects: Subjects, heading: str = "", minute: float | None = None) -> str:
    """Return an interactive replay as one HTML document that makes no requests.

    Args:
        subjects: A `Recording` or a `Simulation`, or a dict of up to 4 by their titles.
        heading: A line above the panels.
        minute: The time at which the page opens, in minutes from ignition. By default the end.
    """
    validate_minute(minute)
    payload = build_payload(get_subjects_by_title(subjects, MAX_PAGE_PANELS), minute)
    template = _create_environment().get_template("page.html.jinja")
    return template.render(heading=heading, payload=payload)


def render_iframe(subjects: Subjects, heading: str = "") -> str:
    """Return the page of `render_page` in a sandboxed iframe element, for a notebook."""
    return (
        f'<iframe title="Fire replay" sandbox="allow-scripts" width="100%" '
        f'height="{_IFRAME_HEIGHT_PX}" style="border: 0" '
        f'srcdoc="{html.escape(render_page(subjects, heading))}"></iframe>'
    )


@cache
def _create_environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "")
    environment = jinja2.Environment(loader=loader, autoescape=True, keep_trailing_newline=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals["read_source"] = lambda name: loader.get_source(environment, name)[0]
    return environment
