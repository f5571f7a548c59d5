"""The example of docs/engine.md."""

from support import follow


def test_the_mistake_is_slower_and_says_so_but_gives_the_same_accuracy(tmp_path, monkeypatch, bench):
    def noted(*arguments):
        outcomes.append(bench(*arguments, "--jobs", 1))
        return outcomes[-1]

    outcomes = []
    monkeypatch.chdir(tmp_path)
    _, table = follow("engine.md", noted)
    fast, slow = (line.split()[-1] for line in table.splitlines() if line.startswith("warm"))
    assert fast == slow
    (notice,) = (line for line in outcomes[0].err.splitlines() if "one seed at a time" in line)
    assert notice.startswith("warm-slow") and notice.endswith("depends on a tensor's value")
