"""Signs and verifies ServiceAccount tokens. The libraries are slow to import, so they load on first use."""

from functools import cached_property, lru_cache
from hashlib import sha256
from typing import TYPE_CHECKING

from minikube_py.api.meta.model import Json

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

_ALGORITHM = "ES256"


class BadToken(Exception):
    """A bearer token is not valid. The message, if there is one, says why."""


class Signer:
    def __init__(self, key: bytes = b"") -> None:
        """Takes a P-256 key as PEM. Without one, tokens last only as long as this object."""
        self._pem = key
        self.claims = lru_cache(maxsize=4096)(self._verify)

    def sign(self, claims: Json) -> str:
        import jwt

        return jwt.encode(claims, self._key, _ALGORITHM, {"kid": self.public_jwk["kid"]})

    @cached_property
    def public_jwk(self) -> Json:
        """The public key as a JSON Web Key. As in Kubernetes, its ID is a hash of the key."""
        from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
        from jwt.algorithms import ECAlgorithm
        from jwt.utils import base64url_encode

        public = self._key.public_key()
        digest = sha256(public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        about = {"use": "sig", "kid": base64url_encode(digest).decode(), "alg": _ALGORITHM}
        return about | ECAlgorithm.to_jwk(public, as_dict=True)

    def _verify(self, token: str) -> Json:
        """Returns a token's claims. Only the signature is checked, since only that result can be cached."""
        import jwt

        unchecked = dict.fromkeys(["verify_exp", "verify_nbf", "verify_iat", "verify_aud"], False)
        try:
            return jwt.decode(token, self._key.public_key(), [_ALGORITHM], unchecked)  # type: ignore[arg-type]
        except (jwt.InvalidTokenError, UnicodeError):
            raise BadToken from None

    @cached_property
    def _key(self) -> "EllipticCurvePrivateKey":
        from cryptography.hazmat.primitives.asymmetric import ec
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        key = load_pem_private_key(self._pem, None) if self._pem else ec.generate_private_key(ec.SECP256R1())
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return key
