"""The list of pages."""

from collections.abc import Callable
from dataclasses import dataclass

from dash.development.base_component import Component

from .settings import View

Layout = Callable[[View], Component]


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    order: int
    layout: Layout


PAGES: dict[str, Page] = {}


def register_page(path: str, title: str, order: int) -> Callable[[Layout], Layout]:
    """Serve the decorated layout at `path`, and list it in the navigation by `order`."""

    def register(layout: Layout) -> Layout:
        PAGES[path] = Page(path, title, order, layout)
        return layout

    return register


def pages_in_order() -> list[Page]:
    return sorted(PAGES.values(), key=lambda page: page.order)
