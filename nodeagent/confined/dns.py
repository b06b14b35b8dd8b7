"""Answers the pods' DNS queries for Services and their endpoints, as CoreDNS does. No other name exists."""

import asyncio
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address

from minikube_py.api import Key

from ..network import CLUSTER_DOMAIN, DNS_ADDRESS
from ..process.commands import until_ready
from ..process.sockets import serve
from .endpoints import Backend, Endpoints
from .network import PrivateNetwork

_TTL_SECONDS = 5
_LONGEST_CHAIN = 4  # Of ExternalName Services that name each other.
_IN_DOMAIN = re.compile(rf"(?:(.+)\.)?([^.]+)\.([^.]+)\.(svc|pod)\.{re.escape(CLUSTER_DOMAIN)}\.")

_Record = tuple[str, str]  # A type, and its data as a zone file has it.


class ClusterDns:
    def __init__(self, network: PrivateNetwork, endpoints: Endpoints, tasks: asyncio.TaskGroup) -> None:
        self._endpoints = endpoints
        tasks.create_task(self._serve_udp(network.listen(DNS_ADDRESS, 53, socket.SOCK_DGRAM)))
        tasks.create_task(serve(network.listen(DNS_ADDRESS, 53), self._serve_tcp, tasks))

    def records(self, name: str) -> list[_Record] | None:
        """The records of every type that a name has, or None if it does not exist."""
        if not (found := _IN_DOMAIN.fullmatch(name)):
            return None
        prefix, own, namespace, zone = found.groups()
        if zone == "pod":
            with suppress(ValueError):
                return None if prefix else [("A", str(IPv4Address(own.replace("-", "."))))]
        if zone == "pod" or (service := self._endpoints.services.get(Key(namespace, own))) is None:
            return None
        if service.spec.type == "ExternalName":
            return None if prefix else [("CNAME", f"{service.spec.external_name.rstrip('.')}.")]
        base, is_headless = name.removeprefix(f"{prefix}."), service.spec.cluster_ip == "None"
        backends = self._endpoints.ready(service.key)
        if hosts := [("A", each.address) for each in backends if _label(each) == prefix]:
            return hosts
        records = []
        for port in service.spec.ports:
            if prefix in (None, f"_{port.name}._{port.protocol.lower()}"):
                each_host = [(each.ports.get(port.name), f"{_label(each)}.{base}") for each in backends]
                targets = each_host if is_headless else [(port.port, base)]
                records += [("SRV", f"0 100 {number} {target}") for number, target in targets if number]
        if prefix is None:
            addresses = [each.address for each in backends] if is_headless else service.spec.cluster_ips
            records += [("AAAA" if ":" in each else "A", each) for each in addresses]
        return records or None

    def _answer(self, packet: bytes, *, is_datagram: bool) -> bytes:
        """The answer to a query, or b"" if it is not one."""
        import dns.exception
        import dns.flags
        import dns.message
        import dns.rcode
        import dns.rrset

        try:
            query = dns.message.from_wire(packet)
            reply = dns.message.make_response(query, recursion_available=True)
            [question] = query.question
            reply.flags |= dns.flags.AA
            for name, kind, values in self._chain(question.name.to_text(), question.rdtype.name):
                if values is None:
                    reply.set_rcode(dns.rcode.NXDOMAIN)
                elif values:
                    reply.answer.append(dns.rrset.from_text_list(name, _TTL_SECONDS, "IN", kind, values))
            return reply.to_wire(max_size=max(query.payload, 512) if is_datagram else 65535, prefer_truncation=True)
        except (dns.exception.DNSException, ValueError):
            return b""

    def _chain(self, name: str, wanted: str) -> Iterator[tuple[str, str, list[str] | None]]:
        for _ in range(_LONGEST_CHAIN):
            match records := self.records(name.lower()):
                case [("CNAME", alias)] if wanted != "CNAME":
                    yield name, "CNAME", [name := alias]
                case _:
                    yield (
                        name,
                        wanted,
                        None if records is None else [value for kind, value in records if kind == wanted],
                    )
                    return

    async def _serve_udp(self, server: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        with server:
            while True:
                await until_ready(server.fileno(), loop.add_reader, loop.remove_reader)
                with suppress(OSError):
                    packet, client = server.recvfrom(4096)
                    if answer := self._answer(packet, is_datagram=True):
                        server.sendto(answer, client)

    async def _serve_tcp(self, client: socket.socket) -> None:
        loop, unread = asyncio.get_running_loop(), b""
        while data := await loop.sock_recv(client, 65536):
            unread += data
            while len(unread) >= (end := 2 + int.from_bytes(unread[:2])):
                answer, unread = self._answer(unread[2:end], is_datagram=False), unread[end:]
                await loop.sock_sendall(client, len(answer).to_bytes(2) + answer)


def _label(backend: Backend) -> str:
    return backend.hostname or backend.address.replace(".", "-")
