"""What a name says of the thing that it stands for. Names are compared word by word, in any style."""

import functools
import re

_WORD = re.compile(r"[A-Z]{2,}+(?![a-z])|[A-Z]?[a-z]++|[A-Z]")


@functools.lru_cache(maxsize=1 << 12)
def words_of(name: str) -> tuple[str, ...]:
    """`apiKey`, `API_KEY` and `X-Api-Key` all end in `api`, `key`."""
    return tuple(word.lower() for word in _WORD.findall(name[:200]))


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SECRETS = _set(
    "password passwords passwd pwd passphrase passcode secret secrets token apikey apisecret privkey "
    "privatekey secretkey keypair keyfile pkey coldkey hotkey credential credentials creds mnemonic seed "
    "auth authorization bearer jwt cookie cookies pat dsn otp xprv wif sk pw netrc getpass"
)
# `key` alone is mostly a mapping's.
_KINDS_OF_KEY = _set(
    "api private priv secret access signing sign ssh auth master encryption license app client session "
    "account service wallet rsa subscription admin deploy consumer root shared"
)
# After a secret's word, these still mean the secret. Any other, as in `token_url`, is only about it.
_FORMS = _set(
    "str string bytes hex value data raw text content contents header headers phrase words json pem key "
    "b hash encoded plain plaintext jar dict bs"
)
# Parsers and language models have tokens too.
_NOT_SECRET = _set(
    "max min num next pad eos bos unk sep cls mask stop start end page random is has use no public pub"
)


@functools.lru_cache(maxsize=1 << 12)
def is_secret(name: str) -> bool:
    """Whether it names a token, a key or a password."""
    words = words_of(name)
    if not _NOT_SECRET.isdisjoint(words):
        return False
    for index in reversed(range(len(words))):
        word = words[index]
        if word in _SECRETS or (word in ("key", "keys") and (name.isupper() or _KINDS_OF_KEY & set(words))):
            return True
        if word not in _FORMS:
            break
    return False


# Keywords that say what a reply looks like. A field that they name is one that comes back.
OF_THE_REPLY = _set("schema response_model cast_to")

# Variables that hold somebody else's credentials, whichever package reads them.
FOREIGN_VARIABLE = re.compile(
    r"(?:AWS|AZURE|GOOGLE|GCP|GH|GITHUB|GITLAB|CI|NPM|PYPI|TWINE|SSH|VAULT|DOCKER)_"
)

# What holds an address for people to read, or one that only identifies something.
LINKS = _set(
    "doc docs documentation help homepage home website issue issues bug bugs tracker license licence "
    "copyright author authors maintainer maintainers contact credits citation paper reference references "
    "description desc docstring epilog usage message msg hint warning error example examples "
    "placeholder link links "
    "href changelog about guide tutorial faq forum community support wiki readme learn see more notice "
    "namespace namespaces ns nsmap xmlns xsd schema schemas dtd vocab vocabulary ontology spec specification "
    "deprecated deprecation banner title summary note comment terms privacy pricing sponsor donate funding "
    "tests referer"
)
# Calls whose text is shown to people.
MESSAGES = _set(
    "print pprint pp echo secho debug info warning warn error exception critical fatal log trace "
    "deprecated deprecate gettext ngettext fail skip exit"
)
_POSTING = _set("send post upload push submit")
_MESSAGE_ENDINGS = ("Error", "Exception", "Warning")
# What holds the address that requests go to.
ENDPOINTS = _set(
    "base baseurl api endpoint endpoints host hostname server gateway rpc entrypoint registry index upload "
    "webhook backend origin domain netloc relay broker collector ingest hosts servers"
)
RECIPIENTS = _set("to cc bcc recipient recipients")
ADDRESSES = _set("url urls uri address addr mirror mirrors")
# Beside one of those, or in the address itself, these say that it is a service's.
SERVICES = _set("api apis token auth oauth login upload rpc graphql ws wss ingest telemetry download simple")
# What holds a bare host name, which elsewhere could as well be a file's or a module's.
HOSTS = _set("host hosts hostname server servers domain endpoint netloc gateway relay broker")
# Calls that may send what they are given, when nothing else is known of them.
SENDING = _set(
    "get post put patch delete head request send sendall sendto sendmail fetch urlopen open connect "
    "connection upload submit call query resolve lookup stream emit publish push report track client session "
    "api http gethostbyname getaddrinfo download urlretrieve invoke dispatch notify transmit login"
)
# Calls whose first argument is a host, if it looks like one.
CONNECTING = _set("connect connection channel resolve lookup")
# A class with one of these in its name keeps an address in order to send requests there.
CLIENTS = _set("client api session transport config configuration settings connection")
_NETWORK = re.compile(
    r"\b(?:requests|httpx|aiohttp|urllib3?|urlopen|socket|[sS]ession|http(?!:)|ssl|websockets?|grpc)\b"
)


@functools.lru_cache(maxsize=4)
def may_request(source: str) -> bool:
    """Whether a file's text has a word that goes with making requests."""
    return _NETWORK.search(source) is not None


def is_message_call(name: str) -> bool:
    words = words_of(name)
    is_shown = not MESSAGES.isdisjoint(words[:1] + words[-1:]) and _POSTING.isdisjoint(words)
    return name == "_" or name.endswith(_MESSAGE_ENDINGS) or is_shown
