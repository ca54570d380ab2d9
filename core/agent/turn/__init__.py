"""One turn with the model: the prompt, the conversation, the request and the reply."""
