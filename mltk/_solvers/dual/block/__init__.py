"""Choose a working set, and optimise it by SMO and Newton steps."""
