"""The tests of a release run that release, and say what is missing when they cannot."""

from pathlib import Path

import pytest

from tests.release.releases import Release


def test_a_releases_device_runs_none_of_todays_code(release, tmp_path):
    loaded = release.home(tmp_path).python("import onward; print(onward.__file__)")
    assert Path(loaded.strip()).is_relative_to(release.tree)


def test_a_clone_that_lacks_a_release_is_told_how_to_get_it(tmp_path):
    with pytest.raises(RuntimeError, match="git fetch --unshallow"):
        Release("1" * 40).home(tmp_path)
