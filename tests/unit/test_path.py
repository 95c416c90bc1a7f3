from hypothesis import given
from hypothesis import strategies as st

from imagekit import contract
from imagekit.launch.path import compose_path, tidy

FALLBACK = "/config/agents/.local/bin"

# Few names, so that the parts overlap.
folder = st.lists(st.sampled_from(["a", "b", "c d", "é"]), min_size=1, max_size=2).map(
    lambda parts: "/" + "/".join(parts)
)
folders = st.lists(folder, max_size=4)
untidy = st.text(alphabet="/.:ab", max_size=12)


def compose(declared, typed, image, fallbacks):
    path = compose_path(declared, ":".join(typed), ":".join(image), fallbacks)
    return path.split(":") if path else []


def test_the_order_is_declared_given_image_fallbacks():
    path = compose_path(["/t1", "/t2"], "/given", contract.PATH)
    assert path == f"/t1:/t2:/given:{contract.PATH}:{FALLBACK}"


def test_spellings_of_one_folder_count_once_and_empty_entries_not_at_all():
    path = compose_path(["/usr/bin/"], ":/x//y/.::node_modules/.bin", "//usr/bin:/x/y:/:", [])
    assert path == "/usr/bin:/x/y:node_modules/.bin:/"


def test_an_unknown_image_path_keeps_what_was_declared():
    assert compose_path(["/tools"], "/given", None) == f"/tools:/given:{FALLBACK}"


def test_the_fallbacks_alone_never_replace_an_unknown_image_path():
    assert compose_path([], None, None) is None
    assert compose_path([], ":", None) is None


def test_the_hosts_path_plays_no_part(monkeypatch):
    monkeypatch.setenv("PATH", "/host/bin")
    assert compose_path([], None, "/bin") == f"/bin:{FALLBACK}"


@given(folders, folders, folders, folders)
def test_every_folder_appears_once_and_no_other(declared, typed, image, fallbacks):
    path = compose(declared, typed, image, fallbacks)
    assert sorted(path) == sorted({*declared, *typed, *image, *fallbacks})


@given(folders, folders, folders, folders, st.sets(folder))
def test_a_program_is_found_in_the_first_part_that_has_it(declared, typed, image, fallbacks, has):
    def look_up(path):
        return next((folder for folder in path if folder in has), None)

    expected = look_up(declared) or look_up(typed) or look_up(image) or look_up(fallbacks)
    assert look_up(compose(declared, typed, image, fallbacks)) == expected


@given(folders, folders, folders, folders)
def test_fallbacks_only_add_to_the_end(declared, typed, image, fallbacks):
    without = compose(declared, typed, image, [])
    assert compose(declared, typed, image, fallbacks)[: len(without)] == without


@given(st.lists(untidy, max_size=3), st.none() | untidy, st.none() | untidy, folders)
def test_composing_twice_changes_nothing(declared, typed, image, fallbacks):
    once = compose_path(declared, typed, image, fallbacks)
    # As `exec` sees a container of `run`, and as a caller who passes the result on.
    assert compose_path(declared, typed, once, fallbacks) == once
    assert compose_path(declared, once, image, fallbacks) == once


@given(st.lists(untidy, max_size=3), untidy, untidy)
def test_no_entry_is_empty_or_repeats_in_another_spelling(declared, typed, image):
    entries = compose_path(declared, typed, image).split(":")
    assert all(entries)
    assert len(set(map(tidy, entries))) == len(entries)
