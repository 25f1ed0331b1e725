import click
import pytest

from wheelguard.cli import commands


def help_of(name):
    command = commands.get_command(None, name)
    return command.get_help(click.Context(command))


@pytest.mark.parametrize("name", ["verify", "fetch", "install", "approve"])
def test_help_offers_env_only_where_it_is_taken(name):
    assert ("--env" in help_of(name)) == (name == "verify")


@pytest.mark.parametrize("name", ["evidence", "cache", "advisories", "trust-root"])
def test_no_summary_of_a_subcommand_is_cut(name):
    assert "..." not in help_of(name).partition("Commands:")[2]
