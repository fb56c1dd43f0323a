import os
import stat

import pytest

from fasttree.io.output import atomic_write


def test_writes_utf8_with_line_ends_as_given(tmp_path):
    with atomic_write(tmp_path / "out") as stream:
        stream.write("é\r\n")
    assert (tmp_path / "out").read_bytes() == b"\xc3\xa9\r\n"
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt, OSError])
def test_a_failure_leaves_the_earlier_file_and_no_draft(tmp_path, failure):
    path = tmp_path / "out"
    path.write_text("earlier")

    def write():
        with atomic_write(path, "wb") as stream:
            stream.write(b"half")
            raise failure

    with pytest.raises(failure):
        write()
    assert path.read_text() == "earlier"
    assert os.listdir(tmp_path) == ["out"]


def test_an_error_names_the_file_asked_for(tmp_path):
    path = tmp_path / "absent" / "out"
    with pytest.raises(FileNotFoundError) as caught, atomic_write(path):
        pass
    assert caught.value.filename == str(path)


@pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")
def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("earlier")
    real.chmod(0o600)
    link.symlink_to(real)
    with atomic_write(link) as stream:
        stream.write("later")
    assert link.is_symlink()
    assert real.read_text() == "later"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(pipe) as stream:
        stream.write("through")
    assert os.read(reader, 99) == b"through"
    os.close(reader)
    assert pipe.is_fifo()
