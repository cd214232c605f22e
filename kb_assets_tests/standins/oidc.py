"""An OpenID Connect issuer. As Entra's do, its published keys name no algorithm."""

import json
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from kb_assets_tests.standins.server import Reply, Server

AUDIENCE = "api://knowledge"
SCOPE = f"{AUDIENCE}/kb.read"
TENANT = "0a1b2c3d-0000-4000-8000-00000000beef"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Oidc(Server):
    def __init__(self):
        super().__init__()
        self.keys = {"first": new_key()}
        self.discovery = {}
        """Replaces parts of the discovery document."""

    @property
    def issuer(self):
        return f"{self.url}/tenant/v2.0"

    @property
    def settings(self):
        """The `server.oidc` section of kb.yaml."""
        return {"issuer": self.issuer, "audience": AUDIENCE, "scopes": [SCOPE]}

    def token(self, kid="first", key=None, algorithm="RS256", **claims):
        """A member's access token, unless `claims` say otherwise. One that is None is left out."""
        claims = {"tid": TENANT, "azp": "a-client", "scp": "kb.read"} | claims
        claims = {"iss": self.issuer, "aud": AUDIENCE, "exp": int(time.time()) + 3600} | claims
        stated = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(stated, self.keys[kid] if key is None else key, algorithm, {"kid": kid})

    def respond(self, request):
        if request.path == "/tenant/v2.0/.well-known/openid-configuration":
            body = {"issuer": self.issuer, "jwks_uri": f"{self.url}/tenant/keys"} | self.discovery
        elif request.path == "/tenant/keys":
            public = jwt.algorithms.RSAAlgorithm.to_jwk
            keys = self.keys.items()
            body = {"keys": [public(key.public_key(), True) | {"kid": id, "use": "sig"} for id, key in keys]}
        else:
            return Reply(404)
        return Reply(200, {"Content-Type": "application/json"}, json.dumps(body).encode())
