"""Providers that are signed in to, and servers with a company's certificate.

The credentials are made up. One gateway of this module's own serves them all: it can connect only to the servers
here, and its proxy is one of them too.
"""

import json
import os
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

from greenroom.core.models.model import ModelError
from greenroom.core.models.providers.known import LOCAL
from greenroom.core.models.providers.local import local_models
from tests.support.contacts import watch_contacts
from tests.support.provider import Provider
from tests.support.strict.common import Turn
from tests.support.strict.server import OPENING, StrictServer

# For each line of JSON, it asks that model with those variables, and prints the reply or the error.
ASKER = """
import asyncio, json, os, sys
from unittest.mock import patch
sys.path.append(sys.argv[1])
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import ModelError
from tests.support.provider_client import hear
for line in sys.stdin:
    name, api_base, variables = json.loads(line)
    with patch.dict(os.environ, variables):
        try:
            said = asyncio.run(hear(LiteLLMModel(name, api_base=api_base, max_retries=0))).text
        except ModelError as error:
            said = str(error)
    print(json.dumps(said), flush=True)
"""
CLOUD_VARIABLES = ("AZURE_", "GOOGLE_", "VERTEX", "GCLOUD_", "GITHUB_COPILOT_", "AWS_", "SSL_", "CURL_CA")


class Clouds:
    """The servers, and a process that asks them."""

    def __init__(self, folder, stack, patch):
        self.folder = folder
        self.provider = stack.enter_context(Provider(then="A reply."))
        self.proxy = stack.enter_context(Provider())
        self.signed = {
            variable: self._signed_server(stack, variable)
            for variable in ("SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "nobody")
        }
        for name in list(os.environ):
            if name.startswith(CLOUD_VARIABLES) or name.lower().endswith(("_proxy", "_api_key")):
                patch.delenv(name)
        self.contacts = watch_contacts(
            folder / "path", patch, self.provider, self.proxy, *self.signed.values()
        )
        variables = {
            "HOME": str(folder),
            "GREENROOM_HOME": str(folder),
            "https_proxy": self.proxy.origin,
            "http_proxy": self.proxy.origin,
            "GCE_METADATA_HOST": self.proxy.origin.removeprefix("http://"),
            "AZURE_TOKEN_CREDENTIALS": "AzureCliCredential",
            "SSL_CERT_DIR": str(folder / "SSL_CERT_DIR"),
            "REQUESTS_CA_BUNDLE": str(folder / "REQUESTS_CA_BUNDLE" / "authority.pem"),
        }
        command = [sys.executable, "-c", ASKER, str(Path(__file__).parents[3])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._asker = stack.enter_context(subprocess.Popen(command, env=os.environ | variables, **pipes))

    def ask(self, name, api_base, **variables):
        print(json.dumps([name, api_base, variables]), file=self._asker.stdin, flush=True)
        said = json.loads(self._asker.stdout.readline())
        assert not self.proxy.other_requests
        assert all(contact.startswith("127.0.0.1:") for contact in self.contacts())
        return said

    def _signed_server(self, stack, variable):
        authority = trustme.CA(organization_name="A company", organization_unit_name=variable)
        folder = self.folder / variable
        folder.mkdir()
        authority.cert_pem.write_to_path(folder / "authority.pem")
        subprocess.run(["openssl", "rehash", folder], check=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        server = stack.enter_context(Provider(then="A reply.", pages={"/v1/models": {"data": [{"id": "a"}]}}))
        server.use_tls(context)
        return server


@pytest.fixture(scope="module")
def clouds(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            clouds = Clouds(tmp_path_factory.mktemp("clouds"), stack, patch)
        yield clouds


def without_package(clouds, package, ask):
    """What `ask` gives while the package cannot be imported."""
    stand_in = clouds.folder / "path" / f"{package}.py"
    stand_in.write_text(f"raise ModuleNotFoundError('No module named {package}', name='{package}')")
    try:
        return ask()
    finally:
        stand_in.unlink()


def test_vertex_names_its_extra_and_then_signs_in(clouds):
    provider = clouds.provider
    provider.pages["/token"] = {"access_token": "made-up-google-token", "expires_in": 3600}
    account = {
        "type": "service_account",
        "project_id": "made-up",
        "client_email": "nobody@example.invalid",
        "private_key": trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode(),
        "token_uri": f"{provider.origin}/token",
    }
    file = clouds.folder / "account.json"
    file.write_text(json.dumps(account))

    def ask():
        return clouds.ask(
            "vertex_ai/gemini-pro-latest", provider.origin, GOOGLE_APPLICATION_CREDENTIALS=str(file)
        )

    assert '".[vertex]"' in without_package(clouds, "google", ask)
    assert ask() == "A reply."
    assert provider.requests[-1].headers["authorization"] == "Bearer made-up-google-token"


def test_azure_takes_a_key_or_names_its_extra_and_then_signs_in(clouds):
    provider = clouds.provider
    az = clouds.folder / "az"

    def ask(**variables):
        return clouds.ask("azure/gpt-4o", provider.origin, PATH=str(clouds.folder), **variables)

    assert without_package(clouds, "azure", lambda: ask(AZURE_API_KEY="made-up-key")) == "A reply."
    assert '".[azure]"' in without_package(clouds, "azure", ask)
    assert ask().startswith("Cannot sign in")
    az.write_text("""#!/bin/sh\necho '{"accessToken": "made-up-azure-token", "expires_on": 9999999999}'""")
    az.chmod(0o755)
    assert ask() == "A reply."
    assert provider.requests[-1].headers["authorization"] == "Bearer made-up-azure-token"


def test_copilot_gets_the_system_prompt_as_the_systems(clouds):
    (clouds.folder / "access-token").write_text("made-up-token")
    said = clouds.ask(
        "github_copilot/gpt-4o", clouds.provider.url, GITHUB_COPILOT_TOKEN_DIR=str(clouds.folder)
    )
    assert said == "A reply."
    assert [message["role"] for message in clouds.provider.requests[-1].messages] == ["system", "user"]


@pytest.mark.parametrize("model", ["openai/mock", "hosted_vllm/mock"])
def test_a_companys_authority_is_trusted_and_no_other(clouds, model):
    assert clouds.ask(model, clouds.signed["SSL_CERT_DIR"].url) == "A reply."
    assert clouds.ask(model, clouds.signed["REQUESTS_CA_BUNDLE"].url) == "A reply."
    assert "is not trusted" in clouds.ask(model, clouds.signed["nobody"].url)


def test_so_it_is_when_a_local_server_is_asked_for_its_models(clouds, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(clouds.folder / "REQUESTS_CA_BUNDLE" / "authority.pem"))
    monkeypatch.setenv("CURL_CA_BUNDLE", str(clouds.folder / "gone.pem"))
    assert local_models(LOCAL["llama.cpp"], clouds.signed["REQUESTS_CA_BUNDLE"].url)
    with pytest.raises(ModelError, match="is not trusted"):
        local_models(LOCAL["llama.cpp"], clouds.signed["nobody"].url)


async def test_claude_on_bedrock_may_write_up_to_its_own_limit():
    with StrictServer("bedrock") as server:  # It is given a key, so AWS's credentials are not looked for.
        await server.ask(OPENING)
        assert server.body["inferenceConfig"]["maxTokens"] == 64_000
        await server.ask(OPENING, max_output_tokens=100)
        assert server.body["inferenceConfig"]["maxTokens"] == 100


async def test_a_reply_that_bedrock_broke_off_is_not_the_answer():
    with StrictServer("bedrock") as server, pytest.raises(ModelError, match="malformed_tool_use"):
        await server.ask(OPENING, Turn("Half a sen", finish="malformed_tool_use"))
