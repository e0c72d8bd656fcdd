"""Follow a listing from page to page. One that cannot be followed to its end raises `PartialError`."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

from trainwatch_widgets import wording
from trainwatch_widgets.errors import PartialError
from trainwatch_widgets.sources.cloud.connection import Connection
from trainwatch_widgets.sources.replies import Json, items, link

T = TypeVar("T")

MOST_PAGES = 200


class Page(NamedTuple):
    """`next` is whatever asks for the page after it: a token, a link or an offset. The last has None."""

    items: object
    next: object = None


def follow(read: Callable[[object], Page], most: int = MOST_PAGES) -> Iterator[Json]:
    """Yield the items of all pages. `read` is given None, and then each page's `next`."""
    asked: list[object] = [None]
    before = None
    while True:
        page = read(asked[-1])
        repeats = page.next and page.next in asked
        if not (repeats and page.items == before):
            yield from map(dict, items(page.items))
        if not page.next or (repeats and not page.items):
            return
        if repeats:
            raise PartialError("the list breaks off, as the service gives the same page again.")
        if len(asked) >= most:
            raise PartialError(f"only the first {wording.count(most, 'page')} of the list are read.")
        asked.append(page.next)
        before = page.items


def token_pages(
    ask: Callable[[object], Json], key: str, token_key: str, most: int = MOST_PAGES
) -> Iterator[Json]:
    """Yield the items under `key`. `ask` is given None, and then each reply's value for `token_key`."""

    def read(token: object) -> Page:
        reply = ask(token)
        return Page(reply.get(key), reply.get(token_key))

    return follow(read, most)


def linked_pages(
    connection: Connection, url: str, *, most: int = MOST_PAGES, tokens: tuple[str, ...] = (), **query: object
) -> Iterator[Json]:
    """Yield the items of a listing in Azure's manner, which goes on by a link or by a token.

    `tokens` are the parameters in which the service may want the token back. Each is tried in turn.
    """
    names = list(tokens or ["continuationToken"])

    def read(place: object) -> Page:
        if place is None:
            reply = connection.call(url, "GET", None, **query)
        elif isinstance(place, _Token):
            reply = connection.call(url, "GET", None, **query, **{names[0]: place.text})
            while reply.get("continuationToken") == place.text and names[1:]:  # it took no notice of that one
                names.pop(0)
                reply = connection.call(url, "GET", None, **query, **{names[0]: place.text})
        elif _is_beside(str(place), url):
            reply = connection.call(str(place))
        else:  # the user's token goes only where the listing began
            raise PartialError("the list goes on at another address, which is not followed.")
        onward = reply.get("nextLink") or reply.get("odata.nextLink")
        token = reply.get("continuationToken")
        by_token = token and not _is_beside(link(onward) or "", url)
        return Page(reply.get("value"), _Token(str(token)) if by_token else onward)

    return follow(read, most)


def gathered(listing: Iterable[T]) -> list[T]:
    """Return a list of all items. If it breaks off, the error holds those that came before."""
    found: list[T] = []
    try:
        found.extend(listing)
    except PartialError as error:
        error.partial = found
        raise
    return found


class _Token(NamedTuple):
    text: str


def _is_beside(other: str, url: str) -> bool:
    """A link may name the port that the first URL left out."""
    first, second = (urlsplit(link(one) or "") for one in (other, url))
    hosts = {parts.netloc.lower().removesuffix(":443") for parts in (first, second)}
    return first.scheme == second.scheme and len(hosts) == 1
