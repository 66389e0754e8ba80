from .gradient import Gradient

class Block:
    def __init__(self, gradient: Gradient) -> None: ...
