"""A client of the gateway's API that checks every exchange against schema/openapi.yaml."""

import contextlib
import functools
import hashlib
import http.client
import json
import re
import urllib.parse
from pathlib import Path

import jsonschema
import websocket
import yaml

from support.waiting import PATIENCE

METHODS = ("get", "put", "post", "delete")


@functools.cache
def description():
    return yaml.safe_load((Path(__file__).parents[3] / "schema/openapi.yaml").read_text())


def operations(*tags):
    """Those that need a token; with `tags`, only those that have one of them."""
    return {
        (method, path)
        for path, item in description()["paths"].items()
        for method in METHODS
        if method in item and item[method].get("security") != []
        if not tags or set(tags) & set(item[method].get("tags", []))
    }


def resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], description())
    return node


def alternatives(schema):
    schema = resolved(schema)
    yield schema
    for part in (part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, [])):
        yield from alternatives(part)


def assert_is_described(value, schema):
    """The schemas allow further members, for newer gateways; this one must send none."""
    parts = list(alternatives(schema))
    if isinstance(value, list):
        for item in value:
            assert_is_described(item, {"anyOf": [p["items"] for p in parts if "items" in p]})
    elif isinstance(value, dict):
        for name, member in value.items():
            found = [
                p.get("properties", {}).get(name, p.get("additionalProperties")) for p in parts
            ]
            schemas = [schema for schema in found if isinstance(schema, dict)]
            assert schemas, f"openapi.yaml does not describe the member {name}"
            assert_is_described(member, {"anyOf": schemas})


def check(value, schema):
    """`schema` may be the name of a component."""
    if isinstance(schema, str):
        schema = {"$ref": f"#/components/schemas/{schema}"}
    resolver = jsonschema.RefResolver.from_schema(description())
    jsonschema.Draft202012Validator(schema, resolver=resolver).validate(value)
    assert_is_described(value, schema)
    return value


class Api:
    """Talks to the loopback port, with the token."""

    def __init__(self, gpurun):
        status = gpurun.json("gateway", "status")
        token = Path(status["token_file"]).read_text().strip()
        self._use(urllib.parse.urlsplit(status["url"]).netloc, token, None)

    @classmethod
    def at(cls, address, token, tls):
        """Talks to a group's port."""
        api = cls.__new__(cls)
        api._use(address, token, tls)
        return api

    def _use(self, address, token, tls):
        self.address, self.tls = address, tls
        self.headers = {"Authorization": f"Bearer {token}"}
        self.succeeded = set()

    def connection(self):
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=PATIENCE)

    def _operation(self, method, target, status):
        url = urllib.parse.urlsplit(target)
        (template,) = (
            path
            for described, path in operations()
            if described == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), url.path)
        )
        item = description()["paths"][template]
        parameters = item.get("parameters", []) + item[method].get("parameters", [])
        assert set(urllib.parse.parse_qs(url.query)) <= {resolved(p)["name"] for p in parameters}
        if status < 300:
            self.succeeded.add((method, template))
        responses = {str(code): reply for code, reply in item[method]["responses"].items()}
        fallback = responses.get("default") if status >= 400 else None
        assert str(status) in responses or fallback, f"{method} {template} has no status {status}"
        return item[method], resolved(responses.get(str(status), fallback))

    def unchecked(self, method, target, body=None, headers=None):
        with contextlib.closing(self.connection()) as connection:
            connection.request(method.upper(), target, body, self.headers | (headers or {}))
            reply = connection.getresponse()
            return reply.status, reply.getheader("Content-Type"), reply.read()

    def __call__(self, method, target, body=None, status=200, headers=None):
        """A body that is not bytes goes as JSON. Returns the reply's JSON or bytes."""
        is_json = not isinstance(body, bytes | None)
        sent = json.dumps(body).encode() if is_json else body
        actual, content_type, content = self.unchecked(method, target, sent, headers)
        assert actual == status, content
        operation, response = self._operation(method, target, status)
        if is_json and status < 300:
            check(body, resolved(operation["requestBody"])["content"]["application/json"]["schema"])
        assert content_type in response.get("content", [None])
        if content_type != "application/json":
            return content
        return check(json.loads(content), response["content"][content_type]["schema"])

    def websocket(self, target):
        self._operation("get", target, 101)
        url = f"{'wss' if self.tls else 'ws'}://{self.address}{target}"
        options = {"timeout": PATIENCE, "suppress_origin": True, "sslopt": {"context": self.tls}}
        return websocket.create_connection(url, header=self.headers, **options)

    def spec(self, program, *arguments, upload=True, **members):
        """A job for the site `local`."""
        content = program.read_bytes()
        blob = {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        if upload:
            self("put", f"/v1/blobs/{blob['sha256']}", content, status=204)
        file = blob | {"path": program.name, "executable": True}
        spec = {"program": program.name, "args": list(map(str, arguments)), "files": [file]}
        return spec | {"site": "local"} | members


def read_stream(stream):
    """All that a job's WebSocket sends: the bytes by descriptor, and the job as it ended."""
    output, job = {1: b"", 2: b""}, None
    while message := stream.recv():
        if isinstance(message, bytes):
            output[message[0]] += message[1:]
        else:
            job = check(json.loads(message), "JobUpdate")["job"]
    return output, job
