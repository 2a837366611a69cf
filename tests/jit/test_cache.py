"""The caches of tables and of machine code, on machines where they are damaged or unwritable."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from wenlei.jit import kernels
from wenlei.jit.cache import cache_folder, cached_arrays

ARRAYS = {
    "grid": np.arange(600.0).reshape(-1, 3),
    "names": np.array(["名", "nr"]),
    "none": np.ones(0),
}


def assert_is_the_original(arrays):
    assert arrays.keys() == ARRAYS.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WENLEI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def homeless(tmp_path):
    """Paths below a file cannot be written, even by root."""
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    nowhere = str(tmp_path / "file" / "below")
    names = ("HOME", "XDG_CACHE_HOME", "WENLEI_CACHE", "NUMBA_CACHE_DIR")
    return dict.fromkeys(names, nowhere) | {"TMPDIR": str(tmp_path / "tmp")}


def run(program, environment, folder):
    result = subprocess.run(
        [sys.executable, "-B", "-X", "utf8", "-c", program],
        env=os.environ | environment,
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.stderr == ""
    return result.stdout.split()


def test_arrays_are_built_once_and_changes_to_them_are_not_kept(folder):
    cached_arrays("table", lambda: ARRAYS)
    cached_arrays("table", pytest.fail)["grid"][:] = 0
    assert_is_the_original(cached_arrays("table", pytest.fail))
    assert [path.name for path in folder.iterdir()] == ["table.npz"]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:999] + b"!" + data[1000:]],
    ids=["emptied", "cut short", "one byte changed"],
)
def test_damaged_arrays_are_rebuilt(folder, damage):
    cached_arrays("table", lambda: ARRAYS)
    path = folder / "table.npz"
    path.write_bytes(damage(path.read_bytes()))
    assert_is_the_original(cached_arrays("table", lambda: ARRAYS))
    assert_is_the_original(cached_arrays("table", pytest.fail))


def test_arrays_that_cannot_be_saved_are_still_returned(folder):
    (folder / "table.npz").mkdir(parents=True)
    assert_is_the_original(cached_arrays("table", lambda: ARRAYS))


def test_a_temp_folder_that_others_can_write_is_not_used(homeless, tmp_path, monkeypatch):
    for name, value in homeless.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", homeless["TMPDIR"])
    public = tmp_path / "tmp" / f"wenlei-{os.getuid()}"
    public.mkdir()
    public.chmod(0o777)
    assert cache_folder() != public
    assert cache_folder().stat().st_mode & 0o777 == 0o700


def test_no_writable_home_and_a_stale_jieba_cache(homeless, tmp_path):
    (tmp_path / "tmp" / "jieba.cache").write_bytes(b"stale")
    program = "import wenlei; print(*wenlei.Segmenter().cut('他来到了网易杭研大厦'))"
    assert run(program, homeless, tmp_path) == ["他", "来到", "了", "网易", "杭研", "大厦"]
    # So nothing was needed of site-packages, and the next process will find it all.
    kept = {path.suffix for path in (tmp_path / "tmp" / f"wenlei-{os.getuid()}").rglob("*.*")}
    assert kept == {".npz", ".nbi", ".nbc"}


def test_damaged_machine_code_is_compiled_again(folder):
    def increment(number):
        return number + 1

    assert kernels.kernel(increment)(1) == 2
    for path in folder.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    again, cached = kernels.kernel(increment), kernels.kernel(increment)
    assert (again(1), len(again.stats.cache_hits)) == (2, 0)
    assert (cached(1), len(cached.stats.cache_hits)) == (2, 1)


def test_loading_a_cached_kernel_does_not_import_what_only_compiling_needs(folder, tmp_path):
    (tmp_path / "example.py").write_text(KERNELS)
    program = "import example, sys; print(example.quadruple(3), 'numba.np.linalg' in sys.modules)"
    assert [run(program, {}, tmp_path) for _ in range(2)] == [["12", "True"], ["12", "False"]]


def test_a_fingerprint_follows_imports(tmp_path, monkeypatch):
    def fingerprint_with(root, constant):
        (root / "wenlei").mkdir(parents=True)
        (root / "wenlei" / "top.py").write_text("from wenlei import middle\n")
        (root / "wenlei" / "middle.py").write_text("from wenlei.bottom import SIZE\n")
        (root / "wenlei" / "bottom.py").write_text(f"SIZE = {constant}\n")
        monkeypatch.setattr(kernels, "_SOURCE_ROOT", root)
        return kernels.fingerprint(str(root / "wenlei" / "top.py"))

    first = fingerprint_with(tmp_path / "a", 1)
    assert fingerprint_with(tmp_path / "b", 1) == first
    assert fingerprint_with(tmp_path / "c", 2) != first


def open_to_all(path):
    path.chmod(0o777)


def open_to_the_group(path):
    path.chmod(0o775)


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 54321, 54321)


@pytest.mark.parametrize("expose", [open_to_all, open_to_the_group, give_away])
@pytest.mark.parametrize("part", [".", "kernels/abc", "kernels/abc/cut.nbi"])
@pytest.mark.parametrize("variable", ["WENLEI_CACHE", "XDG_CACHE_HOME"])
def test_a_cache_that_another_user_can_change_is_passed_over(
    homeless, tmp_path, monkeypatch, caplog, variable, part, expose
):
    folder = tmp_path / "wenlei"
    for name in (".", "kernels", "kernels/abc"):
        (folder / name).mkdir(mode=0o755, exist_ok=True)
    (folder / "kernels/abc/cut.nbi").touch(mode=0o644)
    expose(folder / part)
    chosen = folder if variable == "WENLEI_CACHE" else tmp_path
    for name, value in (homeless | {variable: str(chosen)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(tempfile, "tempdir", homeless["TMPDIR"])
    assert cache_folder() == tmp_path / "tmp" / f"wenlei-{os.getuid()}"
    assert caplog.messages[0].endswith(f"another user can change {folder / part}.")


def test_what_is_written_under_a_loose_umask_is_trusted_next_time(folder):
    folder.mkdir(mode=0o755)
    program = """
import os, numpy
from wenlei.jit.cache import cache_folder, cached_arrays
os.umask(0)
import wenlei.text.codepoints
cached_arrays("table", lambda: {"ones": numpy.ones(1)})
print(cache_folder())
"""
    assert [run(program, {}, folder.parent) for _ in range(2)] == [[str(folder)]] * 2


def test_a_bundles_cache_may_belong_to_the_owner_of_its_code(folder, monkeypatch):
    libraries = folder.with_name("lib")
    for each in (folder, libraries):
        each.mkdir(mode=0o755)
        give_away(each)
    monkeypatch.setattr("wenlei.jit.cache._LIBRARIES", libraries)
    assert cache_folder() == folder


KERNELS = """
from wenlei.jit.kernels import kernel, step

@step
def double(number):
    return 2 * number

@kernel
def quadruple(number):
    return double(double(number))
"""
# Renames a private name in Numba's source as it is imported, as a new release might.
RENAMING = r"""
import os, re
from importlib.machinery import SourceFileLoader

usual, (name, *modules) = SourceFileLoader.get_code, os.environ["RENAMED"].split()

def get_code(loader, module):
    if module.removeprefix("numba.core.") not in modules:
        return usual(loader, module)
    source = re.sub(rf"\b{name}\b", f"{name}_renamed", loader.get_source(module))
    return compile(source, loader.path, "exec")

SourceFileLoader.get_code = get_code
from example import quadruple
print(quadruple(3), len(quadruple.stats.cache_hits))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "renamed",
    [
        "_cache_file caching",
        "FunctionCache caching dispatcher ccallback",
        "_nrt cpu options",
        "_load_overload caching",
    ],
)
def test_kernels_run_and_are_cached_when_numba_renames_a_private_name(folder, tmp_path, renamed):
    (tmp_path / "example.py").write_text(KERNELS)
    if renamed.startswith("FunctionCache"):
        renamed += " numba.np.ufunc.ufuncbuilder numba.np.ufunc.wrappers"
    runs = [run(RENAMING, {"RENAMED": renamed}, tmp_path) for _ in range(2)]
    assert runs == [["12", "0"], ["12", "1"]]
    assert any(folder.rglob("*.nbc"))
