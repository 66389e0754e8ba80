import re
import runpy
from pathlib import Path

from threadpoolctl import threadpool_limits

EXAMPLE = Path(__file__).parents[2] / "examples" / "conv_features.py"


def test_the_network_and_the_svc_on_its_features_read_digits(capsys):
    with threadpool_limits(1):  # on a busy machine, BLAS threads slow small products severalfold
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    network, svc = map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))
    assert min(network, svc) > 95
