"""The vector loops in C, compiled once per instruction set and precision."""
