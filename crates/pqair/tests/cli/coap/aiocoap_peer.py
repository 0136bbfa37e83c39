"""aiocoap at the other end of EDHOC and OSCORE, on loopback and for at most two minutes.

In the working directory: `keys`; `serve`; `front URL`; `observe URL`;
`request URL combined|sequential SIZE,SIZE...`.
"""

import asyncio
import os
import socket
import sys
from pathlib import Path
from typing import Any

import aiocoap
import cbor2
from aiocoap import edhoc, resource
from aiocoap.credentials import CredentialsMap
from aiocoap.oscore_sitewrapper import OscoreSiteWrapper
from aiocoap.transports.oscore import OSCOREAddress

LOOPBACK = "127.0.0.1"
LIFETIME = 120


def make_keys() -> None:
    for name, kid in [("server", b"\x0a"), ("client", b"\x01")]:
        key = edhoc.CoseKeyForEdhoc.generate(Path(f"{name}.key"))
        Path(f"{name}.ccs").write_bytes(
            cbor2.dumps(key.as_ccs(kid, name), canonical=True)
        )


def entry(own: str | None, peer: str | None, **more: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"suite": 2, "method": 3, **more}
    if own:
        fields["own_cred"] = cbor2.loads(Path(f"{own}.ccs").read_bytes())
        fields |= {"own_cred_style": "by-key-id", "private_key_file": f"{own}.key"}
    if peer:
        fields["peer_cred"] = cbor2.loads(Path(f"{peer}.ccs").read_bytes())
    return {"edhoc-oscore": fields}


class Echo(resource.Resource):
    def __init__(self, delay: float) -> None:
        super().__init__()
        self.delay = delay

    async def render_post(self, request: aiocoap.Message) -> aiocoap.Message:
        assert (
            isinstance(request.remote, OSCOREAddress)
            and request.remote.authenticated_claims
        )
        print("protected", len(request.payload), flush=True)
        await asyncio.sleep(self.delay)
        return aiocoap.Message(code=aiocoap.CHANGED, payload=request.payload)


class Forward(resource.Resource):
    """Passes on each whole request. aiocoap does the block-wise transfer on both sides."""

    def __init__(self, client: aiocoap.Context, url: str) -> None:
        super().__init__()
        self.client, self.url = client, url

    async def render_post(self, request: aiocoap.Message) -> aiocoap.Message:
        onward = aiocoap.Message(
            code=aiocoap.POST, uri=self.url, payload=request.payload
        )
        answer = await self.client.request(onward).response
        return aiocoap.Message(code=answer.code, payload=answer.payload)


class Watched(OscoreSiteWrapper):
    async def render_to_pipe(self, pipe: Any) -> None:
        if pipe.request.opt.edhoc:
            print("combined", flush=True)
        await super().render_to_pipe(pipe)


async def context(site: Any, port: int) -> aiocoap.Context:
    return await aiocoap.Context.create_server_context(
        site, bind=(LOOPBACK, port), transports=["oscore", "udp6"]
    )


def free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


async def serve() -> None:
    port = free_port()
    url = f"coap://{LOOPBACK}:{port}"
    credentials = CredentialsMap()
    credentials.load_from_dict(
        {f"{url}/*": entry("server", None), ":c": entry(None, "client")}
    )
    site = resource.Site()
    site.add_resource(["echo"], Echo(0))
    # Long enough for aiocoap to acknowledge first, and respond separately.
    site.add_resource(["slow"], Echo(0.5))
    await context(Watched(site, credentials), port)
    print("listening on", url, flush=True)
    await asyncio.sleep(LIFETIME)


async def front(url: str) -> None:
    port, site = free_port(), resource.Site()
    server = await context(site, port)
    path = [".well-known", "edhoc"]
    site.add_resource(path, Forward(server, "/".join([url, *path])))
    print(f"listening on coap://{LOOPBACK}:{port}", flush=True)
    await asyncio.sleep(LIFETIME)


async def request(url: str, flow: str, sizes: str) -> None:
    client = await context(None, free_port())
    credentials = entry("client", "server", use_combined_edhoc=flow == "combined")
    client.client_credentials.load_from_dict({f"{url}/*": credentials})
    combined = 0
    encode = aiocoap.Message.encode

    def counting_encode(message: aiocoap.Message) -> bytes:
        nonlocal combined
        combined |= bool(message.opt.edhoc)
        return encode(message)

    aiocoap.Message.encode = counting_encode
    payloads = [os.urandom(int(size)) for size in sizes.split(",")]
    for payload in payloads:
        message = aiocoap.Message(code=aiocoap.POST, uri=f"{url}/echo", payload=payload)
        response = await asyncio.wait_for(
            client.request(message).response_raising, LIFETIME / 10
        )
        assert (
            isinstance(response.remote, OSCOREAddress) and response.payload == payload
        )
    print(f"{len(payloads)} protected echoes, {combined} combined")
    await client.shutdown()


async def observe(url: str) -> None:
    client = await context(None, free_port())
    client.client_credentials.load_from_dict({f"{url}/*": entry("client", "server")})
    uri = f"{url}/commands"
    observed = client.request(aiocoap.Message(code=aiocoap.GET, uri=uri, observe=0))
    assert not (await observed.response_raising).payload
    print("observing", flush=True)
    async for notification in observed.observation:
        assert isinstance(notification.remote, OSCOREAddress)
        name, topic, payload = cbor2.loads(notification.payload)
        print(topic, payload.decode(), flush=True)
        done = aiocoap.Message(code=aiocoap.DELETE, uri=f"{uri}?{name}")
        await client.request(done).response_raising


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["keys"]:
            make_keys()
        case ["serve"]:
            asyncio.run(serve())
        case ["front", url]:
            asyncio.run(front(url))
        case ["observe", url]:
            asyncio.run(asyncio.wait_for(observe(url), LIFETIME))
        case ["request", url, flow, sizes]:
            asyncio.run(request(url, flow, sizes))
        case _:
            sys.exit(__doc__)
