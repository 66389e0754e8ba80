"""A shard's products are those of its whole `Gram`, within the same error bounds."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels
from twins import KernelFunction

from mltk._solvers.parallel import thread_scope
from mltk.distributed._tasks import Shard

rng = np.random.default_rng(0)
N = 600
ROWS = {
    "narrow": rng.random((N, 6)),
    "wide": rng.random((N, 200)),
    "pixels": rng.integers(0, 256, (N, 200)) / 255,
    "binary": (rng.random((N, 60)) > 0.8) * (np.arange(N) >= 10)[:, None].astype(float),
    "sparse": sp.csr_array(sp.random(N, 100, 0.05, random_state=0)),
    "inverted": sp.csr_array(sp.random(N, 9000, 0.001, random_state=0)),
}


@pytest.mark.parametrize("precise", [False, True])
@pytest.mark.parametrize("name", ["rbf", "laplacian", "poly"])
@pytest.mark.parametrize("kind", ROWS)
def test_products_are_within_the_bounds_of_the_gram(kind, name, precise):
    X, parameters = ROWS[kind], {"gamma": 0.05}
    K = pairwise_kernels(sp.csr_array(X).toarray(), metric=name, **parameters)
    gram = KernelFunction(name, coef0=1.0, **parameters).gram(X)
    whole, kernel = Shard(gram.plan, X), gram.centred
    magnitude, roundoff = np.asarray(kernel.magnitude), np.asarray(kernel.roundoff)
    # The first ten binary rows equal the centre.
    for members in (np.arange(1, N, 2), np.arange(5), np.arange(0)):
        shard = pickle.loads(pickle.dumps(whole.part(members)))
        targets = np.flatnonzero(members % 3)
        for sources in (np.arange(200, 400), np.arange(5, 10)):
            weights = rng.normal(size=(2, len(sources)))
            with thread_scope(2):
                found = shard.matmul(targets, whole.X[sources], weights, precise)
            error = abs(found - K[members[targets]][:, sources] @ weights.T)
            unit = 2.0 ** -(52 if precise else 24)  # the oracle rounds in float64 too
            bound = unit * roundoff[members[targets], None] * (abs(weights) @ magnitude[sources])
            assert (error <= bound).all()
        assert len(pickle.dumps(shard)) == len(pickle.dumps(whole.part(members)))
