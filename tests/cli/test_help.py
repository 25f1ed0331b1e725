import pytest

from tests.kit.run import in_process


def help_of(name):
    return in_process(name, "--help").stdout


@pytest.mark.parametrize("name", ["verify", "fetch", "install", "approve"])
def test_help_offers_env_only_where_it_is_taken(name):
    assert ("--env" in help_of(name)) == (name == "verify")


@pytest.mark.parametrize("name", ["evidence", "cache", "advisories", "trust-root"])
def test_no_summary_of_a_subcommand_is_cut(name):
    assert "..." not in help_of(name).partition("Commands:")[2]


def test_options_stand_under_their_headings():
    own, _, shared = help_of("install").partition("\nPolicy:\n")
    assert ("--installer" in own, "--index-url" in own) == (True, False)
    assert "--index-url" in shared.partition("\nIndexes and the cache:\n")[2]
    assert "\nTarget:\n" not in help_of("serve")
