"""What a Service is given: Endpoints, EndpointSlices and a load balancer's address."""

from .endpoints import EndpointsController
from .load_balancer import LoadBalancers
from .mirroring import SliceMirror
from .slices import SliceController

__all__ = ["EndpointsController", "LoadBalancers", "SliceController", "SliceMirror"]
