"""What one layer of settings says about indexes: the options, a lock, or pip's or uv's configuration."""

from collections.abc import Iterable

from msgspec import Struct

from wheelguard.index.address import as_url


class Layer(Struct, frozen=True, kw_only=True):
    """Every location is a URL."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    # Indexes that serve only the packages bound to them. They matter for their credentials.
    explicit_urls: tuple[str, ...] = ()
    cert: str | None = None
    client_cert: str | None = None
    proxy: str | None = None

    @property
    def urls(self) -> tuple[str, ...]:
        main = (self.index_url,) if self.index_url else ()
        return (*main, *self.extra_index_urls, *self.find_links, *self.explicit_urls)


def as_urls(locations: Iterable[str], named_by: str, base: str = ".") -> tuple[str, ...]:
    return tuple(as_url(location, named_by, base) for location in locations)


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "y", "yes", "t", "true", "on")
