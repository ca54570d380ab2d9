"""What passes to and from a provider besides text: native calls, reasoning and pictures. None imports litellm."""
