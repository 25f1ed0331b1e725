from tests.kit.index_fixtures import index, no_configured_index

__all__ = ["index", "no_configured_index"]
