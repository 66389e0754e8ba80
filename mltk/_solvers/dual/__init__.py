"""The dual quadratic program behind every kernel SVM, and its decomposition solver."""
