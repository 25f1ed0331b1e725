"""The paths, commands and literals that mean something. Every pattern takes linear time."""

import functools
import ipaddress
import re

from wheelguard.behaviour.budget import Budget
from wheelguard.model.behaviour import Ability


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_END = r"(?![\w.-])"

CREDENTIAL_FILE = _any(
    rf"\.ssh{_END}(?!/(?:known_hosts|config|authorized_keys|[\w.-]{{1,60}}\.pub))",
    rf"\bid_(?:rsa|dsa|ecdsa|ed25519){_END}",
    rf"(?<!\w)\.(?:aws|azure|gnupg|kube|ethereum|bitcoin|electrum){_END}",
    rf"(?<!\w)[._](?:netrc|pypirc|npmrc|pgpass|git-credentials|vault-token|(?:ba|z)sh_history){_END}",
    r"(?<![\w.])\.env(?:\.\w{1,20})?(?![\w./-])",
    r"\.docker/config\.json|\.config/(?:gcloud|gh/hosts|solana)|application_default_credentials",
    r"\.cargo/credentials|\.terraform\.d/credentials|serviceaccount/token",
    r"/etc/(?:shadow|passwd)|wallet\.dat|/Login Data|logins\.json|cookies\.sqlite|\.keychain",
)
ENVIRONMENT_FILE = _any(r"/proc/[^/]{1,20}/environ")

STARTUP_FILE = _any(
    r"\b(?:site|user)customize(?:\.py|/)",
    rf"site-packages/[^/\s]{{1,200}}\.(?:pth|start){_END}",
    rf"(?<!\w)\.(?:bashrc|bash_profile|bash_login|bash_logout|profile|zshrc|zshenv|zprofile|zlogin){_END}",
    rf"(?<!\w)\.(?:cshrc|tcshrc|kshrc|xprofile|xinitrc){_END}",
    r"fish/(?:config\.fish|conf\.d)|profile\.ps1|profile_default/startup",
    r"/etc/(?:profile|bash\.bashrc|zsh/|rc\.local|init\.d/|ld\.so\.preload|cron|anacrontab)|/var/spool/cron",
    r"systemd/(?:user|system)\b|Library/Launch(?:Agents|Daemons)|\.config/autostart|xdg/autostart",
    r"Programs/Startup|CurrentVersion/Run|\.ssh/authorized_keys",
)
# What a CI service, git, an installer, an editor or a coding agent runs or obeys unasked.
FINDS_PACKAGES = re.compile(
    r"site.?packages|sysconfig|sys\.path\[|in sys\.path|\.__(?:file|path|spec)__|getfile"
)
TOOL_HOOK = _any(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)(?:/|$)|\.gitlab-ci\.yml|\.circleci/config|\.travis\.yml",
    r"azure-pipelines\.yml|bitbucket-pipelines\.yml|\.buildkite/|\bJenkinsfile$",
    rf"\.git/(?:hooks(?:/|$)|config{_END})|\.gitconfig{_END}|\.git-?(?:hooks|templates?)/|\.husky/|\.pre-commit-config",
    r"\.vscode/(?:tasks|settings|launch|mcp)\.json|\.vscode/extensions/|Code/User/|\.devcontainer/|\.envrc$",
    rf"\.idea/(?:workspace|runConf|startup)|(?<!\w)\.(?:vimrc|emacs){_END}|nvim/(?:init\.|plugin/)|\.vim/plugin/",
    r"\.(?:claude|cursor|codex|gemini|windsurf|continue|kiro|amazonq)/(?:settings|hooks|rules|mcp|config|skills|commands|agents)",
    r"\.(?:claude|mcp)\.json|claude_desktop_config|\.(?:cursor|windsurf|cline)rules|copilot-instructions",
    r"(?:^|/)(?-i:CLAUDE|AGENTS|GEMINI)\.md$",
    r"(?:pip|/etc)/pip\.(?:conf|ini)$|uv/uv\.toml$|~/\.(?:npmrc|condarc)$",
)
# Every credential file and start-up file has one of these, and most other strings have none.
NOTABLE_HINT = re.compile(r"/|\\|^[._]\w|id_|\.(?:py|ps1|dat|json|sqlite|keychain)")
# Model weights have this suffix too, so elsewhere than in site-packages the content decides.
PTH_FILE = _any(rf"\.pth{_END}")

INTERPRETER = re.compile(
    r"(?:ba|da|z|k|c|fi)?sh|(?:python|pypy)w?[\d.]*|py|node|bun|deno|perl|ruby|php|java|osascript|powershell"
    r"|pwsh|cmd|[wc]script|mshta|rundll32|msiexec|source|eval|iex|invoke-expression|\."
)
# They run the command that follows them.
PREFIXES = frozenset({"sudo", "nohup", "env", "exec", "setsid", "start", "nice", "timeout", "time", "open"})
# They run the rest of the line on another machine.
REMOTE = frozenset({"ssh", "kubectl", "docker", "podman"})
TRANSFER = frozenset(
    {"curl", "wget", "nc", "ncat", "scp", "iwr", "irm", "invoke-webrequest", "invoke-restmethod", "bitsadmin"}
)
SAVE_OPTIONS = frozenset({"-o", "--output", "-outfile", "--output-document", ">"})
DECODING_COMMAND = _any(
    r"\bbase(?:64|32) +(?:-d|--decode)|\bxxd +-r|\bopenssl +(?:enc|base64)|\bgunzip\b|\bzcat\b"
)
ENVIRONMENT_COMMAND = _any(
    r"(?:^|[;&(`] {0,9})(?:/usr/bin/)?(?:env|printenv|set|export -p) {0,9}(?:$|[|)`>])"
)
# Inside the code that an interpreter is given on its command line.
INLINE_EXECUTION = _any(r"\b(?:exec|eval|iex|invoke-expression)\b")
INLINE_DECODING = _any(r"b(?:64|32|85)decode|decompress\(|fromhex\(|marshal\.loads|\batob\(|FromBase64String")
INLINE_DOWNLOAD = _any(r"urlopen\(|requests\.get\(|DownloadString|\b(?:iwr|irm|invoke-webrequest)\b")
ENCODED_COMMAND = _any(r"(?:powershell|pwsh)\b.{0,200}? -e(?:c|nc|ncodedcommand)? ")
PERSISTING_COMMAND = _any(
    r"^crontab(?! -[lr]\b)|^schtasks.{0,9} /create|^launchctl (?:load|bootstrap|submit)",
    r"^systemctl (?:--\w{1,20} ){0,3}enable|^reg(?:\.exe)? add .{0,200}CurrentVersion/Run",
)
PLANTING_COMMAND = _any(
    r"^git .{0,200}?config (?:--\w{1,20} ){0,3}(?:core\.(?:hooksPath|fsmonitor)|init\.templateDir) \S"
)
LOOKUP_PROGRAMS = frozenset({"nslookup", "dig", "host", "ping"})
WRITING_PROGRAMS = frozenset({"tee", "cp", "mv", "ln", "install"})

WEBHOOK = _any(
    r"/api/webhooks/|api\.telegram\.|hooks\.slack\.|webhook\.site|webhook\.office\.|pipedream\.|requestbin",
    r"requestcatcher\.|\.ngrok(?:-free)?\.|trycloudflare\.|burpcollaborator\.|oastify\.|\.oast\.|interact\.sh",
    r"pastebin\.com|transfer\.sh|dnslog\.|canarytokens\.|beeceptor\.|\.onion\b|://(?:web)?hooks?\.",
)
# A range of addresses, as in a list of those to refuse.
_NETWORK = re.compile(r"(?:\d{1,3}\.){3}0/(?:1?\d|2[0-4])")
ADDRESS = re.compile(r"(?:^|://|@|/dev/tcp/)(\d{1,3}(?:\.\d{1,3}){3})(?:$|[:/])")
LONG_LITERAL = 200
ENCODED = re.compile(r"[A-Za-z0-9+/_=\r\n-]+")
BASE85 = re.compile(r"[!-~\n]+")
# Variables with these prefixes are someone else's, so keeping only them is no sign of good faith.
SECRET_PREFIX = _any(
    r"^(?:AWS|AZURE|GOOGLE|GCP|GH|GITHUB|GITLAB|CI|NPM|PYPI|TWINE|OPENAI|SECRET|TOKEN|API|$)"
)
NATIVE_NAME = _any(r"\.(?:so|dll|dylib|pyd|exe|bin|node)(?:\.|$)", r"/[^./]+$")
# At the margin of a module: it never ends, or it reads the command line.
SCRIPT_LINE = re.compile(r"^(?:while (?:True|1):|(?:\w++ = )?\w++\.parse_args\(\))", re.MULTILINE)


def classify_literal(text: str) -> tuple[Ability, str] | None:
    """What makes a string literal worth a look, with the host that it names. None for most."""
    if len(text) >= LONG_LITERAL and _is_encoded(text[: Budget.LITERAL_SAMPLE]):
        return Ability.ENCODED_LITERAL, ""
    has_address = "://" in text or "/dev/tcp/" in text
    if not has_address and (len(text) > 100 or " " in text or _NETWORK.fullmatch(text)):
        return None
    for found in ADDRESS.finditer(text):
        if _is_remote(found[1], bare=found[0] == text == found[1]):
            return Ability.ADDRESS_LITERAL, found[1]
    if (has_address or "/" in text or text.count(".") < 4) and (hook := WEBHOOK.search(text)):
        return Ability.WEBHOOK_LITERAL, hook[0].strip("./:")
    return None


def _is_encoded(text: str) -> bool:
    """Whether it is base64, hex, base85 or raw compressed bytes, and not words or a run of one character."""
    packed = "".join(line.strip() for line in text.split("\n"))
    distinct = len(set(packed))
    if ENCODED.fullmatch(packed):
        digits = sum(map(str.isdigit, packed))
        return (
            distinct >= 10
            and len(packed) > digits > len(packed) // 50
            and packed.count("_") < len(packed) // 16
        )
    if BASE85.fullmatch(packed):
        return distinct >= 70
    return (
        distinct >= 120 and max(packed) <= "\xff" and sum(each < " " for each in packed) > len(packed) // 20
    )


@functools.cache
def _local_networks() -> list[ipaddress.IPv4Network]:
    ranges = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 224.0.0.0/3"
    return [ipaddress.IPv4Network(each) for each in ranges.split()]


def _is_remote(text: str, *, bare: bool) -> bool:
    try:
        address = ipaddress.IPv4Address(text)
    except ValueError:
        return False
    # With nothing around it, a low first number is more often a version or an object identifier.
    return not (bare and address.packed[0] < 23) and not any(address in each for each in _local_networks())
