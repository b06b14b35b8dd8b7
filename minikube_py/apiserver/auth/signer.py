"""Signs and verifies ServiceAccount tokens. The libraries are slow to import, so they load on first use."""

import hmac
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from minikube_py.api.meta.model import Json

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
    from jwt import PyJWK

_CURVE_ALGORITHMS = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}


class BadToken(Exception):
    """A bearer token is not valid. The message, if there is one, says why."""


class Signer:
    def __init__(self, key: bytes = b"", trusted: Sequence["PublicKeyTypes"] = ()) -> None:
        """Takes an RSA or ECDSA key as PEM. Without one, tokens last only as long as this object.

        Tokens are verified with the `trusted` keys, or else with its own.
        """
        self._pem, self._trusted = key, trusted
        self.claims = lru_cache(maxsize=4096)(self._verify)

    def sign(self, claims: Json) -> str:
        import jwt

        return jwt.encode(claims, self._signing_key, self.public_jwk["alg"], {"kid": self.public_jwk["kid"]})

    def derive_secret(self, purpose: str) -> bytes:
        """32 secret bytes that depend only on the signing key and the purpose."""
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

        key = self._key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
        return hmac.digest(key, purpose.encode(), "sha256")

    @cached_property
    def public_jwk(self) -> Json:
        return _jwk(self._key.public_key())

    @cached_property
    def trusted_jwks(self) -> list[Json]:
        return [_jwk(key) for key in self._trusted] or [self.public_jwk]

    def _verify(self, token: str) -> Json:
        """Returns a token's claims. Only the signature is checked, since only that result can be cached."""
        import jwt

        unchecked = dict.fromkeys(["verify_exp", "verify_nbf", "verify_iat", "verify_aud"], False)
        for key in self._verifying_keys:
            with suppress(jwt.InvalidTokenError, UnicodeError):
                return jwt.decode(token, key, [key.algorithm_name], unchecked)  # type: ignore[arg-type]
        raise BadToken

    @cached_property
    def _signing_key(self) -> "PyJWK":
        from jwt import PyJWK, get_algorithm_by_name

        algorithm = self.public_jwk["alg"]
        return PyJWK(get_algorithm_by_name(algorithm).to_jwk(self._key, as_dict=True), algorithm)

    @cached_property
    def _verifying_keys(self) -> list["PyJWK"]:
        from jwt import PyJWK

        return [PyJWK(each) for each in self.trusted_jwks]

    @cached_property
    def _key(self) -> Any:
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        return load_pem_private_key(self._pem, None) if self._pem else ec.generate_private_key(ec.SECP256R1())


def algorithm_of(key: "PublicKeyTypes") -> str:
    """The signature algorithm that Kubernetes uses with such a key. Raises `ValueError` if it has none."""
    from cryptography.hazmat.primitives.asymmetric import ec, rsa

    if isinstance(key, rsa.RSAPublicKey):
        return "RS256"
    if isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _CURVE_ALGORITHMS:
        return _CURVE_ALGORITHMS[key.curve.name]
    raise ValueError("the key is not RSA, P-256, P-384 or P-521")


def _jwk(key: "PublicKeyTypes") -> Json:
    """A public key as a JSON Web Key. As in Kubernetes, its ID is a hash of the key."""
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
    from jwt import get_algorithm_by_name
    from jwt.utils import base64url_encode

    digest = sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    about = {"use": "sig", "kid": base64url_encode(digest).decode(), "alg": algorithm_of(key)}
    numbers = get_algorithm_by_name(about["alg"]).to_jwk(key, as_dict=True)
    return about | {name: value for name, value in numbers.items() if name != "key_ops"}
