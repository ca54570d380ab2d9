import subprocess
import sys

RACE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from greenroom.tui.import_order import packages_first

def hold_up(event, arguments):
    # The package is locked by now. The other thread gets time to ask for the submodule.
    if event == "open" and "package" in str(arguments[0]) and not begun.is_set():
        begun.set()
        time.sleep(0.3)

begun = threading.Event()
sys.addaudithook(hold_up)
packages_first()
with ThreadPoolExecutor() as pool:
    first = pool.submit(__import__, "package")
    begun.wait()
    import package.part
    print(first.result().part.VALUE)
"""


def test_two_threads_may_import_a_package_and_its_submodule_at_once(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__init__.py").write_text("from package.part import VALUE")
    (tmp_path / "package/part.py").write_text("VALUE = 7")
    done = subprocess.run([sys.executable, "-c", RACE], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("7\n", "")
