"""The thread pool, its work areas, and cancellation."""
