"""The types of the HTTP API. They need pydantic alone, so the client stays light."""
