"""The controllers that give a Service its Endpoints, its EndpointSlices and a load balancer's address."""
