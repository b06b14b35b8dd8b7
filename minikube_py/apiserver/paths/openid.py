"""OpenID discovery: what another service needs to verify ServiceAccount tokens by itself."""

from minikube_py.api.encoding.codec import encode
from minikube_py.api.messages import Response
from minikube_py.apiserver.settings import Settings

CONFIGURATION = ".well-known/openid-configuration"
KEYS = "openid/v1/jwks"


def configuration(settings: Settings, server_address: str) -> Response:
    issuer = settings.issuers[0]
    document = {
        "issuer": issuer,
        "jwks_uri": f"https://{server_address}/{KEYS}" if server_address else f"{issuer.rstrip('/')}/{KEYS}",
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": sorted({key["alg"] for key in settings.signer.trusted_jwks}),
    }
    return Response(encode(document))


def keys(settings: Settings) -> Response:
    return Response(encode({"keys": settings.signer.trusted_jwks}), content_type="application/jwk-set+json")
