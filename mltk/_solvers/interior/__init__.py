"""An interior-point method for the dual problem. `dual/fallback.pyx` decides when it runs."""
