"""OpenID discovery: what another service needs to verify ServiceAccount tokens by itself."""

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.apiserver.auth.signer import Signer
from minikube_py.apiserver.auth.tokens import ISSUER

CONFIGURATION = ".well-known/openid-configuration"
KEYS = "openid/v1/jwks"


def configuration(signer: Signer, server_address: str) -> Response:
    document = {
        "issuer": ISSUER,
        "jwks_uri": f"https://{server_address}/{KEYS}" if server_address else f"{ISSUER}/{KEYS}",
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": [signer.public_jwk["alg"]],
    }
    return Response(encode(document))


def keys(signer: Signer) -> Response:
    return Response(encode({"keys": [signer.public_jwk]}), content_type="application/jwk-set+json")
