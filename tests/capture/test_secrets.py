import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onward.core.keys import Keys
from onward.core.links import Link
from onward.core.secrets import describe, redact, redact_pieces, warnings

# Assembled here, so that no scanner takes this file for a leak.
NOISE = "q7Zr2LmX9vBt4KcW8nYd3HsF6jPg1RaE5uTo0iVbNw"
BODY = (NOISE * 2)[:64]
PEM = "-----{} RSA PRIVATE KEY-----"
KEYS = Keys("owner", bytes(range(32)))
LINK = Link("https://relay.example.org", KEYS)

PREFIXES = ["dckr_pat_", "sb_secret_", "tvly-", "figd_", "ATATT3", "sntrys_", "tskey-auth-", "1//0"]
BEFORE_A_KEY = [
    "use the token {} for it",
    "my key is {}",
    "The API key for staging is {}",
    "**API key**: `{}`",
    "API key:\n{}\n",
    "aws configure set aws_secret_access_key {}",
    "https://x.io/a?key={}",
    "- name: API_TOKEN\n  value: {}",
    "os.environ.get('API_KEY', '{}')",
    "API_KEY_PROD={}",
    'stripe_key = "{}"',
    '"auth": "{}"',
]
BEFORE_A_PASSWORD = [
    "the password for prod is {}",
    "machine a.b login me password {}",
    "**Password:** {}",
    "<password>{}</password>",
    "Uid=a;Pwd={};",
    "redis-cli -a {} ping",
    "docker login -u me -p {} x",
    "IDENTIFIED BY '{}'",
    "define('DB_PASSWORD', '{}');",
    'auth=("bob", "{}")',
]

SECRETS = [
    ("use {}", "ghp_" + NOISE[:36]),
    ("use {}.", "github_pat_" + NOISE + "_" + NOISE),
    ("first\n{}", "sk-ant-api03-" + NOISE),
    ("({})", "sk-proj-" + NOISE),
    ("id {}", "AKIA" + NOISE[:16].upper()),
    ("aws_secret_access_key = {}", NOISE[:20] + "/" + NOISE[20:39]),
    ("?key={}&x=1", "AIza" + NOISE[:35]),
    ("{}", "xoxb-" + "1234567890-" + NOISE[:24]),
    ("{}", "sk_live_" + NOISE[:24]),
    ("{}", "hf_" + NOISE[:34]),
    ("{}", f"eyJ{NOISE}.eyJ{NOISE}.{NOISE}"),
    ("postgres://app:{}@db.internal:5432/app", "s3cr3t"),
    ("redis://:{}@cache", "p@ss!word9"),
    ("https://{}@git.internal/a.git", NOISE),
    ('curl -H "Authorization: Bearer {}" x', NOISE),
    ("Authorization: Basic {}", "YWxpY2U6b3BlbjRzZXNhbWU="),
    ("curl -u alice:{} x", "opensesame"),
    ("mysql -u root -p{} app", "opensesame"),
    ("export DB_PASSWORD={}\nnext", "opensesame"),
    ("password: {}", "hunter22"),
    ("the password is {} for now", "Tr0ub4dor"),
    ('{{"password": "{}"}}', "opensesame"),
    ("+api_key = '{}'", "9f86d081884c7d659a2feaa0c55ad015"),
    ("deploy --token {}", NOISE),
    ("MAPS_KEY={}", NOISE),
    *((f"{{}} {n}", prefix + NOISE) for n, prefix in enumerate(PREFIXES)),
    *((around, NOISE) for around in BEFORE_A_KEY),
    *((around, "s3cretPw9") for around in BEFORE_A_PASSWORD),
    ("\x1b[01;31m{}\x1b[0m", "ghp_" + NOISE[:36]),
    ("bot7123456789:{}/getMe", "AA" + NOISE[:33]),
    ("{}", f"M{NOISE[:25]}.{NOISE[:6]}.{NOISE[:38]}"),
    ("{}", "hvs." + NOISE + "-" + NOISE),
    ('password = "{}"', "correct horse battery staple"),
    ('"password": "{}"', "john.doe1990"),
    ("DB_PASSWORD={}\nnext", "super_secret_123"),
    ("DB_PASSWORD={}", "Xy7&k(9)zz;Q1"),
    ("JWT_SECRET={}", "supersecretjwtkey"),
    ("SECRET_KEY = '{}'", "django-insecure-e1x22*90#g(2a-8&1cdz*d^21vd@$25q*1&_5(k!@f"),
    ("postgres://u:{}@h/db", "ab/cd9+Efg"),
    ("Private-Lines: 2\n{}", f"{BODY}\n{BODY}"),
    ("{}", base64.b64encode(f"{PEM.format('BEGIN')}\n{BODY}".encode()).decode()),
    (f"https://relay.example.org/h/{KEYS.id}#{{}}", LINK.url.partition("#")[2]),
    (f"https://relay.example.org/h/{KEYS.id}#{{}}", KEYS.at("view").text[:40]),
    ("owner {}", KEYS.text),
    ("{}", "onward_sk_" + NOISE.lower()),
    ("{}", "onward_inv_" + NOISE.lower()),
    ("a\n{}\nb", "\n".join([PEM.format("BEGIN"), BODY, BODY, "AbC=", PEM.format("END")])),
    ("+{}\n", "\n+".join([PEM.format("BEGIN"), BODY, BODY, PEM.format("END")])),
    ("cut below: {}", "\n".join([PEM.format("BEGIN"), BODY, BODY, BODY[:30]])),
    ("{}\ncut above", "\n".join([BODY, BODY, "AbC=", PEM.format("END")])),
]

ORDINARY = [
    'api_key = os.environ["OPENAI_API_KEY"]',
    "token = get_token2(request)",
    "token = settings.oauth2_token",
    "password: str = field()",
    "def login(password: string, token: AccessTokenResponse)",
    "connect(password=password, token=refresh_token_v2)",
    'API_KEY="your-api-key-here"',
    "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    "DB_PASSWORD=${DB_PASSWORD}",
    "DB_PASSWORD=$DB_PASSWORD",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "postgres://user:password@localhost/db",
    "postgres://user:<password>@localhost/db",
    "http://localhost:8080/@scope/package git@github.com:a/b.git ssh://git@host:22/a",
    "AKIAIOSFODNN7EXAMPLE",
    "Authorization: Bearer $TOKEN",
    "commit 298fa07b0a13ed7f515a6fbc9c2fe7bc5af436a1",
    'token_hash = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"',
    "id 019dabc6-8fef-7681-a054-b5bb75fcb97d, max_tokens=4096",
    "pip install scikit-learn; class sk-learn-compatible-estimator-wrapper",
    f'if text.startswith("{PEM.format("BEGIN")}"):',
    "The password is required, and the token is invalid.",
    "test_reset_password: 12 passed",
    "private_key: ./certs/server.key",
    'password = "changeme"',
    "token: OAuth2AccessToken, secret: HMACSHA256Key, token = getCSRFTokenFromDOM",
    "The password is incorrect. The password is case-sensitive, and password is required.",
    '"forgot_password": "Forgot?", "password": "Password must be 8 characters"',
    "password=password2, password: *db_password, password: !vault |",
    "docker run --name mysql -p3306:3306 mysql; brew install mysql && mkdir -pv x",
    "find /var/lib/mysql -name x -print; docker run -u 1000:10000 curlimages/curl",
    "credentials = /home/u/GcpKey2024.json first_pass: 12.345s",
    f"CACHE_KEY={NOISE} PUBLIC_KEY={NOISE} publicKey: {NOISE}",
    "docker://alpine:3.19@sha256:8678a5fcf44a8c720b002a9d451d90f7",
    f'PASSWORD = "pbkdf2_sha256$260000${NOISE}"',
    'use the --password option; PASSWORD=os.getenv("X")',
]


@pytest.mark.parametrize(("around", "secret"), SECRETS)
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_secret_goes_and_the_rest_stays_at_any_depth_of_json(around, secret, depth):
    text = around.format(secret)
    for _ in range(depth):
        text = json.dumps({"output": text})
    cleaned, findings = redact(text)
    assert len(findings) == 1
    assert redact(cleaned) == (cleaned, [])
    for _ in range(depth):
        cleaned = json.loads(cleaned)["output"]
    assert cleaned == around.format(f"[redacted {findings[0].kind}]")


def test_a_percent_encoded_link_loses_its_key():
    assert LINK.url[-52:] not in redact(quote(LINK.url, safe=""))[0]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_code_stays(text):
    assert redact(text) == (text, [])


@given(st.text(), st.text(), st.binary(min_size=32, max_size=32))
def test_a_link_key_goes_whatever_surrounds_it(before, after, secret):
    url = Link("https://relay.example.org", Keys("owner", secret)).url
    assert url[-52:] not in redact(f"{before}{url} {after}")[0]


@pytest.mark.parametrize("size", [7_001, 50_000])
def test_a_text_in_pieces_is_redacted_as_if_it_were_whole(size):
    text = "\n\n.\n".join([around.format(secret) for around, secret in SECRETS] * 30)
    findings = []
    pieces = (text[at : at + size] for at in range(0, len(text), size))
    cleaned, (whole, found) = "".join(redact_pieces(pieces, findings, "the text")), redact(text)
    assert (cleaned.split("\n"), findings) == (whole.split("\n"), found)


def test_a_warning_says_how_many_and_where_without_the_secret():
    token = SECRETS[0][1]
    [warning] = warnings({"summary": token, "tasks": [{"title": "a"}, {"title": token}]})
    assert "2 secrets: GitHub token in summary, GitHub token in tasks[2]" in warning
    assert token not in warning
    assert warnings({"summary": "nothing here"}) == []
    assert describe(redact(f"{token} {token}")[1]).endswith("in the text (2 times)")
