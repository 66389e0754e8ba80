class Fallback:
    n_rounds: int
