"""The verbs of the `mmaad` command as functions, one module each. `mmaad` itself imports them on first use."""
