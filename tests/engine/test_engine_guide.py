"""The example of docs/speed.md."""

from support import follow


def test_the_mistake_is_slower_and_says_so_but_gives_the_same_accuracy(tmp_path, monkeypatch, bench):
    def noted(*arguments):
        outcomes.append(bench(*arguments, "--jobs", 1))
        return outcomes[-1]

    outcomes = []
    monkeypatch.chdir(tmp_path)
    _, table = follow("speed.md", noted)
    fast, slow = (line.split()[-1] for line in table.splitlines() if line.startswith("warm"))
    assert fast == slow
    notices = [line for line in outcomes[0].err.splitlines() if "cannot be traced" in line]
    assert notices
    assert all("warm-slow" in line and "depends on a tensor's value" in line for line in notices)
