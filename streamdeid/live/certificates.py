"""Which certificates are trusted. FFmpeg's own default differs between its releases, so it is never left to that."""

import socket
import ssl
from pathlib import Path
from typing import Any

from streamdeid.errors import StreamdeidError
from streamdeid.live.address import Address
from streamdeid.settings.live import ANY_CERTIFICATE

_PEM_START, _PEM_END = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
_SETTING = "trust_certificate (--trust-certificate)"


def trusting(trust: str | None) -> ssl.SSLContext:
    """Raises StreamdeidError if `trust` names a file that cannot be used."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if trust not in (None, ANY_CERTIFICATE):
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(trust)
        except OSError as error:
            cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise StreamdeidError(f"{trust}: {cause}; {_SETTING} takes a PEM file, or {ANY_CERTIFICATE}") from None
    return context


def tls_options(address: Address, trust: str | None, seconds: float) -> dict[str, str]:
    """FFmpeg does the check that counts, but calls any failure an I/O error. So a handshake here names it first."""
    if trust is None or trust == ANY_CERTIFICATE:
        return {"tls_verify": "0"}
    context, options = trusting(trust), {"tls_verify": "1", "ca_file": trust}
    if not address.is_encrypted:  # it may still be redirected to an address that is
        return options
    try:
        certificate, fields = _handshake(address, context, seconds)
        if certificate in _certificates_in(Path(trust)):
            # This very one is trusted, under whatever name. A camera's own is seldom made out to its address.
            return options | {"verifyhost": next(iter(_names(fields)), address.server[0])}
        context.check_hostname = True
        _handshake(address, context, seconds)
    except ssl.SSLCertVerificationError as error:
        advice = f"give it in {_SETTING}, or {ANY_CERTIFICATE} to skip the check"
        raise StreamdeidError(f"its certificate is not trusted ({error.verify_message}); {advice}") from None
    return options


def _handshake(address: Address, context: ssl.SSLContext, seconds: float) -> tuple[bytes | None, dict[str, Any]]:
    with (
        socket.create_connection(address.server, seconds) as plain,
        context.wrap_socket(plain, server_hostname=address.server[0]) as secure,
    ):
        return secure.getpeercert(binary_form=True), secure.getpeercert() or {}


def _certificates_in(path: Path) -> list[bytes]:
    blocks = path.read_text(encoding="ascii", errors="ignore").split(_PEM_START)[1:]
    return [ssl.PEM_cert_to_DER_cert(_PEM_START + block.partition(_PEM_END)[0] + _PEM_END) for block in blocks]


def _names(fields: dict[str, Any]) -> list[str]:
    others = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    common = [name for part in fields.get("subject", ()) for kind, name in part if kind == "commonName"]
    return [name.replace("*", "any") for name in others + common]
