"""The providers that Greenroom offers by name. Any other that litellm knows works too."""

import os
from typing import NamedTuple

from greenroom.core.models.providers.addresses import ollama_address


class Hosted(NamedTuple):
    """A provider that serves models over the internet, for a key."""

    name: str
    """The prefix of its models' names."""
    label: str
    variables: tuple[str, ...]
    """Where its key may stand in the environment. The first also names it in the keyring."""
    model: str
    """A good first choice for coding."""


class Local(NamedTuple):
    """A kind of model server that runs on the user's own machine."""

    name: str
    label: str
    prefix: str
    default_address: str

    def address(self) -> str:
        """The `api_base` where the user gives none."""
        return self.address_in_environment() or self.default_address

    def address_in_environment(self) -> str | None:
        variable = self.prefix.removesuffix("_chat").upper() + "_API_BASE"
        if address := os.environ.get(variable):
            return address
        ollama_host = os.environ.get("OLLAMA_HOST", "").strip("\"' ")
        if self.name == "ollama" and ollama_host:
            return ollama_address(ollama_host)
        return None


# In the order of preference, for a user who has several keys.
HOSTED = {
    provider.name: provider
    for provider in (
        Hosted(
            "anthropic",
            "Anthropic",
            ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            "anthropic/claude-sonnet-5-5",
        ),
        Hosted("openai", "OpenAI", ("OPENAI_API_KEY",), "openai/gpt-6.2-sol"),
        Hosted("gemini", "Google Gemini", ("GEMINI_API_KEY", "GOOGLE_API_KEY"), "gemini/gemini-pro-latest"),
        Hosted("openrouter", "OpenRouter", ("OPENROUTER_API_KEY",), "openrouter/openai/gpt-6.2-sol"),
        Hosted("deepseek", "DeepSeek", ("DEEPSEEK_API_KEY",), "deepseek/deepseek-v4-pro"),
        Hosted("xai", "xAI", ("XAI_API_KEY",), "xai/grok-4.7"),
        Hosted("mistral", "Mistral", ("MISTRAL_API_KEY",), "mistral/mistral-medium-latest"),
        Hosted("groq", "Groq", ("GROQ_API_KEY",), "groq/openai/gpt-oss-120b"),
    )
}

LOCAL = {
    server.name: server
    for server in (
        Local("ollama", "Ollama", "ollama_chat", "http://localhost:11434"),
        Local("lm_studio", "LM Studio", "lm_studio", "http://localhost:1234/v1"),
        Local("llama.cpp", "llama.cpp", "hosted_vllm", "http://localhost:8080/v1"),
    )
}
