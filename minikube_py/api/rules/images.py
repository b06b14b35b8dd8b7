"""The syntax of image names, by which the API server picks a pull policy and the kubelet refuses an image."""

import re
from functools import lru_cache

_LABEL = r"[A-Za-z0-9]++(?:-++[A-Za-z0-9]++)*+"
_PATH_PART = r"[a-z0-9]++(?:(?:[._]|__|-++)[a-z0-9]++)*+"
_NAME = re.compile(
    rf"(?:(?:{_LABEL}(?:\.{_LABEL})*+|\[[0-9A-Fa-f:]++\])(?::[0-9]++)?/)?{_PATH_PART}(?:/{_PATH_PART})*+"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?"
    r"(?:@(?P<algorithm>[A-Za-z][A-Za-z0-9]*+(?:[-_+.][A-Za-z][A-Za-z0-9]*+)*+):(?P<digest>[0-9A-Fa-f]{32,}+))?",
    re.ASCII,
)
_IMAGE_ID = re.compile("[0-9a-f]{64}")
_DIGEST_LENGTHS = {"sha256": 64, "sha384": 96, "sha512": 128}
_LONGEST_PATH = 255


@lru_cache(maxsize=256)
def image_name_error(image: str) -> str:
    """Why this is not an image's name, in the words of the kubelet's parser; or "" if it is one."""
    if _IMAGE_ID.fullmatch(image):
        return f"invalid repository name ({image}), cannot specify 64-byte hexadecimal strings"
    path = _without_registry(image).partition(":")[0]
    if path != path.lower():
        return f"invalid reference format: repository name ({path}) must be lowercase"
    if (name := _NAME.fullmatch(image)) is None:
        return "invalid reference format"
    if len(path.partition("@")[0]) > _LONGEST_PATH:
        return f"repository name must not be more than {_LONGEST_PATH} characters"
    return _digest_error(name["algorithm"], name["digest"]) if name["digest"] else ""


def is_latest(image: str) -> bool:
    """Whether this is a valid name with the tag `latest`, or with neither a tag nor a digest."""
    name = None if image_name_error(image) else _NAME.fullmatch(image)
    return name is not None and (name["tag"] == "latest" or not (name["tag"] or name["digest"]))


def _without_registry(image: str) -> str:
    first, slash, rest = image.partition("/")
    if not slash:
        return f"library/{image}"
    is_registry = first == "localhost" or "." in first or ":" in first or first != first.lower()
    return rest if is_registry else image


def _digest_error(algorithm: str, digest: str) -> str:
    if algorithm not in _DIGEST_LENGTHS:
        return "unsupported digest algorithm"
    if len(digest) != _DIGEST_LENGTHS[algorithm]:
        return "invalid checksum digest length"
    return "" if digest == digest.lower() else "invalid checksum digest format"
