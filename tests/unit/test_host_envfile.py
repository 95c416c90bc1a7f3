import pytest

from imagekit.errors import InputError
from imagekit.host.envfile import read_env_file


def read(tmp_path, content):
    (tmp_path / "keys.env").write_bytes(content)
    return read_env_file(tmp_path / "keys.env")


@pytest.mark.parametrize(
    "content",
    [
        b"A=1\nB=two words\n",
        b"A=1\r\nB=two words\r\n",
        b"\xef\xbb\xbfA=1\nB=two words",
        b"# keys\n\n  export A = 1 # first\n\nB='two words'\n\n",
        b'A=0\nB="two words"  \nA="1"\n',
    ],
)
def test_every_spelling_gives_the_same_variables(tmp_path, content):
    assert read(tmp_path, content) == {"A": "1", "B": "two words"}


def test_nothing_comes_from_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "of the host")
    assert read(tmp_path, b"SECRET\nA=${SECRET}\nB=\n") == {"A": "${SECRET}", "B": ""}


@pytest.mark.parametrize("line", [b'B="hush', b"B hush", b"=hush", b"hush+/x==", b"B=hush\0"])
def test_a_bad_line_is_named_by_its_number_alone(tmp_path, line):
    with pytest.raises(InputError, match=r"keys.env:4: ") as raised:
        read(tmp_path, b"A=1\r\n\r\n\r\n" + line + b"\r\n")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("A=1".encode("utf-16"), "not UTF-8"), (b"#" * 1_000_001, "larger than")],
    ids=["utf-16", "huge"],
)
def test_a_file_that_is_no_env_file_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_env_file(tmp_path / "absent.env")
