"""authentication.k8s.io/v1: who a token or a caller is."""

from msgspec.structs import replace

from minikube_py.api.meta.errors import BadRequest
from minikube_py.api.types import authentication_v1 as v1
from minikube_py.api.types.meta_v1 import ObjectMeta
from minikube_py.apiserver.auth.credentials import bearer_token
from minikube_py.apiserver.auth.signer import BadToken
from minikube_py.apiserver.auth.user import ANONYMOUS, User
from minikube_py.apiserver.kinds.shared.reviews import Reviews
from minikube_py.apiserver.registry.registry import Registry
from minikube_py.apiserver.registry.strategy import RequestContext


def _review_token(registry: Registry, ctx: RequestContext, review: v1.TokenReview) -> v1.TokenReview:
    if not review.spec.token:
        raise BadRequest("token is required for TokenReview in authentication")
    token = bearer_token(f"Bearer {review.spec.token}")  # Kubernetes reviews a request with that header.
    try:
        if token or not registry.settings.allows_anonymous:
            user, audiences = registry.tokens.verify(token, review.spec.audiences)
        else:
            user, audiences = ANONYMOUS, tuple(review.spec.audiences or registry.tokens.audiences)
    except BadToken as why:
        error = f"[invalid bearer token, {why}]" if why.args else "invalid bearer token"
        return replace(review, status=replace(review.status, authenticated=False, error=error))
    return replace(review, status=replace(review.status, authenticated=True, user=_info(user), audiences=audiences))


def _review_caller(registry: Registry, ctx: RequestContext, review: v1.SelfSubjectReview) -> v1.SelfSubjectReview:
    return v1.SelfSubjectReview(
        metadata=ObjectMeta(creation_timestamp=registry.clock.timestamp()),
        status=v1.SelfSubjectReviewStatus(user_info=_info(ctx.user)),
    )


def _info(user: User) -> v1.UserInfo:
    return v1.UserInfo(username=user.name, uid=user.uid, groups=user.groups, extra=dict(user.extra))


STRATEGIES = (
    Reviews(v1.SelfSubjectReview, _review_caller),
    Reviews(v1.TokenReview, _review_token),
)
