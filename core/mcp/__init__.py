"""A client and a server for the Model Context Protocol. Only `client` and `server` import its slow SDK."""
