import numpy as np
import pytest
from samples import mixed

from priory.cli import run


@pytest.fixture
def priory(capsys, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        capsys.readouterr()
        found = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return command


@pytest.fixture
def mail(priory):
    """mail.csv: 200 rows of every kind of column, of which the first 120 have a label."""
    X, y = mixed()
    frame = X.with_columns(kind=np.where(np.arange(len(y)) < 120, y, ""))
    frame.write_csv("mail.csv", quote_style="never")
    return frame
