"""A database's URL, taken apart so that its password can be kept out of every message."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from treerules.errors import TreerulesError
from treerules.feedback import option

_SECRET_PARAMETER = re.compile(r"(?<=[?&])(\w*pass\w*)=([^&]*)", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """`database` is a file's path for an embedded engine."""

    scheme: str
    host: str = ""
    port: int | None = None
    user: str = ""
    database: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def scrubbed(self, message: str) -> str:
        for secret in filter(None, self.secrets.values()):
            message = message.replace(secret, "***")
        return message


def bad_address() -> TreerulesError:
    """The URL is not quoted back, since there is no telling which part of it is the password."""
    return TreerulesError(
        "Cannot read the database's URL. Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "mysql://USER:PASSWORD@HOST:PORT/DATABASE, sqlite:///FILE or duckdb:///FILE. "
        f"{option('db')} also takes trino://USER@HOST:PORT/CATALOG/SCHEMA, spark or clickhouse."
    )


def parse_address(url: str) -> Address:
    parts = re.fullmatch(r"([A-Za-z]+)(?:\+\w+)?(?:://(.*))?", url.strip(), re.DOTALL)
    if parts is None:
        raise bad_address()
    scheme, rest = parts[1].lower(), parts[2] or ""
    if scheme in ("sqlite", "duckdb"):
        # Only a server's URL has a password, and a file's path is shown in messages.
        if re.match("[^/]*:[^/]*@", rest):
            raise bad_address()
        return Address(scheme, database=rest.removeprefix("/").removesuffix(":memory:"))
    # Passwords come off first, as people paste them with their @, / and # unescaped.
    secrets = {name.lower(): unquote(value) for name, value in _SECRET_PARAMETER.findall(rest)}
    login, _, place = _SECRET_PARAMETER.sub("", rest).rpartition("@")
    user, _, password = login.partition(":")
    if password:
        secrets["password"] = unquote(password)
    try:
        split = urlsplit(f"//{place}")
        host, port = unquote(split.hostname or ""), split.port
    except ValueError:
        raise bad_address() from None
    parameters = dict(parse_qsl(split.query))
    return Address(scheme, host, port, unquote(user), unquote(split.path[1:]), parameters, secrets)
