"""The Python API: `Client` and `AsyncClient`."""
