"""The quadratic program behind every SVM, and its solver. Knows nothing of scikit-learn.

docs/architecture.md describes the algorithm and each module's part in it.
"""
