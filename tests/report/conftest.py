import pytest
from made_up import export, report, runs, runs_in, shipped_from  # noqa: F401


@pytest.fixture
def spec(report, tmp_path):  # noqa: F811
    """Save a spec, given as text or bytes, and write its items."""

    def write(content, *arguments):
        (tmp_path / "paper.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return report("--spec", tmp_path / "paper.toml", *arguments)

    return write
