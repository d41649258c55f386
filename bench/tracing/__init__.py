"""What tracing costs a server."""
