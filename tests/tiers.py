"""The quick tier: a sample of every test that is not listed in slow.txt.

`pytest --quick` runs it. A whole run with `--list-slow` writes the list anew from its timings.
"""

from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

SLOW = Path(__file__).with_name("slow.txt")
SAMPLE = 8  # one case in so many of a parametrised test
QUICK_SECONDS = 0.4
ONLY_SECONDS = 1.5  # for a file's quickest test, so that the tier stays broad

_seconds = defaultdict(Counter)


def _function(node_id):
    return node_id.partition("[")[0]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run the quick tier")
    parser.addoption("--list-slow", action="store_true", help=f"write {SLOW.name}")


def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        slow, seen, chosen = set(SLOW.read_text().splitlines()), Counter(), []
        for item in items:
            name = _function(item.nodeid)
            if name not in slow and seen[name] % SAMPLE == 0:
                chosen.append(item)
            seen[name] += 1
        config.hook.pytest_deselected(items=list(set(items).difference(chosen)))
        items[:] = chosen


def pytest_runtest_logreport(report):
    _seconds[_function(report.nodeid)][report.nodeid] += report.duration


def pytest_terminal_summary(config):
    if config.option.list_slow:
        files = defaultdict(list)
        for name, cases in _seconds.items():
            files[name.partition("::")[0]].append((mean(cases.values()), name))
        slow = (
            name
            for tests in files.values()
            for rank, (seconds, name) in enumerate(sorted(tests))
            if seconds > (QUICK_SECONDS if rank else ONLY_SECONDS)
        )
        SLOW.write_text("".join(f"{name}\n" for name in sorted(slow)))
