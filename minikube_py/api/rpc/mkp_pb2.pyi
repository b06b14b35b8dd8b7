from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Request(_message.Message):
    __slots__ = ("id", "verb", "api_version", "resource", "namespace", "name", "subresource", "path", "agent", "body", "patch_type", "dry_run", "field_manager", "field_validation", "force", "fence", "label_selector", "field_selector", "resource_version", "resource_version_match", "limit", "continue_token", "timeout_seconds", "allow_watch_bookmarks", "send_initial_events", "view", "include_object", "parameters", "window", "in_pieces")
    class ParametersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    VERB_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SUBRESOURCE_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    PATCH_TYPE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    FIELD_MANAGER_FIELD_NUMBER: _ClassVar[int]
    FIELD_VALIDATION_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    FENCE_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    FIELD_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_VERSION_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_VERSION_MATCH_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CONTINUE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_WATCH_BOOKMARKS_FIELD_NUMBER: _ClassVar[int]
    SEND_INITIAL_EVENTS_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_OBJECT_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    IN_PIECES_FIELD_NUMBER: _ClassVar[int]
    id: int
    verb: str
    api_version: str
    resource: str
    namespace: str
    name: str
    subresource: str
    path: str
    agent: str
    body: bytes
    patch_type: str
    dry_run: bool
    field_manager: str
    field_validation: str
    force: bool
    fence: str
    label_selector: str
    field_selector: str
    resource_version: str
    resource_version_match: str
    limit: int
    continue_token: str
    timeout_seconds: int
    allow_watch_bookmarks: bool
    send_initial_events: bool
    view: str
    include_object: str
    parameters: _containers.ScalarMap[str, str]
    window: int
    in_pieces: bool
    def __init__(self, id: _Optional[int] = ..., verb: _Optional[str] = ..., api_version: _Optional[str] = ..., resource: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., subresource: _Optional[str] = ..., path: _Optional[str] = ..., agent: _Optional[str] = ..., body: _Optional[bytes] = ..., patch_type: _Optional[str] = ..., dry_run: bool = ..., field_manager: _Optional[str] = ..., field_validation: _Optional[str] = ..., force: bool = ..., fence: _Optional[str] = ..., label_selector: _Optional[str] = ..., field_selector: _Optional[str] = ..., resource_version: _Optional[str] = ..., resource_version_match: _Optional[str] = ..., limit: _Optional[int] = ..., continue_token: _Optional[str] = ..., timeout_seconds: _Optional[int] = ..., allow_watch_bookmarks: bool = ..., send_initial_events: bool = ..., view: _Optional[str] = ..., include_object: _Optional[str] = ..., parameters: _Optional[_Mapping[str, str]] = ..., window: _Optional[int] = ..., in_pieces: bool = ...) -> None: ...

class Response(_message.Message):
    __slots__ = ("id", "code", "body", "revision", "warnings", "events", "more")
    ID_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    id: int
    code: int
    body: bytes
    revision: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    more: bool
    def __init__(self, id: _Optional[int] = ..., code: _Optional[int] = ..., body: _Optional[bytes] = ..., revision: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., more: bool = ...) -> None: ...

class Grant(_message.Message):
    __slots__ = ("id", "size", "ends")
    ID_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    id: int
    size: int
    ends: bool
    def __init__(self, id: _Optional[int] = ..., size: _Optional[int] = ..., ends: bool = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("type", "object")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    type: str
    object: bytes
    def __init__(self, type: _Optional[str] = ..., object: _Optional[bytes] = ...) -> None: ...

class Requests(_message.Message):
    __slots__ = ("items", "grants")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    GRANTS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Request]
    grants: _containers.RepeatedCompositeFieldContainer[Grant]
    def __init__(self, items: _Optional[_Iterable[_Union[Request, _Mapping]]] = ..., grants: _Optional[_Iterable[_Union[Grant, _Mapping]]] = ...) -> None: ...

class Responses(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Response]
    def __init__(self, items: _Optional[_Iterable[_Union[Response, _Mapping]]] = ...) -> None: ...

class Events(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, items: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...
