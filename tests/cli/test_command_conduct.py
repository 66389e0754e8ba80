"""Help, mistakes, progress, interruptions and limits, and the examples in the manual."""

import operator
import os
import re
import signal
import subprocess
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from command_line import Terminal, attempt, run

import mltk
from mltk.cli import _compare, _console, main
from mltk.cli._commands import COMMANDS
from mltk.io._libsvm import model_format

DOCS = Path(__file__).parents[2] / "docs"
HEADER = "svm_type nu_svr\nkernel_type linear\nnr_class 2\nrho 0\ntotal_sv "
FILES = {
    "data": "".join(f"{(-1) ** k} 1:{k % 2 + k / 9} 2:{k % 3}\n" for k in range(20)),
    "model": HEADER + "1\nSV\n1 1:1\n",
    "cut": HEADER + "2147483647\nSV\n1 1:1\n",
    "csv": "label,a,b\n1,2,3\n",
    "reals": "1 1:1\n0.5 1:2\n",
    "classes": "".join(f"{k}\n" for k in range(4097)),
    "gaps": "1 0:1 1:1\n2 0:2 2:1\n",
    "serial": "1 0:2147483647 2147483647:1\n",
    "wide": "1 1:1 2147483647:1\n-1 1:-1\n1 1:2\n-1 7:1\n",
    "out": "",
    "range": "x\n-1 1\n1 0 2\n",
    "spare": HEADER + "0\nSV\n",
}


@pytest.fixture(autouse=True)
def _in_folder_with_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(mltk.__file__).parents[1]), prepend=os.pathsep)
    for name, text in FILES.items():
        Path(name).write_text(text)


def assert_files_untouched():
    assert {path.name: path.read_text() for path in Path().iterdir()} == FILES


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "choose a command"),
        ("fit data", 2, "'fit' is not one of the commands"),
        ("train", 2, "required: DATA"),
        ("train data out more", 2, "'more' is one argument too many"),
        ("train -x data", 2, "'-x' is not an option"),
        ("train -h data", 2, "must be 0 or 1, not 'data'"),
        ("train -c -1 data", 2, "must be a number above 0, not '-1'"),
        ("train -g nan data", 2, "must be a number of 0 or more"),
        ("train -s 5 data", 2, "must be 0 to 4"),
        ("train -v 1 data", 2, "must be an integer from 2"),
        ("train -w1 -1 data", 2, "weight of class 1 must be a number of 0 or more"),
        ("train -w1 0 -w-1 0 data", 2, "the weights of -w are all 0"),
        ("train -s 2 -c x data", 2, "must be a number, not 'x'"),
        ("train -s 4 -c 0 data", 2, "must be a number above 0"),
        ("train -s 4 -c inf data out", 1, "needs a finite C"),
        ("train -t laplacian data", 2, "cannot hold the kernel 'laplacian'"),
        ("compare -t chi2 data", 2, "cannot hold the kernel 'chi2'"),
        ("train -t 4 --scale data", 2, "no table, no --scale"),
        ("train -", 2, "give MODEL"),
        ("predict - - out", 2, "only one file can be '-', standard input"),
        ("scale -s - data", 2, "-s needs a file"),
        ("grid --scoring rocauc data", 2, "no scorer 'rocauc'; it has roc_auc"),
        ("grid --scoring neg_log_loss data", 1, "needs probabilities, so add -b 1"),
        ("grid -s 3 --scoring f1 -out out reals -v 2", 1, "The search by f1 failed."),
        ("train data data", 2, "would be overwritten"),
        ("train data csv", 1, "csv: This is not a model file, so it is not replaced"),
        ("train data range", 1, "not a model file"),
        ("grid --model reals data", 1, "not a model file"),
        ("scale -s model data", 1, "not a range file"),
        ("predict data model spare", 1, "spare: This is a model file"),
        ("grid -out range data", 1, "range: This is a range file"),
        ("train absent out", 1, "absent: No such file"),
        ("train data absent/model", 1, "absent/model: No such file"),
        ("train data .", 1, "Is a directory"),
        ("train 'a\x1b[2J\nb' out", 1, r"a\x1b[2J\nb: "),
        ("train csv out", 1, "csv, line 1: this looks like CSV"),
        ("train reals out", 1, "reals, line 2: a class label must be a 32-bit integer"),
        ("train classes out", 1, "4097 classes, and the limit is 4096"),
        ("train -t 4 data out", 1, "line 1: a precomputed kernel's row must start with 0:N"),
        ("train -t 4 gaps out", 1, "line 1: a precomputed kernel's row needs a value"),
        ("train -t 1 -d 999 -g 99 data out", 1, "too large to stay finite"),
        ("predict model data out", 1, "data, line 1: '1' is not a field"),
        ("predict data cut out", 1, "cut: the file has 1 of its 2147483647 support vectors"),
        ("predict -b 1 data model out", 1, "the model has no probabilities"),
        ("predict data model model", 2, "would be overwritten"),
        ("scale -l 1 data", 2, "-l 1 must be below -u 1"),
        ("scale -y 1 0 data", 2, "must be below"),
        ("scale -s out -r out data", 2, "not allowed with"),
        ("scale -s range csv", 1, "looks like CSV"),
        ("scale -r model data", 1, "model, line 1: a range file has 'x' here"),
        ("grid -log2c 1,5,-1 data", 2, "a step that leads from begin to end"),
        ("grid -log2c 1,5,1e-9 data", 2, "at most 1000 steps"),
        ("grid -log2c 1,5 data", 2, "begin,end,step or null"),
        ("grid -log2c null -log2g null data", 2, "cannot both be null"),
        ("grid -resume data", 2, "there is no -resume"),
        ("grid -png map.doc data", 2, "must end in one of .png"),
        ("grid -out out --model out data", 2, "named twice"),
        ("grid -t 1 -d 999 -out out data", 1, "too large to stay finite"),
        ("compare data csv", 1, "looks like CSV"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(line, status, message):
    result = attempt(line)
    assert (result.status, result.out) == (status, "")
    assert message in result.err
    assert re.fullmatch(r"mltk[^\n]*\n", result.err)
    assert_files_untouched()


@pytest.mark.skipif(os.name != "posix", reason="needs links and /dev/fd")
def test_no_name_of_an_input_is_written_to(monkeypatch):
    os.link("data", "hard")
    os.symlink("data", "soft")
    os.symlink(".", "here")
    with open("data") as reading, open("data", "a") as appending:
        monkeypatch.setattr("sys.stdin", reading)
        for name in ("hard", "soft", "here/data", f"/dev/fd/{appending.fileno()}"):
            for source in ("data", "-"):
                assert "would be overwritten" in attempt(f"predict {source} model {name}").err
        with redirect_stdout(appending):
            assert main(["scale", "data"]) == 2
    assert Path("data").read_text() == FILES["data"]


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt, 130, "interrupted"), (MemoryError, 1, "there is not enough memory")],
)
def test_a_run_that_ends_while_writing_leaves_the_old_file(error, status, message, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(model_format, "format_rows", fail)
    assert attempt("train data spare") == (status, "", f"mltk train: {message}.\n")
    assert_files_untouched()


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("train data", "SVC"),
        ("train -v 2 data", "cross-validating"),
        ("predict data model out", "predicting"),
        ("scale data", "scaling"),
        ("grid -log2c 0,0,1 -log2g 0,0,1 data", "SVMSearchCV"),
        ("compare data", "reading"),
    ],
)
def test_progress_shows_on_a_terminal_unless_quiet(line, title, monkeypatch):
    monkeypatch.setattr(_console, "BAR_DELAY", 0)
    assert title in attempt(line, Terminal).err
    assert attempt(f"{line} -q", Terminal).err == ""
    run(line)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_and_the_manual_have_every_flag(command):
    text, manual = run(f"{command} --help"), (DOCS / "command.md").read_text("utf-8")
    assert f"example:\n  mltk {command} " in text
    assert f"\n  {command} " in run("--help")
    for flags in re.findall(r"(?m)^  (-.*?)(?:  |$)", text):
        assert "--" in flags
        for flag in re.findall(r"(?<!\S)-[\w-]+", flags):
            assert re.search(f"`{flag}[` ]", manual), flag


def test_the_examples_in_the_manual_run():
    pytest.importorskip("matplotlib")
    pytest.importorskip("skl2onnx")
    for name in ("train.txt", "test.txt"):
        Path(name).write_text(FILES["data"])
    for name in ("iris.csv", "new.csv"):
        Path(name).write_text("x,species\n" + "1,a\n2,b\n" * 5)
    lines = re.findall(
        r"(?m)^mltk ([a-z].*?)(?: > (\S+))?$", (DOCS / "command.md").read_text("utf-8")
    )
    assert {line.split()[0] for line, _ in lines} == set(COMMANDS)
    for line, redirected in lines:
        Path(redirected or "out").write_text(run(line))


def test_help_and_mistakes_need_no_numpy():
    lines = [
        "--version",
        "--help",
        "grid --help",
        "",
        "train",
        "train -c 0 data",
        "train data data",
    ]
    lines += ["scale -l 1 data", "grid -png map.doc data", "train -w1 -1 data"]
    program = (
        "import sys; from mltk.cli import main\n"
        "print([main(line.split()) for line in sys.argv[1:]], 'numpy' in sys.modules)"
    )
    out = subprocess.run([sys.executable, "-c", program, *lines], capture_output=True).stdout
    assert out.decode().splitlines()[0] == f"mltk {mltk.__version__}"
    assert out.decode().splitlines()[-1] == f"{[0] * 3 + [2] * 7} False"


def test_a_program_that_calls_main_keeps_its_warning_and_signal_handlers(monkeypatch):
    def state():
        return warnings.filters, warnings.showwarning, signal.getsignal(signal.SIGINT)

    before, during = state(), []
    monkeypatch.setattr(_compare, "compare_with_libsvm", lambda *_: during.append(state()) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        attempt("compare data")
    assert all(map(operator.is_, during[0], before))


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdin")
def test_a_pipeline_whose_reader_leaves_ends_quietly():
    command, pipe = [sys.executable, "-m", "mltk", "scale", "/dev/stdin"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        _, err = process.communicate(FILES["data"].encode(), timeout=60)
    assert (process.returncode, err) == (141, b"")


CAPPED = """
import resource, sys
from mltk.cli import main, _compare, _grid, _predict, _scale
main(["compare", "data"])  # whatever the libraries reserve, they now have
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**30,) * 2)
for line in sys.argv[1:]:
    print(main(line.split()), end=" ", file=sys.stderr)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_huge_indices_and_false_counts_take_no_memory():
    lines = [
        *(f"train --threads 1 -t {kernel} -b 1 wide wide.model" for kernel in (0, 2)),
        "train --threads 1 --scale wide wide.model",
        "predict --threads 1 wide wide.model out",
        "scale -l 0 -s range wide",
        "scale -r range wide",
        "grid --threads 1 -v 2 -log2c 0,9,1 -log2g 0,2,1 wide",
        "compare --threads 1 wide data",
        "predict data cut out",
        "train -t 4 serial",
    ]
    command = [sys.executable, "-c", CAPPED, *lines]
    err = subprocess.run(command, capture_output=True, text=True, timeout=120).stderr
    assert re.fullmatch(r"(0 ){8}.*cut short\.\n1 .*zeros too\.\n1 ", err), err
