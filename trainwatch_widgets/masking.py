"""What is taken out of any text on its way in: credentials and terminal control sequences.

The patterns are written in the syntax that Python's `re` and polars share. In each secret, group 1
is the label that stays.
"""

import re

MASK = "***"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_EQUALS = r"""["']?\s*[:=]\s*"""
_ASSIGNED = rf"""{_EQUALS}["']?"""
_VARIABLE = "(?:_TOKEN|PASSWORD|SECRET|API_KEY|ACCESS_KEY|SECRET_KEY)"  # a bare TOKEN may be a model's word
_SETTING = "(?:[Pp]assword|passwd|client_secret|api-key|api_key|secret_key|access_key)"

SECRETS = (
    # Signed URLs, also where the ampersand is escaped for JSON, HTML or another URL.
    r"(?i)((?:[?&;]|\\u0026|%26|%3F)(?:sig|(?:x-amz-|x-goog-)?signature|(?:x-amz-security-|access_)?token)"
    r"""(?:=|%3D))[^&\s"'\\<>]+""",
    r"(sig=)[A-Za-z0-9%+/=]{20,}",
    r"(?i)(bearer\s+)[a-z0-9._~+/=-]{8,}",
    rf"(?i)(authorization{_ASSIGNED}basic\s+)[a-z0-9+/=]+",
    r"(eyJ)[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    r"(?i)((?:account|sharedaccess)key=)[a-z0-9+/=]+",
    # Variables, settings and arguments, but not "wrong password: try again", nor password=None.
    *(f"((?:{_VARIABLE}|{_SETTING}){_EQUALS}{quote})[^{quote}]+" for quote in "\"'"),
    rf"""({_VARIABLE}{_ASSIGNED})[^\s"',]{{4,}}""",
    rf"""({_SETTING}=|--[a-z_-]*{_SETTING} )[^\s"',;-][^\s,;)]{{5,}}""",
    rf"(?i)((?:token|ssid)_*(?:{_ASSIGNED}|\s+)){_UUID}",
    rf"""(?i)(token_signature_*{_ASSIGNED})[^\s"',]+""",
    # NVFlare 2.2 prints the session token in brackets after the site's name.
    rf"(to client: [^ ]+ \(){_UUID}",
)
# A password in a URL, or a long token in place of the user's name.
URL_PASSWORD = r"(://[^/ :@]*:)[^/ ?]+@|(://)[A-Za-z0-9_-]{20,}@"
# A rare piece of each of the above. With under 64 spellings, a search for them runs at the speed of memory.
SECRET_HINT = (
    r"(?i:ig=|ig%|ey=|sid)|gnat|GNAT|oken|OKEN|arer|ARER|asic|ASIC|eyJ|assw|ASSW|ecre|ECRE|[_-]key|_KEY|://"
    r"|t: [^ ]+ \("
)

ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
# All controls but tab, and the marks that reverse the direction of the text around them.
CONTROL = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"

# What Python makes of a stray byte in a file's name, or of half a pair in JSON. It cannot be encoded.
_SURROGATE = r"[\ud800-\udfff]"
_ANY_SECRET = re.compile(SECRET_HINT, re.IGNORECASE)


def harmless(text: str) -> str:
    """Return one line of text that is safe to show and to save."""
    text = re.sub(CONTROL, " ", re.sub(ESCAPE_SEQUENCE, "", text))
    text = text if text.isascii() else re.sub(_SURROGATE, "\ufffd", text)
    if not _ANY_SECRET.search(text):
        return text
    for secret in SECRETS:
        text = re.sub(secret, rf"\1{MASK}", text)
    return re.sub(URL_PASSWORD, rf"\1\2{MASK}@", text)


def is_key_file(path: str) -> bool:
    """Whether a file is part of a startup kit, or is named like a private key. Those are never listed."""
    return bool(re.search(r"(?i)(?:^|/)startup/|\.(?:key|pem|pfx|p12)$", path))
