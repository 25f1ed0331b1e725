"""The paths, commands and literals that mean something. Every pattern takes linear time."""

import re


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
    r"Programs/Startup|CurrentVersion/Run|\.ssh/authorized_keys|\.git/hooks/",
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
WRITING_PROGRAMS = frozenset({"tee", "cp", "mv", "ln", "install"})

WEBHOOK = _any(
    r"/api/webhooks/|api\.telegram\.|hooks\.slack\.|webhook\.site|webhook\.office\.|pipedream\.|requestbin",
    r"requestcatcher\.|\.ngrok(?:-free)?\.|trycloudflare\.|burpcollaborator\.|oastify\.|\.oast\.|interact\.sh",
    r"pastebin\.com|transfer\.sh|dnslog\.|canarytokens\.|beeceptor\.|\.onion\b|://(?:web)?hooks?\.",
)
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
