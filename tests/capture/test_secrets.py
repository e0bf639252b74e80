import base64
import hashlib
import json
import re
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
    "db_pass：{}",
    "- name: DB_PASS\n  value: {}",
    "mysqlcheck -u me -p{} shop",
    "redis-cli -a {} ping",
    "docker login -u me -p {} x",
    "IDENTIFIED BY '{}'",
    "define('DB_PASSWORD', '{}');",
    'auth=("bob", "{}")',
]
IN_A_COMMAND = [
    "az login -u me@shop.io -p {}",
    "az login --service-principal \\\n  -u 1f0c \\\n  -p '{}' --tenant t",
    "helm registry login r.io -u me -p {}",
    "oc login https://api.shop.io:6443 -u me -p {}",
    "ourtool login -p {}",
    "ourtool sync -u me -p {} now",
    "mongosh --host db -u me -p {}",
    'sqlcmd.exe -S db -U sa -P "{}" -Q x',
    "ldapsearch -x -D cn=admin -w {} -b dc=shop",
    "keytool -list -keystore a.jks -storepass {}",
    "openssl pkcs12 -export -passout pass:{} -in a.pem",
    "smbclient //nas/a -U me%{}",
    "sqlplus scott/{}@db",
    "htpasswd -bc .htpasswd me {}",
    "rabbitmqctl add_user me {}",
    "7z a -p{} a.7z docs",
    "net use Z: x /user:me {}",
    "az vm create --admin-password {} -n a",
    "gpg --batch --passphrase {} -d a.gpg",
    'ConvertTo-SecureString "{}" -AsPlainText -Force',
    "gh secret set DEPLOY --body '{}'",
    "echo {} | docker login -u me --password-stdin",
    'echo -n "{}"|podman login r.io -u me --password-stdin',
    "printf '%s\\n' '{}' | gh auth login --with-token",
    "echo '{}' | sudo -S make install",
    "echo 'me:{}' | sudo chpasswd",
    "echo {} | npx wrangler secret put DEPLOY",
    "docker login -u me --password-stdin <<< {}",
    'gh auth login --with-token <<<"{}"',
    "kinit me <<EOF\n{}\nEOF",
]
IN_ANOTHER_LANGUAGE = [
    "contraseña: {}",
    "La contraseña de la base de datos es {} por ahora",
    "a senha do banco é {}",
    "Mot de passe\u00a0: {}",
    "le mot de passe est {}",
    "Das Datenbankpasswort lautet {}",
    "**Kennwort:** `{}`",
    'minhaSenha = "{}"',
    "DB_HASLO={}",
    "Şifre: {}",
    "Пароль от базы: {}",
    "数据库密码是{}，请保密",
    "密码：{}",
    "パスワードは「{}」です",
    "비밀번호는 {} 입니다",
    "mật khẩu là {}",
    "كلمة المرور: {}",
]
KEYS_IN_ANOTHER_LANGUAGE = [
    "mi clave de API es {}",
    "el token es {}",
    "API-Schlüssel: {}",
    "токен бота: {}",
    "APIキーは{}です",
    "密钥为{}。",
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
    *((around, "Xy7!kq9Zr") for around in IN_A_COMMAND + IN_ANOTHER_LANGUAGE),
    *((around, NOISE[:20]) for around in KEYS_IN_ANOTHER_LANGUAGE),
    ("az login -u me -p {}", "opensesame"),
    ("echo '{}' | docker login -u me --password-stdin", "open sesame now"),
    ("auth: {{ user: 'me', pass: '{}' }}", "hunter22"),
    *(("password = {}\n", each) for each in ("hunter2", "myDog2Spot", "SuperSecret123")),
    ("user: me, password: {}, host: db", "hunter22"),
    ("Server=db;Password={};", "hunter2"),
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
    "let secret = base64Decoded;\nconst password = argon2Hash;\ntoken = oauth2Response;",
    "credentials = s3Credentials;\nlogin({ password: utf8Password, user });",
    "password = sha256Digest\ntoken = step2TokenValue\nsecret := hmacSha256Output\n",
    "password = input1;\nlogin({ password: field2 });\nconnect(password=value1)",
    "private_key: SSHPrivateKeyTypes,\ncredentials: AWSCredentials\ntoken: DeviceGrantT",
    "exports.loadGCPCredentials = loadGCPCredentials;\nwithCredentials: kEnumerableProperty\n",
    "kind == AsmToken::EndOfStatement; password = this.#password; password: str|None",
    'type={shown ? "password" : "visible"} autocomplete: { password: "current-password" }',
    '"password": "Contraseña", "new_password": "新しいパスワード", "passphrase": "string?"',
    '{"password": 864000, "types": ["PASSWORD", "CHECKBOX"], "render_pass": "shadows"}',
    "Set-Cookie: CUSTOMER=REGULAR_SHOPPER; path=/",
    "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com",
    "https://a.io:123,b@c.io and postgres://user:pass@db', input_type=str",
    "the --password suffers from the same flaw",
    "psql -U me -p 5432; docker run -u me -p 8080:80 a; journalctl -u nginx -p warning",
    "mysql -u root -p shop; ssh login -p 2222; aws sso login -p dev; mkdir -p login",
    'echo "$TOKEN" | docker login --password-stdin; az login -u "$U" -p "$SECRET"',
    "echo YOUR_TOKEN | gh auth login --with-token; gh auth login --with-token < token.txt",
    'echo "done" | tee login.log; echo "checking" | grep login; echo "a b c" || gh auth login',
    "cat > login.py <<EOF\nimport2\nEOF",
    "HasLongJmp = 0x00000004; senha = hashSenha; const contraseña = form.clave1;",
    "La contraseña es obligatoria. Das Passwort ist abgelaufen.",
    "密码是必填项。パスワードは8文字以上",
    "密码使用 bcrypt 加密: sha256; Пароль: обязательно; la clave es user_profile_id_v2",
    "--- PASS: TestLoad2Files (0.01s)",
]

REPEATED = ["mysql", "mysql -", "authorization=", "login -u ", "echo a|", "senha ", "password=/a."]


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
@pytest.mark.slow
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


@pytest.mark.parametrize("unit", REPEATED)
def test_repetitive_text_is_searched_to_its_end(unit):
    text = unit * (100_000 // len(unit))
    assert redact(f"{text}(\n\n{SECRETS[0][1]}")[0].endswith("[redacted GitHub token]")


@given(st.binary(min_size=24, max_size=48).map(lambda seed: hashlib.sha256(seed).digest()))
def test_a_generated_token_is_not_taken_for_a_name(noise):
    token = re.sub(r"\W", "", base64.b64encode(noise).decode())
    assert token not in redact(f"const token = {token};")[0]


def test_a_warning_says_how_many_and_where_without_the_secret():
    token = SECRETS[0][1]
    [warning] = warnings({"summary": token, "tasks": [{"title": "a"}, {"title": token}]})
    assert "2 secrets: GitHub token in summary, GitHub token in tasks[2]" in warning
    assert token not in warning
    assert warnings({"summary": "nothing here"}) == []
    assert describe(redact(f"{token} {token}")[1]).endswith("in the text (2 times)")


@pytest.mark.parametrize("label", ["lösenord", "Mật khẩu", "contraseña", "HASŁO", "clé"])
def test_a_label_is_known_at_any_depth_of_escaping(label):
    text = f"{label}: Zq8Lm3Vt6Rb1Xk9Wc4Hn"
    for _ in range(3):
        text = json.dumps(text)
        assert "Zq8Lm3Vt6Rb1Xk9Wc4Hn" not in redact(text)[0]
