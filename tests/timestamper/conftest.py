import pytest
from pty_board import PtyBoard


@pytest.fixture
def board(request, tmp_path):
    """A simulated board on a serial port. A test may give it options as an indirect parameter."""
    board = PtyBoard(tmp_path / "port", **getattr(request, "param", {}))
    yield board
    board.close()
