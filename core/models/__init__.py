"""Language models: the `Model` protocol, its litellm and scripted forms, and providers' names, keys and prices."""
