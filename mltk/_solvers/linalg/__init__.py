"""Large dense factorisations on the solver's own threads, with sums in a fixed order."""
